/* gemmex profile calls: verifies and times every algorithm on each call of a log. */
#include "commands.h"
#include "common/device.h"
#include "common/util.h"
#include "profile/call_list.h"
#include "profile/replay.h"
#include "profile/report.h"

#include <stdlib.h>

static const char usage[] =
    "usage: gemmex profile calls FILE|-|'LINE'... [options]\n"
    "Verifies and times every algorithm on each distinct call, as GEMMEX_LOG prints them.\n"
    "  --device cpu|cuda[:N]    default: that of the algorithms in the lines, or cpu\n"
    "  --algorithm NAME         only this one\n"
    "  --threads N              CPU threads; default: OpenMP's number\n"
    "  --json, --csv            print a line of JSON for each call, or CSV\n"
    "example: GEMMEX_LOG=calls.log ./app && gemmex profile calls calls.log\n"
    "example: gemmex profile calls 'quantize_dynamic x=f16:512x768 q=i8:512x768 scale=f32:512x1'\n";

int profile_calls_command(int argc, char **argv) {
    static const struct option known[] = {PROFILE_OPTIONS_AND_END};
    run_options options = {0};
    for (int option; (option = getopt_long(argc, argv, "h", known, NULL)) != -1;)
        take_run_option(&options, option, usage);
    call_list list = read_calls(argv + optind, argc - optind, &options);
    unsetenv("GEMMEX_LOG"); /* or the log that was read would grow */
    gx_context *context = device_open(options.device);
    bool passed = true;
    for (int i = 0; i < list.count; i++) {
        gx_call *call = parse_call(list.lines[i]);
        replay work;
        const subject problem = replay_open(&work, context, &call, 1, REPLAY_IN_FULL);
        passed &= profile_and_report(&problem, &options, (report_details){0});
        replay_close(&work);
        gx_call_destroy(call);
    }
    gx_context_destroy(context);
    free_calls(&list);
    return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
