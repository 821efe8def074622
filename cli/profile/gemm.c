/* gemmex profile gemm: verifies and times every algorithm on one problem. */
#include "commands.h"
#include "common/device.h"
#include "common/util.h"
#include "common/workload.h"
#include "profile/digest.h"
#include "profile/report.h"
#include "run_options.h"

#include <inttypes.h>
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
    "  --json, --csv            print a line of JSON for each type, or CSV\n"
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
                                          PROFILE_OPTIONS_AND_END};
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

typedef struct filled_workload {
    workload work;
    const fill *fill;
    bool with_digest;
} filled_workload;

static gx_status plan(void *work, const char *name, gx_plan **made) {
    return workload_plan(&((filled_workload *)work)->work, name, made);
}

static void measure(void *filled, entry *line) {
    const filled_workload *self = filled;
    const workload *work = &self->work;
    workload_spoil(work);
    if (gx_gemm_time(line->plan, work->sets, work->set_count, &line->seconds) != GX_OK) {
        reject_entry(line, INVALID, gx_last_error());
        return;
    }
    const workload_verdict verdict = workload_verify(work);
    if (has_error_in_norm(&work->spec) && !self->fill->pattern)
        line->error = verdict.error;
    if (!verdict.right)
        reject_entry(line, WRONG, verdict.why);
    else if (self->with_digest) /* with enough digits for any 64-bit integer */
        snprintf(line->digest, sizeof line->digest, "%.20Lg", digest_of(work));
}

static void write_fields(json_writer *json, const void *filled) {
    const filled_workload *self = filled;
    const gemm_spec *spec = &self->work.spec;
    json_string(json, "operation", "gemm");
    json_string(json, "type", spec->types.name);
    json_integer(json, "batch", spec->batch);
    json_integer(json, "m", spec->m);
    json_integer(json, "n", spec->n);
    json_integer(json, "k", spec->k);
    json_string(json, "layout", spec->layout.name);
    json_string(json, "epilogue", spec->epilogue.name);
    json_string(json, "fill", self->fill->name);
}

static bool profile_type(gx_context *context, const profile_options *options, gemm_types types) {
    gemm_spec spec = options->spec;
    spec.types = types;
    workload_pool pool = {.context = context};
    filled_workload self = {.fill = options->fill ? options->fill
                                                  : default_fill(options->digest, types.d),
                            .with_digest = options->digest};
    workload_init_alone(&self.work, &pool, &spec);
    if (self.fill->pattern)
        workload_fill(&self.work, &pool, self.fill->pattern);

    char title[384];
    snprintf(title, sizeof title,
             "gemm %s, batch %" PRId64 ", m %" PRId64 ", n %" PRId64 ", k %" PRId64 ", %s%s%s%s%s",
             types.name, spec.batch, spec.m, spec.n, spec.k, spec.layout.name,
             has_epilogue(&spec.epilogue) ? ", with " : "", spec.epilogue.name,
             self.fill->pattern ? ", " : "", self.fill->pattern ? self.fill->name : "");
    gemm_tensors tensors;
    const subject problem = {context,
                             &self,
                             {.gemm = gemm_spec_describe(&spec, self.work.sets, &tensors)},
                             gemm_spec_operations(&spec),
                             gemm_spec_bytes(&spec),
                             plan,
                             measure};
    const bool passed =
        profile_and_report(&problem, &options->run, (report_details){title, write_fields});
    workload_pool_free(&pool);
    return passed;
}

int profile_gemm_command(int argc, char **argv) {
    const profile_options options = parse_options(argc, argv);
    gx_context *context = device_open(options.run.device);
    bool passed = true;
    for (int i = 0; i < options.types.count; i++)
        passed &= profile_type(context, &options, options.types.types[i]);
    gx_context_destroy(context);
    return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
