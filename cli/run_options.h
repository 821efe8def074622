/* The options of every subcommand that runs an operation. */
#ifndef CLI_RUN_OPTIONS_H
#define CLI_RUN_OPTIONS_H

#include <gemmex/gemmex.h>
#include <getopt.h>
#include <stdbool.h>

typedef struct run_options {
    gx_context_desc device;
    const char *algorithm;
    bool json, csv, names_device;
} run_options;

/* The last rows of a subcommand's table for getopt_long. */
/* clang-format off */
#define RUN_OPTIONS_AND_END                                                                        \
    {"device", required_argument, NULL, 'd'},                                                      \
    {"threads", required_argument, NULL, 'T'},                                                     \
    {"algorithm", required_argument, NULL, 'a'},                                                   \
    {"json", no_argument, NULL, 'j'},                                                              \
    {"help", no_argument, NULL, 'h'},                                                              \
    {0}
#define PROFILE_OPTIONS_AND_END {"csv", no_argument, NULL, 'v'}, RUN_OPTIONS_AND_END
/* clang-format on */

/* Takes an option that the subcommand has no case for. Help or a mistake prints `usage` and exits.
 */
void take_run_option(run_options *options, int option, const char *usage);

#endif
