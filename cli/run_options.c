#include "run_options.h"

#include "common/device.h"
#include "common/util.h"

void take_run_option(run_options *options, int option, const char *usage) {
    options->names_device |= option == 'd';
    if (option == 'd')
        device_parse(optarg, &options->device);
    else if (option == 'T')
        threads_parse(optarg, &options->device);
    else if (option == 'a')
        options->algorithm = optarg;
    else if (option == 'j')
        options->json = true;
    else if (option == 'v')
        options->csv = true;
    else
        exit_with_usage(usage, option == 'h');
    if (options->json && options->csv)
        fatal(EXIT_BAD_INPUT, "give --json or --csv, and not both");
}
