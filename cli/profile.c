/* gemmex profile: verifies and times every algorithm on one problem. */
#include "commands.h"
#include "common/device.h"
#include "common/util.h"
#include "common/workload.h"
#include "formats/json.h"
#include "run_options.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char usage[] =
    "usage: gemmex profile gemm -m M -n N -k K [options]\n"
    "Verifies and times every algorithm on random data, with an i32 D.\n"
    "  -b, --batch B            default: 1\n"
    "  --type i8|u8|u8i8|i8u8   of both A and B, or of A and then B; default: i8\n"
    "  --layout NN|NT|TN|TT     whether row-major A and B are stored transposed; default: NN\n"
    "  --device cpu|cuda[:N]    default: cpu\n"
    "  --algorithm NAME         only this one\n"
    "  --threads N              CPU threads; default: OpenMP's number\n"
    "  --json                   print JSON\n"
    "example: gemmex profile gemm --type i8 -b 3 -m 1024 -n 4096 -k 64 --layout NN\n";

typedef struct profile_options {
    gemm_spec spec;
    run_options run;
} profile_options;

typedef enum outcome { VERIFIED, INVALID, WRONG } outcome;
static const char *const outcome_names[] = {"verified", "invalid", "wrong"};

/* One algorithm's line of the report. */
typedef struct entry {
    const char *name;
    gx_plan *plan;
    bool is_default;
    outcome outcome;
    double seconds;   /* if verified */
    char reason[512]; /* if not */
} entry;

static int64_t parse_size(const char *option) {
    return parse_integer(option, optarg, 1, INT64_MAX);
}

static profile_options parse_options(int argc, char **argv) {
    static const struct option known[] = {{"batch", required_argument, NULL, 'b'},
                                          {"type", required_argument, NULL, 't'},
                                          {"layout", required_argument, NULL, 'l'},
                                          RUN_OPTIONS_AND_END};
    profile_options options = {
        .spec = {.batch = 1, .types = gemm_types_parse("i8"), .layout = gemm_layout_parse("NN")}};
    gemm_spec *spec = &options.spec;
    for (int option; (option = getopt_long(argc, argv, "b:m:n:k:h", known, NULL)) != -1;) {
        switch (option) {
        case 'b':
            spec->batch = parse_size("-b");
            break;
        case 'm':
            spec->m = parse_size("-m");
            break;
        case 'n':
            spec->n = parse_size("-n");
            break;
        case 'k':
            spec->k = parse_size("-k");
            break;
        case 't':
            spec->types = gemm_types_parse(optarg);
            break;
        case 'l':
            spec->layout = gemm_layout_parse(optarg);
            break;
        default:
            take_run_option(&options.run, option, usage);
        }
    }
    if (optind == argc || strcmp(argv[optind], "gemm") != 0)
        fatal(EXIT_BAD_INPUT, "profile needs an operation, and the only one is gemm");
    reject_extra_arguments(argc, argv, optind + 1);
    if (spec->m == 0 || spec->n == 0 || spec->k == 0)
        fatal(EXIT_BAD_INPUT, "profile gemm needs all of -m, -n and -k");
    return options;
}

static void reject(entry *line, outcome why) {
    line->outcome = why;
    snprintf(line->reason, sizeof line->reason, "%s", gx_last_error());
}

/* In parallel, because a GPU compiles a kernel for each. */
static void plan_all(const workload *work, entry *entries, int count) {
    gx_plan *default_plan = NULL;
    require_ok(workload_plan(work, NULL, &default_plan));
#pragma omp parallel for schedule(dynamic)
    for (int i = 0; i < count; i++) {
        entry *line = &entries[i];
        line->is_default = strcmp(line->name, gx_plan_algorithm(default_plan)) == 0;
        const gx_status status = workload_plan(work, line->name, &line->plan);
        if (status == GX_ERROR_INVALID_ARGUMENT) /* there is no algorithm of that name */
            require_ok(status);
        if (status != GX_OK)
            reject(line, INVALID);
    }
    gx_plan_destroy(default_plan);
}

static void measure(const workload *work, entry *line) {
    workload_spoil(work);
    if (gx_gemm_time(line->plan, work->sets, work->set_count, &line->seconds) != GX_OK)
        reject(line, INVALID);
    else if (!workload_verify(work))
        reject(line, WRONG);
}

/* The fastest first, then those with no time, by name. */
static int compare_entries(const void *first, const void *second) {
    const entry *one = first, *other = second;
    if (one->outcome != other->outcome)
        return (int)one->outcome - (int)other->outcome;
    if (one->outcome != VERIFIED)
        return strcmp(one->name, other->name);
    return (one->seconds > other->seconds) - (one->seconds < other->seconds);
}

static void print_table(const gemm_spec *spec, const gx_device_info *device, const entry *entries,
                        int count) {
    printf("gemm %s, batch %" PRId64 ", m %" PRId64 ", n %" PRId64 ", k %" PRId64
           ", %s, on %s (%s)\n",
           spec->types.name, spec->batch, spec->m, spec->n, spec->k, spec->layout.name,
           device_name_of(device).text, device->name);
    printf("%-34s %12s %10s %8s %11s  %s\n", "algorithm", "us", "GOP/s", "GB/s", "workspace",
           "result");
    for (const entry *line = entries; line < entries + count; line++) {
        printf("%-34s ", line->name);
        if (line->outcome == VERIFIED)
            printf("%12.3f %10.1f %8.1f %11zu  %s", line->seconds * 1e6,
                   gemm_spec_operations(spec) / line->seconds / 1e9,
                   gemm_spec_bytes(spec) / line->seconds / 1e9, gx_plan_workspace_size(line->plan),
                   outcome_names[VERIFIED]);
        else
            printf("%12s %10s %8s %11s  %s: %s", "-", "-", "-", "-", outcome_names[line->outcome],
                   line->reason);
        puts(line->is_default ? " (default)" : "");
    }
}

static void write_entry(json_writer *json, const gemm_spec *spec, const entry *line) {
    json_open(json, NULL, '{');
    json_string(json, "name", line->name);
    json_boolean(json, "default", line->is_default);
    json_string(json, "result", outcome_names[line->outcome]);
    if (line->outcome == VERIFIED) {
        json_number(json, "seconds", line->seconds);
        json_number(json, "operations_per_second", gemm_spec_operations(spec) / line->seconds);
        json_number(json, "bytes_per_second", gemm_spec_bytes(spec) / line->seconds);
        json_integer(json, "workspace_bytes", (int64_t)gx_plan_workspace_size(line->plan));
    } else {
        json_string(json, "reason", line->reason);
    }
    json_close(json, '}');
}

static void print_json(const gemm_spec *spec, const gx_device_info *device, const entry *entries,
                       int count) {
    json_writer json = {0};
    json_open(&json, NULL, '{');
    json_string(&json, "operation", "gemm");
    json_string(&json, "type", spec->types.name);
    json_integer(&json, "batch", spec->batch);
    json_integer(&json, "m", spec->m);
    json_integer(&json, "n", spec->n);
    json_integer(&json, "k", spec->k);
    json_string(&json, "layout", spec->layout.name);
    json_string(&json, "device", device_name_of(device).text);
    json_string(&json, "hardware", device->name);
    json_open(&json, "algorithms", '[');
    for (int i = 0; i < count; i++)
        write_entry(&json, spec, &entries[i]);
    json_close(&json, ']');
    json_close(&json, '}');
}

int profile_command(int argc, char **argv) {
    const profile_options options = parse_options(argc, argv);
    workload_pool pool = {.context = device_open(options.run.device)};
    workload work;
    workload_init_alone(&work, &pool, &options.spec);

    const int count = options.run.algorithm ? 1 : algorithm_count(pool.context);
    entry *entries = allocate_or_exit((size_t)count * sizeof *entries);
    for (int i = 0; i < count; i++)
        entries[i] =
            (entry){.name = options.run.algorithm ? options.run.algorithm
                                                  : gx_gemm_algorithm(pool.context, i)->name};
    plan_all(&work, entries, count);
    for (int i = 0; i < count; i++)
        if (entries[i].plan)
            measure(&work, &entries[i]);
    qsort(entries, (size_t)count, sizeof *entries, compare_entries);
    (options.run.json ? print_json : print_table)(&options.spec, gx_context_info(pool.context),
                                                  entries, count);
    const bool passed = entries[0].outcome == VERIFIED && entries[count - 1].outcome != WRONG;

    for (int i = 0; i < count; i++)
        gx_plan_destroy(entries[i].plan);
    free(entries);
    workload_pool_free(&pool);
    gx_context_destroy(pool.context);
    return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
