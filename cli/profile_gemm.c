/* gemmex profile gemm: verifies and times every algorithm on one problem. */
#include "commands.h"
#include "common/device.h"
#include "common/util.h"
#include "common/workload.h"
#include "digest.h"
#include "profile_gemm_report.h"
#include "run_options.h"

#include <stdio.h>
#include <stdlib.h>

static const char usage[] =
    "usage: gemmex profile gemm -m M -n N -k K [options]\n"
    "Verifies and times every algorithm that takes the type.\n"
    "  -b, --batch B            default: 1\n"
    "  --type TYPE[,TYPE...]    i8, u8, e4m3, e5m2, f16, bf16, f32, f64, c64 or c128; a pair for\n"
    "                           A and B, as in f16i8; D's after a colon, as in f16:f32; tf32 or\n"
    "                           ctf32 for f32 or c64 that may be rounded to TF32; default: i8\n"
    "  --epilogue WORD[,WORD..] any of a_zero, b_zero, scales or blocks, and bias; then steps of\n"
    "                           add, mul, relu, gelu, gelu_tanh, silu, layernorm; default: none\n"
    "  --fill random|ramp|ones  what A and B hold; default: random\n"
    "  --digest                 print the Antares digest of D; the default fill is then ramp, or\n"
    "                           ones where D is narrower than 32 bits\n"
    "  --layout NN|NT|TN|TT     whether row-major A and B are stored transposed; default: NN\n"
    "  --device cpu|cuda[:N]    default: cpu\n"
    "  --algorithm NAME         only this one\n"
    "  --threads N              CPU threads; default: OpenMP's number\n"
    "  --json                   print JSON, a line for each type\n"
    "example: gemmex profile gemm --type i8 -b 3 -m 1024 -n 4096 -k 64 --layout NN\n";

typedef struct profile_options {
    gemm_spec spec; /* without its types */
    gemm_type_list types;
    const fill *fill; /* NULL for the default */
    bool digest;
    run_options run;
} profile_options;

static int64_t parse_size(const char *option) {
    return parse_integer(option, optarg, 1, INT64_MAX);
}

static profile_options parse_options(int argc, char **argv) {
    static const struct option known[] = {{"batch", required_argument, NULL, 'b'},
                                          {"type", required_argument, NULL, 't'},
                                          {"layout", required_argument, NULL, 'l'},
                                          {"fill", required_argument, NULL, 'f'},
                                          {"digest", no_argument, NULL, 'g'},
                                          {"epilogue", required_argument, NULL, 'e'},
                                          RUN_OPTIONS_AND_END};
    profile_options options = {.spec = {.batch = 1, .layout = gemm_layout_parse("NN")},
                               .types = gemm_type_list_parse("i8")};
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
            options.types = gemm_type_list_parse(optarg);
            break;
        case 'f':
            options.fill = fill_parse(optarg);
            break;
        case 'g':
            options.digest = true;
            break;
        case 'e':
            spec->epilogue = gemm_epilogue_parse(optarg);
            break;
        case 'l':
            spec->layout = gemm_layout_parse(optarg);
            break;
        default:
            take_run_option(&options.run, option, usage);
        }
    }
    reject_extra_arguments(argc, argv, optind);
    if (spec->m == 0 || spec->n == 0 || spec->k == 0)
        fatal(EXIT_BAD_INPUT, "profile gemm needs all of -m, -n and -k");
    for (int i = 0; i < options.types.count; i++)
        require_epilogue_for(&spec->epilogue, options.types.types[i]);
    return options;
}

static gx_status plan(const void *work, const char *name, gx_plan **made) {
    return workload_plan(work, name, made);
}

static void measure(const workload *work, bool with_digest, entry *line) {
    workload_spoil(work);
    if (gx_gemm_time(line->plan, work->sets, work->set_count, &line->seconds) != GX_OK) {
        reject_entry(line, INVALID, gx_last_error());
        return;
    }
    const workload_verdict verdict = workload_verify(work);
    line->error = verdict.error;
    if (!verdict.right)
        reject_entry(line, WRONG, verdict.why);
    else if (with_digest)
        line->digest = digest_of(work);
}

/* An algorithm that was named is listed even if it refuses the type, to show its reason. */
static int list_entries(const workload *work, const char *named, entry *entries) {
    gx_context *context = work->pool->context;
    if (named) {
        entries[0] = (entry){.name = named};
        return 1;
    }
    int count = 0;
    for (int i = 0; i < algorithm_count(context); i++) {
        const char *name = gx_gemm_algorithm(context, i)->name;
        if (algorithm_takes(context, name, &work->spec.types))
            entries[count++] = (entry){.name = name};
    }
    return count;
}

/* Says whether some algorithm was verified and none was wrong. */
static bool profile_type(gx_context *context, const profile_options *options, gemm_types types) {
    gemm_spec spec = options->spec;
    spec.types = types;
    workload_pool pool = {.context = context};
    workload work;
    workload_init_alone(&work, &pool, &spec);
    const fill *inputs = options->fill ? options->fill : default_fill(options->digest, types.d);
    if (inputs->pattern)
        workload_fill(&work, &pool, inputs->pattern);

    entry *entries = allocate_or_exit((size_t)algorithm_count(context) * sizeof *entries);
    const int count = list_entries(&work, options->run.algorithm, entries);
    plan_entries(entries, count, plan, &work);
    for (int i = 0; i < count; i++)
        if (entries[i].plan)
            measure(&work, options->digest, &entries[i]);
    const bool passed = rank_entries(entries, count);
    const profile_report report = {
        &spec, gx_context_info(context), inputs, options->digest, entries, count};
    (options->run.json ? print_profile_json : print_profile_table)(&report);
    free_entries(entries, count);
    workload_pool_free(&pool);
    return passed;
}

int profile_gemm_command(int argc, char **argv) {
    const profile_options options = parse_options(argc, argv);
    gx_context *context = device_open(options.run.device);
    bool passed = true;
    for (int i = 0; i < options.types.count; i++) {
        if (i > 0 && !options.run.json)
            putchar('\n');
        passed &= profile_type(context, &options, options.types.types[i]);
    }
    gx_context_destroy(context);
    return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
