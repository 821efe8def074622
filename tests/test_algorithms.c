/* Every algorithm of every device present, against the reference. */
#include "common/util.h"
#include "support/testing.h"
#include "sweep/sweep.h"

#include <getopt.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

static const char usage[] =
    "usage: test_algorithms [options]\n"
    "  --target TEXT     only targets whose label contains TEXT: cpu, cuda, sm_80, 1-thread ...\n"
    "  --algorithm TEXT  only algorithms whose name contains TEXT; 'default' is one too\n"
    "  --type TEXT       only integers, floats, or a list such as f32,bf16,f16i8,e4m3:f32\n"
    "  --seed N          draw other cases (default 1)\n"
    "  --reduced         fewer and smaller cases, for sanitizers\n"
    "  --kinds N         kinds of integer and of float problem for each; the first 4 are plain\n"
    "  --first-kind N    skip the kinds before this one\n"
    "  --cases N         cases for each kind\n"
    "  --jobs N          host threads (default: 1 for the CPU, one for each core for a GPU)\n"
    "  --timeout S       call a case hung after S seconds (default 20, or 120 if reduced)\n"
    "  --case KIND:N     replay one case, as printed by a failure\n";

static sweep_options options = {.seed = 1, .algorithm = ""};
static const char *target_filter = "";
static int algorithms_swept;

static void sweep_device(gx_device device) {
    /* More threads than cores, and counts that divide nothing evenly. */
    int thread_counts[] = {3, 1, 2, 7, 0};
    thread_counts[thinned(COUNT(thread_counts) - 1)] = 0;
    target_list list = {0};
    targets_open(&list, device, thread_counts);
    sweep_totals totals = {0};
    for (int i = 0; i < list.count; i++) {
        /* All tables share their work out alike, so one count will do under a cap. */
        const int threads = gx_context_info(list.targets[i].context)->processors;
        if (!strstr(list.targets[i].label, target_filter) ||
            (list.targets[i].fuller && threads != 3))
            continue;
        const sweep_totals own = sweep(&list.targets[i], &options);
        totals.algorithms += own.algorithms;
        totals.bad_algorithms += own.bad_algorithms;
    }
    targets_close(&list);
    algorithms_swept += totals.algorithms;
    if (totals.algorithms == 0)
        skip();
    assert_int_equal(totals.bad_algorithms, 0);
}

static void cpu_algorithms_match_the_reference(NO_STATE) {
    sweep_device(GX_CPU);
}

static void gpu_algorithms_match_the_reference(NO_STATE) {
    sweep_device(GX_CUDA);
}

static int parse_count(const char *option, const char *text, int lowest) {
    return (int)parse_integer(option, text, lowest, SHRT_MAX);
}

static void parse_case(char *text) {
    char *colon = strchr(text, ':');
    if (!colon)
        fatal(EXIT_BAD_INPUT, "--case: '%s' is not of the form KIND:N", text);
    *colon = '\0';
    options.replay = true;
    options.replay_floats = text[0] == 'f';
    options.replay_kind = parse_count("--case", text + options.replay_floats, 0);
    options.replay_case = parse_count("--case", colon + 1, 0);
}

static void parse_options(int argc, char **argv) {
    static const struct option known[] = {{"target", required_argument, NULL, 't'},
                                          {"algorithm", required_argument, NULL, 'a'},
                                          {"type", required_argument, NULL, 'y'},
                                          {"seed", required_argument, NULL, 's'},
                                          {"reduced", no_argument, NULL, 'r'},
                                          {"kinds", required_argument, NULL, 'k'},
                                          {"cases", required_argument, NULL, 'n'},
                                          {"jobs", required_argument, NULL, 'j'},
                                          {"timeout", required_argument, NULL, 'w'},
                                          {"case", required_argument, NULL, 'c'},
                                          {"first-kind", required_argument, NULL, 'f'},
                                          {"help", no_argument, NULL, 'h'},
                                          {0}};
    for (int option; (option = getopt_long(argc, argv, "h", known, NULL)) != -1;) {
        switch (option) {
        case 't':
            target_filter = optarg;
            break;
        case 'a':
            options.algorithm = optarg;
            break;
        case 'y':
            options.types = optarg;
            break;
        case 's':
            options.seed = (uint64_t)parse_integer("--seed", optarg, 0, INT64_MAX);
            break;
        case 'r':
            options.reduced = true;
            break;
        case 'k':
            options.kinds = parse_count("--kinds", optarg, 1);
            break;
        case 'f':
            options.first_kind = parse_count("--first-kind", optarg, 0);
            break;
        case 'n':
            options.cases = parse_count("--cases", optarg, 1);
            break;
        case 'j':
            options.jobs = parse_count("--jobs", optarg, 1);
            break;
        case 'w':
            options.timeout_seconds = (unsigned)parse_count("--timeout", optarg, 1);
            break;
        case 'c':
            parse_case(optarg);
            break;
        default:
            exit_with_usage(usage, option == 'h');
        }
    }
    reject_extra_arguments(argc, argv, optind);
    if (options.timeout_seconds == 0)
        options.timeout_seconds = options.reduced ? 120 : 20;
}

int main(int argc, char **argv) {
    parse_options(argc, argv);
    setvbuf(stdout, NULL, _IOLBF, 0); /* a crash must not lose the lines before it */
    const struct CMUnitTest tests[] = {cmocka_unit_test(cpu_algorithms_match_the_reference),
                                       cmocka_unit_test(gpu_algorithms_match_the_reference)};
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    if (algorithms_swept == 0)
        fatal(EXIT_FAILURE, "no target '%s' has an algorithm '%s' for those types", target_filter,
              options.algorithm);
    return failures;
}
