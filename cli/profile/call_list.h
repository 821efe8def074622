/* The distinct calls in some lists or logs. Failures exit, with the file and the line. */
#ifndef CLI_PROFILE_CALL_LIST_H
#define CLI_PROFILE_CALL_LIST_H

#include "run_options.h"

#include <gemmex/tuning.h>

typedef struct call_list {
    int count;
    char **lines; /* in the order of their first appearance, and with no algorithms */
    void *seen;
} call_list;

/* A source is a file, "-" for standard input, or a call's own line. Where the options name no
 * device, an algorithm of a GPU in some line makes it that. */
call_list read_calls(char *const *sources, int count, run_options *options);
void free_calls(call_list *list);

gx_call *parse_call(const char *line);

#endif
