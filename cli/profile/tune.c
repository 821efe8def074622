/* gemmex tune: enters the fastest algorithm for each call of a list in a tuning file. */
#include "commands.h"
#include "common/device.h"
#include "common/util.h"
#include "formats/atomic_file.h"
#include "profile/call_list.h"
#include "profile/replay.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char usage[] =
    "usage: gemmex tune FILE|-|'LINE'... -o TUNING [options]\n"
    "Verifies and times every algorithm on each distinct call, as GEMMEX_LOG prints them, and "
    "writes\n"
    "the fastest to a file for GEMMEX_TUNING. On a GPU it fills the kernel cache too.\n"
    "  -o, --output FILE        if it exists, its other entries are kept\n"
    "  --device cpu|cuda[:N]    default: that of the algorithms in the lines, or cpu\n"
    "  --threads N              CPU threads; default: OpenMP's number\n"
    "  --json                   print a line of JSON for each call\n"
    "example: GEMMEX_LOG=calls.log ./app && gemmex tune calls.log -o app.tuning\n"
    "example: gemmex tune 'gemm a=i8:32x4096 b=i8:4096x4096:1,4096 d=i32:32x4096' -o app.tuning\n";

/* A smaller gain over the default may be noise. */
#define LEAST_GAIN 1.02
enum { BAR_WIDTH = 30 };

static void show_progress(int done, int count) {
    if (!isatty(STDERR_FILENO))
        return;
    char bar[BAR_WIDTH + 1] = "";
    for (int i = 0; i < BAR_WIDTH; i++)
        bar[i] = (int64_t)i * count < (int64_t)done * BAR_WIDTH ? '#' : '.';
    fprintf(stderr, "[%s] %d of %d", bar, done, count);
}

static void clear_progress(void) {
    if (isatty(STDERR_FILENO))
        fputs("\r\033[K", stderr);
}

static void report(const run_options *options, const char *line, const entry *best, double gain) {
    if (!options->json) {
        printf("%s\n    %s: %.3f us, %.2fx the default\n", line, best->name, best->seconds * 1e6,
               gain);
    } else {
        json_writer json = {0};
        json_open(&json, NULL, '{');
        json_string(&json, "call", line);
        json_string(&json, "algorithm", best->name);
        json_number(&json, "seconds", best->seconds);
        json_number(&json, "gain", gain);
        json_close(&json, '}');
    }
    fflush(stdout);
}

/* Says whether some algorithm was verified and none was wrong. */
static bool tune_call(gx_context *context, const run_options *options, const char *line,
                      gx_tuning *tuning) {
    gx_call *call = parse_call(line);
    replay work;
    subject problem = replay_open(&work, context, &call, 1, REPLAY_IN_FULL);
    const entry_list list = measure_entries(&problem, NULL);
    clear_progress();
    const entry *best = list.entries, *usual = best;
    for (const entry *each = list.entries; each < list.entries + list.count; each++) {
        if (each->outcome == VERIFIED && each->is_default)
            usual = each;
        if (each->outcome == WRONG || (each->outcome == INVALID && best->outcome != VERIFIED))
            fprintf(stderr, "%s: %s: %s: %s\n", program_invocation_short_name, line, each->name,
                    each->reason);
    }
    const bool passed = have_passed(list);
    if (list.count > 0 && best->outcome == VERIFIED) {
        best = usual->seconds < LEAST_GAIN * best->seconds ? usual : best;
        report(options, line, best, usual->seconds / best->seconds);
        problem.call.gemm.algorithm = problem.call.pool.algorithm = best->name;
        if (best->plan)
            require_ok(gx_tuning_set(tuning, context, &problem.call));
    }
    free_entries(list);
    replay_close(&work);
    gx_call_destroy(call);
    return passed;
}

static void save(gx_tuning *tuning, const char *path) {
    const char *text;
    require_ok(gx_tuning_text(tuning, &text));
    write_file_atomically(path, &(file_piece){text, strlen(text)}, 1);
}

int tune_command(int argc, char **argv) {
    static const struct option known[] = {{"output", required_argument, NULL, 'o'},
                                          RUN_OPTIONS_AND_END};
    run_options options = {0};
    const char *path = NULL;
    for (int option; (option = getopt_long(argc, argv, "o:h", known, NULL)) != -1;) {
        if (option == 'o')
            path = optarg;
        else
            take_run_option(&options, option, usage);
    }
    if (!path || is_special_file(path))
        fatal(EXIT_BAD_INPUT, "tune needs a regular file to write: give -o FILE");
    if (options.algorithm)
        fatal(EXIT_BAD_INPUT, "tune tries every algorithm, and takes no --algorithm");
    call_list list = read_calls(argv + optind, argc - optind, &options);
    gx_tuning *tuning;
    require_ok(gx_tuning_read(access(path, F_OK) == 0 ? path : NULL, &tuning));
    /* The default is to be the cost model's, and the log that was read must not grow. */
    unsetenv("GEMMEX_TUNING");
    unsetenv("GEMMEX_LOG");
    gx_context *context = device_open(options.device);
    bool passed = true;
    for (int i = 0; i < list.count; i++) {
        show_progress(i, list.count);
        passed &= tune_call(context, &options, list.lines[i], tuning);
        save(tuning, path); /* so that an interrupted run keeps what it has found */
    }
    gx_context_destroy(context);
    gx_tuning_destroy(tuning);
    free_calls(&list);
    return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
