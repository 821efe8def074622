/* gemmex profile pool: verifies and times every algorithm of both passes on one problem. */
#include "commands.h"
#include "common/device.h"
#include "common/pool_workload.h"
#include "common/util.h"
#include "profile/report.h"
#include "run_options.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char usage[] =
    "usage: gemmex profile pool --shape N,C,[[D,]H,]W --window LIST [options]\n"
    "Verifies and times every algorithm of max pooling, forward and backward.\n"
    "A LIST is a number for each spatial axis, or one for all.\n"
    "  --stride LIST            default: the window\n"
    "  --dilation LIST          default: 1\n"
    "  --padding LIST           before and after; default: 0\n"
    "  --pad-before LIST, --pad-after LIST\n"
    "  --ceil                   round the output's lengths up\n"
    "  --ignore-nan             NaN counts as -Inf\n"
    "  --type TYPE[,TYPE...]    f32, f64, f16, bf16, i8 or u8; default: f32\n"
    "  --layout last|first      where channels come in memory; default: last\n"
    "  --indices KIND           plane, buffer, plane64, buffer64, window, or none, which has no\n"
    "                           backward pass; default: plane\n"
    "  --pass forward|backward  only this one\n"
    "  --device cpu|cuda[:N]    default: cpu\n"
    "  --algorithm NAME         only this one, and so only its pass\n"
    "  --threads N              CPU threads; default: OpenMP's number\n"
    "  --json, --csv            print a line of JSON for each type and pass, or CSV\n"
    "example: gemmex profile pool --shape 32,64,112,112 --window 3 --stride 2 --padding 1\n";

typedef struct pool_options {
    pool_spec spec; /* without its dtype and pass */
    const char *types;
    bool runs[GX_POOL_BACKWARD + 1];
    run_options run;
} pool_options;

/* As given; NULL if not. */
typedef struct given_lists {
    const char *shape, *window, *stride, *dilation, *before, *after;
} given_lists;

static void parse_axes(const char *option, const char *text, int axes, int64_t least,
                       int64_t *values) {
    const int count = parse_integers(option, text, least, INT32_MAX, values, GX_MAX_POOL_AXES);
    if (count != 1 && count != axes)
        fatal(EXIT_BAD_INPUT, "%s: '%s' has %d numbers, but --shape has %d spatial axes", option,
              text, count, axes);
    for (int axis = count; axis < axes; axis++)
        values[axis] = values[0];
}

static void parse_lists(const given_lists *given, pool_spec *spec) {
    if (!given->shape || !given->window)
        fatal(EXIT_BAD_INPUT, "profile pool needs --shape and --window");
    spec->rank =
        parse_integers("--shape", given->shape, 1, INT64_MAX, spec->shape, COUNT(spec->shape));
    if (spec->rank < 3)
        fatal(EXIT_BAD_INPUT, "--shape: '%s' is not N, C and 1 to 3 spatial lengths", given->shape);
    parse_axes("--window", given->window, spec->rank - 2, 1, spec->window);
    parse_axes("--stride", given->stride ? given->stride : given->window, spec->rank - 2, 1,
               spec->stride);
    parse_axes("--dilation", given->dilation, spec->rank - 2, 1, spec->dilation);
    parse_axes("padding before", given->before, spec->rank - 2, 0, spec->before);
    parse_axes("padding after", given->after, spec->rank - 2, 0, spec->after);
}

static bool is_second(const char *option, const char *first, const char *second) {
    if (strcmp(optarg, first) != 0 && strcmp(optarg, second) != 0)
        fatal(EXIT_BAD_INPUT, "%s: '%s' is not %s or %s", option, optarg, first, second);
    return strcmp(optarg, second) == 0;
}

/* Takes the first from the list, which becomes NULL after the last. */
static gx_dtype next_type(const char **list) {
    static const gx_dtype dtypes[] = {GX_F32, GX_F64, GX_F16, GX_BF16, GX_I8, GX_U8};
    const char *name = *list;
    const size_t length = strcspn(name, ",");
    *list = name[length] ? name + length + 1 : NULL;
    for (int i = 0; i < COUNT(dtypes); i++)
        if (strlen(gx_dtype_name(dtypes[i])) == length &&
            strncmp(name, gx_dtype_name(dtypes[i]), length) == 0)
            return dtypes[i];
    fatal(EXIT_BAD_INPUT, "--type: '%.*s' is not f32, f64, f16, bf16, i8 or u8", (int)length, name);
}

static pool_options parse_options(int argc, char **argv) {
    static const struct option known[] = {
        {"shape", required_argument, NULL, 's'},     {"window", required_argument, NULL, 'w'},
        {"stride", required_argument, NULL, 'r'},    {"dilation", required_argument, NULL, 'D'},
        {"padding", required_argument, NULL, 'p'},   {"pad-before", required_argument, NULL, 'B'},
        {"pad-after", required_argument, NULL, 'A'}, {"ceil", no_argument, NULL, 'c'},
        {"ignore-nan", no_argument, NULL, 'n'},      {"type", required_argument, NULL, 't'},
        {"layout", required_argument, NULL, 'l'},    {"indices", required_argument, NULL, 'i'},
        {"pass", required_argument, NULL, 'P'},      PROFILE_OPTIONS_AND_END};
    pool_options options = {.spec = {.channels_last = true, .indices = pool_indices_parse("plane")},
                            .types = "f32",
                            .runs = {true, true}};
    given_lists given = {.dilation = "1", .before = "0", .after = "0"};
    for (int option; (option = getopt_long(argc, argv, "h", known, NULL)) != -1;) {
        switch (option) {
        case 's':
            given.shape = optarg;
            break;
        case 'w':
            given.window = optarg;
            break;
        case 'r':
            given.stride = optarg;
            break;
        case 'D':
            given.dilation = optarg;
            break;
        case 'p':
            given.before = given.after = optarg;
            break;
        case 'B':
            given.before = optarg;
            break;
        case 'A':
            given.after = optarg;
            break;
        case 'c':
            options.spec.ceil_mode = true;
            break;
        case 'n':
            options.spec.ignore_nan = true;
            break;
        case 't':
            options.types = optarg;
            break;
        case 'l':
            options.spec.channels_last = is_second("--layout", "first", "last");
            break;
        case 'i':
            options.spec.indices = pool_indices_parse(optarg);
            break;
        case 'P':
            options.runs[GX_POOL_BACKWARD] = is_second("--pass", "forward", "backward");
            options.runs[GX_POOL_FORWARD] = !options.runs[GX_POOL_BACKWARD];
            break;
        default:
            take_run_option(&options.run, option, usage);
        }
    }
    reject_extra_arguments(argc, argv, optind);
    parse_lists(&given, &options.spec);
    for (const char *rest = options.types; rest;)
        next_type(&rest);
    return options;
}

static void write_fields(json_writer *json, const void *work) {
    const pool_spec *spec = &((const pool_workload *)work)->spec;
    json_string(json, "operation", "pool");
    json_string(json, "pass", pool_pass_name(spec->pass));
    json_string(json, "type", gx_dtype_name(spec->dtype));
    json_integers(json, "shape", spec->shape, spec->rank);
    json_string(json, "layout", spec->channels_last ? "last" : "first");
    json_integers(json, "window", spec->window, spec->rank - 2);
    json_integers(json, "stride", spec->stride, spec->rank - 2);
    json_integers(json, "dilation", spec->dilation, spec->rank - 2);
    json_integers(json, "pad_before", spec->before, spec->rank - 2);
    json_integers(json, "pad_after", spec->after, spec->rank - 2);
    json_boolean(json, "ceil", spec->ceil_mode);
    json_boolean(json, "ignore_nan", spec->ignore_nan);
    json_string(json, "indices", spec->indices.name);
}

static gx_status plan(void *work, const char *name, gx_plan **made) {
    return pool_workload_plan(work, name, made);
}

static void measure(void *given, entry *line) {
    const pool_workload *work = given;
    pool_workload_spoil(work);
    if (gx_pool_time(line->plan, work->sets, work->set_count, &line->seconds) != GX_OK)
        reject_entry(line, INVALID, gx_last_error());
    else if (!pool_workload_verify(work, true, line->reason, sizeof line->reason))
        line->outcome = WRONG;
}

static bool profile_pass(gx_context *context, const run_options *run, const pool_spec *spec) {
    pool_workload work;
    pool_workload_init(&work, context, spec);
    const int axes = spec->rank - 2;
    char title[1024];
    snprintf(title, sizeof title,
             "pool %s, %s %s, channels %s, window %s, stride %s, dilation %s, padding %s and %s%s, "
             "indices %s",
             pool_pass_name(spec->pass), gx_dtype_name(spec->dtype),
             list_text_of(spec->shape, spec->rank).text, spec->channels_last ? "last" : "first",
             list_text_of(spec->window, axes).text, list_text_of(spec->stride, axes).text,
             list_text_of(spec->dilation, axes).text, list_text_of(spec->before, axes).text,
             list_text_of(spec->after, axes).text, spec->ceil_mode ? ", ceil" : "",
             spec->indices.name);
    gx_tensor tensors[POOL_OPERANDS];
    const gx_call call = {.kind = (gx_call_kind)(GX_CALL_MAX_POOL + spec->pass),
                          .pool = pool_spec_describe(spec, work.sets, tensors)};
    const subject problem = {context, &work, call, 0, pool_spec_bytes(spec), plan, measure};
    const bool passed = profile_and_report(&problem, run, (report_details){title, write_fields});
    pool_workload_free(&work);
    return passed;
}

/* Where both are wanted but only one can be had. */
static void drop_a_pass(const gx_context *context, pool_options *options) {
    const char *named = options->run.algorithm;
    bool backward = false;
    for (int i = 0; named && i < pool_algorithm_count(context, GX_POOL_BACKWARD); i++)
        backward |= strcmp(named, gx_pool_algorithm(context, GX_POOL_BACKWARD, i)->name) == 0;
    if (options->runs[GX_POOL_FORWARD] && options->runs[GX_POOL_BACKWARD] &&
        (named || options->spec.indices.dtype == GX_NO_DTYPE))
        options->runs[backward ? GX_POOL_FORWARD : GX_POOL_BACKWARD] = false;
}

int profile_pool_command(int argc, char **argv) {
    pool_options options = parse_options(argc, argv);
    gx_context *context = device_open(options.run.device);
    drop_a_pass(context, &options);
    pool_spec spec = options.spec;
    bool passed = true;

    for (const char *rest = options.types; rest;) {
        spec.dtype = next_type(&rest);
        for (spec.pass = GX_POOL_FORWARD; spec.pass <= GX_POOL_BACKWARD; spec.pass++)
            if (options.runs[spec.pass])
                passed &= profile_pass(context, &options.run, &spec);
    }
    gx_context_destroy(context);
    return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
