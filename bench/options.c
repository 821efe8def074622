#include "options.h"

#include "common/device.h"
#include "common/util.h"

#include <getopt.h>
#include <limits.h>
#include <string.h>
#include <time.h>

static const char usage[] =
    "usage: gemmex_bench [options]\n"
    "Times gemmex beside its peers, by default on the fixed list of every device found.\n"
    "  --device cpu|cuda[:N]   one device\n"
    "  --shape BATCH,M,N,K     this shape in place of the list; may be repeated\n"
    "  --random N              N drawn shapes, layouts and offsets in place of the list\n"
    "  --seed S                for --random (default: the time)\n"
    "  --models[=TOKENS]       the products of BERT, GPT-2, Whisper and Llama, up to 8192 tokens\n"
    "  --layout NN|NT|TN|TT    one layout\n"
    "  --type TYPE[,TYPE...]   as for `gemmex profile`, such as f32,bf16,f16i8,e4m3,f16:f32\n"
    "                          (default: i8, and u8i8 too on the CPU)\n"
    "  --epilogue LIST         as for `gemmex profile`, such as scales,bias,gelu\n"
    "  --fused                 the fixed list of products with epilogues\n"
    "  --form FORM             call gemmex with arrays of `pointers`, with the batch `grouped`, "
    "or\n"
    "                          with the batch-`invariant` flag (default: strided)\n"
    "  --cblas                 call gemmex through its CBLAS drop-in, beside OpenBLAS\n"
    "  --quantize ROWS,COLS    time quantization of that matrix, and no GEMM\n"
    "  --pool[=COUNT]          time max pooling, and no GEMM: its list, the first COUNT cases,\n"
    "                          or those that --random draws\n"
    "  --algorithms            time the default algorithm beside the fastest, and no peer\n"
    "  --milliseconds N        how long the contenders take turns on each case\n"
    "  --threads N             CPU threads (default: 1, then 2)\n"
    "  --plain, --packed       on the CPU, only a plain B or only a packed one\n"
    "  --csv FILE              also write every figure to FILE\n";

static void parse_sizes(const char *option, const char *text, int count, int64_t *sizes) {
    if (parse_integers(option, text, 1, INT_MAX / 2, sizes, count) !=
        count) /* the peers take ints */
        fatal(EXIT_BAD_INPUT, "%s: give %d sizes with commas between them", option, count);
}

static void add_shape(case_choice *cases, const char *text) {
    if (cases->shape_count == MAX_SHAPES)
        fatal(EXIT_BAD_INPUT, "--shape: at most %d may be given", MAX_SHAPES);
    int64_t sizes[4];
    parse_sizes("--shape", text, COUNT(sizes), sizes);
    cases->shapes[cases->shape_count++] = (bench_shape){sizes[0], sizes[1], sizes[2], sizes[3]};
}

static call_form parse_form(const char *text) {
    static const char *const names[CALL_FORM_COUNT] = {"strided", "pointers", "grouped",
                                                       "invariant"};
    for (call_form form = 0; form < CALL_FORM_COUNT; form++)
        if (strcmp(text, names[form]) == 0)
            return form;
    fatal(EXIT_BAD_INPUT, "--form: '%s' is not strided, pointers, grouped or invariant", text);
}

/* With no text, there is no limit. */
static int parse_count(const char *option, const char *text) {
    return text ? (int)parse_integer(option, text, 1, SHRT_MAX) : SHRT_MAX;
}

static void check_together(const bench_options *options) {
    const case_choice *cases = &options->cases;
    const int lists = (cases->random_count > 0) + (cases->shape_count > 0) +
                      (cases->model_tokens > 0) + cases->fused;
    const bool has_steps = cases->fused || has_epilogue(&cases->epilogue);
    if (lists > 1)
        fatal(EXIT_BAD_INPUT, "give only one of --shape, --random, --models and --fused");
    if (cases->fused && (cases->types.count || has_epilogue(&cases->epilogue)))
        fatal(EXIT_BAD_INPUT, "--fused has its own types and epilogues");
    if (has_steps && options->form == GROUPED)
        fatal(EXIT_BAD_INPUT, "--form grouped times only products with no epilogue");
    if (options->algorithms && options->form == GROUPED)
        fatal(EXIT_BAD_INPUT, "--algorithms does not go with --form grouped");
    if (options->cblas && (has_steps || options->form != STRIDED || options->algorithms ||
                           cases->only_packed || options->device.device != GX_CPU))
        fatal(EXIT_BAD_INPUT, "--cblas times only plain products on the CPU");
}

static void choose_for_cblas(bench_options *options) {
    options->one_device = options->cases.only_plain = true;
    if (options->cases.types.count == 0)
        options->cases.types = gemm_type_list_parse("f32,f64,c64,c128");
}

bench_options parse_options(int argc, char **argv) {
    static const struct option known[] = {{"device", required_argument, NULL, 'd'},
                                          {"shape", required_argument, NULL, 's'},
                                          {"random", required_argument, NULL, 'r'},
                                          {"seed", required_argument, NULL, 'e'},
                                          {"models", optional_argument, NULL, 'M'},
                                          {"cblas", no_argument, NULL, 'b'},
                                          {"layout", required_argument, NULL, 'l'},
                                          {"type", required_argument, NULL, 't'},
                                          {"threads", required_argument, NULL, 'j'},
                                          {"plain", no_argument, NULL, 'p'},
                                          {"packed", no_argument, NULL, 'P'},
                                          {"csv", required_argument, NULL, 'c'},
                                          {"form", required_argument, NULL, 'f'},
                                          {"quantize", required_argument, NULL, 'q'},
                                          {"epilogue", required_argument, NULL, 'E'},
                                          {"fused", no_argument, NULL, 'F'},
                                          {"pool", optional_argument, NULL, 'o'},
                                          {"algorithms", no_argument, NULL, 'a'},
                                          {"milliseconds", required_argument, NULL, 'm'},
                                          {"help", no_argument, NULL, 'h'},
                                          {0}};
    bench_options options = {.cases.seed = (uint64_t)time(NULL)};
    case_choice *cases = &options.cases;
    for (int option; (option = getopt_long(argc, argv, "h", known, NULL)) != -1;) {
        switch (option) {
        case 'd':
            device_parse(optarg, &options.device);
            options.one_device = true;
            break;
        case 's':
            add_shape(cases, optarg);
            break;
        case 'r':
            cases->random_count = (int)parse_integer("--random", optarg, 1, SHRT_MAX);
            break;
        case 'e':
            cases->seed = (uint64_t)parse_integer("--seed", optarg, 0, INT64_MAX);
            break;
        case 'M':
            cases->model_tokens = parse_count("--models", optarg);
            break;
        case 'b':
            options.cblas = true;
            break;
        case 'l':
            cases->layout = gemm_layout_parse(optarg);
            break;
        case 't':
            cases->types = gemm_type_list_parse(optarg);
            break;
        case 'E':
            cases->epilogue = gemm_epilogue_parse(optarg);
            break;
        case 'F':
            cases->fused = true;
            break;
        case 'f':
            options.form = parse_form(optarg);
            break;
        case 'q':
            parse_sizes("--quantize", optarg, 2, options.quantized);
            break;
        case 'o':
            options.pool_cases = parse_count("--pool", optarg);
            break;
        case 'a':
            options.algorithms = true;
            break;
        case 'm':
            options.race_milliseconds = parse_count("--milliseconds", optarg);
            break;
        case 'j':
            threads_parse(optarg, &options.device);
            break;
        case 'p':
        case 'P':
            cases->only_plain = option == 'p';
            cases->only_packed = option == 'P';
            break;
        case 'c':
            options.csv_path = optarg;
            break;
        default:
            exit_with_usage(usage, option == 'h');
        }
    }
    reject_extra_arguments(argc, argv, optind);
    check_together(&options);
    if (options.cblas)
        choose_for_cblas(&options);
    return options;
}
