/* gemmex gemm: the product of two arrays in files. */
#include "commands.h"
#include "common/device.h"
#include "common/number.h"
#include "common/shape.h"
#include "common/util.h"
#include "formats/atomic_file.h"
#include "formats/json.h"
#include "operand_files.h"
#include "run_options.h"
#include "vectors.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char usage[] =
    "usage: gemmex gemm A B -o D.npy [options]\n"
    "Computes D = alpha (A - a_zero_point)(B - b_zero_point) + beta C, exactly for int8 and "
    "uint8.\n"
    "The inputs are .npy files or text. Shapes and batches follow numpy.matmul.\n"
    "  -o, --output FILE       where to write D\n"
    "  --device cpu|cuda[:N]   default: cpu\n"
    "  --alpha N, --beta N     real numbers, or integers where A and B are; default: 1\n"
    "  -c, --c FILE            an array that broadcasts against D, of a type that D may "
    "have\n" OPERAND_USAGE
    "  --out-type TYPE         by default i32 for integers where that is sure to fit, else i64,\n"
    "                          and for floats A's type\n"
    "  --algorithm NAME        one from `gemmex info`; default: the fastest\n"
    "  --threads N             CPU threads; default: OpenMP's number\n"
    "  --json                  describe the result in JSON\n"
    "example: gemmex gemm x.npy w.npy -o y.npy --a-zero-point 128 --device cuda\n"
    "example: gemmex gemm a.csv b.csv -o d.npy --a-type u8\n";

typedef enum operand { A, B, C, ALPHA, BETA, A_ZERO, B_ZERO, D, OPERAND_COUNT } operand;

typedef struct gemm_options {
    const char *operands[OPERAND_COUNT]; /* a path or a number; NULL if absent */
    gx_dtype out_type;
    operand_options inputs;
    run_options run;
} gemm_options;

static gemm_options parse_options(int argc, char **argv) {
    /* An option that gives an operand has that operand as its value. */
    static const struct option known[] = {{"output", required_argument, NULL, 'o'},
                                          {"c", required_argument, NULL, 'c'},
                                          {"alpha", required_argument, NULL, ALPHA},
                                          {"beta", required_argument, NULL, BETA},
                                          OPERAND_OPTIONS,
                                          {"out-type", required_argument, NULL, 't'},
                                          RUN_OPTIONS_AND_END};
    gemm_options options = {0};
    for (int option;
         (option = getopt_long(argc, argv, OPERAND_LETTERS "o:c:h", known, NULL)) != -1;) {
        switch (option) {
        case ALPHA:
        case BETA:

            options.operands[option] = optarg;
            break;
        case 'o':
        case 'c':
            options.operands[option == 'o' ? D : C] = optarg;
            break;
        case 't':
            options.out_type = parse_any_dtype("--out-type", optarg);
            break;
        default:
            if (!take_operand_option(&options.inputs, option))
                take_run_option(&options.run, option, usage);
        }
    }
    if (argc - optind != 2)
        fatal(EXIT_BAD_INPUT,
              "gemm takes two files, A and B, and was given %d; see gemmex gemm --help",
              argc - optind);
    if (!options.operands[D])
        fatal(EXIT_BAD_INPUT, "gemm needs a file to write: give -o D.npy");
    options.operands[A] = argv[optind];
    options.operands[B] = argv[optind + 1];
    return options;
}

static host_array real_scalar(const char *option, const char *text) {
    double *value = allocate_or_exit(sizeof *value);
    *value = parse_real(option, text);
    return (host_array){{.data = value, .dtype = GX_F64}, sizeof *value};
}

/* The library refuses dtypes that do not go together, and lists those that do. */
static void load_operands(const gemm_options *options, host_array *arrays) {
    const char *const *texts = options->operands;
    const factors given = read_factors(texts[A], texts[B], &options->inputs);
    const gx_dtype a_type = given.a.tensor.dtype, d_type = options->out_type;
    arrays[A] = given.a;
    arrays[B] = given.b;
    arrays[A_ZERO] = given.a_zero_point;
    arrays[B_ZERO] = given.b_zero_point;
    if (texts[C])
        arrays[C] = read_result(texts[C], &given, &options->inputs,
                                d_type && !is_integer(d_type) ? d_type
                                : is_integer(a_type)          ? GX_I64
                                                              : a_type,
                                NULL);
    for (operand which = ALPHA; which <= BETA; which++)
        if (texts[which])
            arrays[which] = (is_integer(a_type) ? integer_scalar : real_scalar)(
                which == ALPHA ? "--alpha" : "--beta", texts[which]);
}

static gx_gemm_desc describe(const gx_tensor *tensors, const char *algorithm) {
    const gx_tensor *given[OPERAND_COUNT];
    for (operand which = 0; which < OPERAND_COUNT; which++)
        given[which] = tensors[which].dtype == GX_NO_DTYPE ? NULL : &tensors[which];
    return (gx_gemm_desc){.a = given[A],
                          .b = given[B],
                          .c = given[C],
                          .d = given[D],
                          .alpha = given[ALPHA],
                          .beta = given[BETA],
                          .a_zero_point = given[A_ZERO],
                          .b_zero_point = given[B_ZERO],
                          .algorithm = algorithm};
}

/* Fills in `tensors` from the inputs, and returns D's array. */
static host_array shape_problem(const gemm_options *options, const host_array *arrays,
                                gx_tensor *tensors) {
    for (operand which = 0; which < OPERAND_COUNT; which++)
        tensors[which] = arrays[which].tensor;
    const vector_factors vectors = promote_vectors(&tensors[A], &tensors[B]);
    if (options->operands[C])
        add_vector_axes(vectors, &tensors[C]);
    const gx_gemm_desc inputs = describe(tensors, NULL);

    gx_tensor *d = &tensors[D], checked;
    require_ok(gx_gemm_result(&inputs, d));
    if (options->out_type)
        d->dtype = options->out_type;
    if (!npy_has_dtype(d->dtype))
        fatal(EXIT_BAD_INPUT, "a .npy file cannot hold %s; give another --out-type, such as f32",
              gx_dtype_name(d->dtype));
    require_ok(gx_tensor_resolve(d, &checked));
    const size_t bytes = dense_bytes(d);
    d->data = allocate_or_exit(bytes);
    return (host_array){without_vector_axes(vectors, *d), bytes};
}

/* Scalars stay on the host, and so does everything on the CPU. */
static void move_to_device(gx_context *context, const host_array *arrays, gx_tensor *tensors,
                           void **copies) {
    for (operand which = 0; which < OPERAND_COUNT; which++) {
        if (tensors[which].rank == 0 || gx_context_info(context)->device == GX_CPU)
            continue;
        require_ok(gx_malloc(context, arrays[which].bytes, &copies[which]));
        if (which != D)
            require_ok(gx_copy_to_device(context, copies[which], tensors[which].data,
                                         arrays[which].bytes));
        tensors[which].data = copies[which];
    }
}

/* Leaves the result in D's array, and returns the plan that made it. */
static gx_plan *multiply(gx_context *context, const host_array *arrays, gx_tensor *tensors,
                         const char *algorithm) {
    void *copies[OPERAND_COUNT] = {0}, *workspace = NULL;
    move_to_device(context, arrays, tensors, copies);
    const gx_gemm_desc desc = describe(tensors, algorithm);
    gx_plan *plan = NULL;
    require_ok(gx_gemm_plan(context, &desc, &plan));
    require_ok(gx_malloc(context, gx_plan_workspace_size(plan), &workspace));
    const gx_gemm_buffers buffers = gx_gemm_buffers_of(&desc);
    require_ok(gx_gemm_run(plan, &buffers, workspace, gx_plan_workspace_size(plan), NULL));
    require_ok(gx_synchronize(context, NULL));
    if (copies[D])
        require_ok(gx_copy_to_host(context, arrays[D].tensor.data, copies[D], arrays[D].bytes));
    gx_free(context, workspace);
    for (operand which = 0; which < OPERAND_COUNT; which++)
        gx_free(context, copies[which]);
    return plan;
}

static void report(const gemm_options *options, const gx_tensor *d, const gx_device_info *device,
                   const char *algorithm) {
    const char *path = options->operands[D];
    if (!options->run.json) {
        /* A pipe may be our own standard output. */
        fprintf(is_special_file(path) ? stderr : stdout, "%s: %s %s, on %s by %s\n", path,
                gx_dtype_name(d->dtype), shape_text_of(d).text, device_name_of(device).text,
                algorithm);
        return;
    }
    json_writer json = {0};
    json_open(&json, NULL, '{');
    json_string(&json, "output", path);
    json_string(&json, "type", gx_dtype_name(d->dtype));
    json_integers(&json, "shape", d->shape, d->rank);
    json_string(&json, "device", device_name_of(device).text);
    json_string(&json, "algorithm", algorithm);
    json_close(&json, '}');
}

int gemm_command(int argc, char **argv) {
    const gemm_options options = parse_options(argc, argv);
    host_array arrays[OPERAND_COUNT] = {0};
    load_operands(&options, arrays);
    gx_tensor tensors[OPERAND_COUNT];
    arrays[D] = shape_problem(&options, arrays, tensors);

    gx_context *context = device_open(options.run.device);
    gx_plan *plan = multiply(context, arrays, tensors, options.run.algorithm);
    npy_write(options.operands[D], &arrays[D]);
    report(&options, &arrays[D].tensor, gx_context_info(context), gx_plan_algorithm(plan));

    gx_plan_destroy(plan);
    gx_context_destroy(context);
    for (operand which = 0; which < OPERAND_COUNT; which++)
        free(arrays[which].tensor.data);
    return EXIT_SUCCESS;
}
