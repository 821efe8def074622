/* gemmex gemm: the product of two .npy files. */
#include "commands.h"
#include "common/device.h"
#include "common/number.h"
#include "common/shape.h"
#include "common/util.h"
#include "formats/atomic_file.h"
#include "formats/json.h"
#include "formats/npy.h"
#include "run_options.h"
#include "vectors.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char usage[] =
    "usage: gemmex gemm A.npy B.npy -o D.npy [options]\n"
    "Computes D = alpha (A - a_zero_point)(B - b_zero_point) + beta C. A and B are int8 or uint8,\n"
    "and the result exact; or both float16, float32, float64, complex64 or complex128; or float16\n"
    "and int8. They may be in C or Fortran order. Shapes and batches follow numpy.matmul.\n"
    "  -o, --output FILE       where to write D\n"
    "  --device cpu|cuda[:N]   default: cpu\n"
    "  --alpha N, --beta N     real numbers, or integers where A and B are; default: 1\n"
    "  -c, --c FILE            an array that broadcasts against D, of a type that D may have\n"
    "  --a-zero-point N|FILE   an integer, or an array of A's type and shape (..., m, 1)\n"
    "  --b-zero-point N|FILE   an integer, or an array of B's type and shape (..., 1, n) or (n,)\n"
    "  --out-type TYPE         i32, i64, f16 or f32 for integers, by default i32 where that is "
    "sure\n"
    "                          to fit; for floats A's type, the default, or f32 for float16\n"
    "  --algorithm NAME        one from `gemmex info`; default: the fastest\n"
    "  --threads N             CPU threads; default: OpenMP's number\n"
    "  --json                  describe the result in JSON\n"
    "example: gemmex gemm x.npy w.npy -o y.npy --a-zero-point 128 --device cuda\n";

typedef enum operand { A, B, C, ALPHA, BETA, A_ZERO, B_ZERO, D, OPERAND_COUNT } operand;

typedef struct gemm_options {
    const char *operands[OPERAND_COUNT]; /* a path or a number; NULL if absent */
    gx_dtype out_type;
    run_options run;
} gemm_options;

static gx_dtype parse_out_type(const char *text) {
    static const struct {
        gx_dtype dtype;
        const char *numpy_name;
    } known[] = {{GX_I32, "int32"},      {GX_I64, "int64"},   {GX_F16, "float16"},
                 {GX_F32, "float32"},    {GX_F64, "float64"}, {GX_C64, "complex64"},
                 {GX_C128, "complex128"}};
    for (int i = 0; i < COUNT(known); i++)
        if (strcmp(text, gx_dtype_name(known[i].dtype)) == 0 ||
            strcmp(text, known[i].numpy_name) == 0)
            return known[i].dtype;
    fatal(EXIT_BAD_INPUT, "--out-type: '%s' is not i32, i64, f16, f32, f64, c64 or c128", text);
}

static gemm_options parse_options(int argc, char **argv) {
    /* An option that gives an operand has that operand as its value. */
    static const struct option known[] = {{"output", required_argument, NULL, 'o'},
                                          {"c", required_argument, NULL, 'c'},
                                          {"alpha", required_argument, NULL, ALPHA},
                                          {"beta", required_argument, NULL, BETA},
                                          {"a-zero-point", required_argument, NULL, A_ZERO},
                                          {"b-zero-point", required_argument, NULL, B_ZERO},
                                          {"out-type", required_argument, NULL, 't'},
                                          RUN_OPTIONS_AND_END};
    gemm_options options = {0};
    for (int option; (option = getopt_long(argc, argv, "o:c:h", known, NULL)) != -1;) {
        switch (option) {
        case ALPHA:
        case BETA:
        case A_ZERO:
        case B_ZERO:
            options.operands[option] = optarg;
            break;
        case 'o':
        case 'c':
            options.operands[option == 'o' ? D : C] = optarg;
            break;
        case 't':
            options.out_type = parse_out_type(optarg);
            break;
        default:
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

static host_array integer_scalar(const char *option, const char *text) {
    int64_t *value = allocate_or_exit(sizeof *value);
    *value = parse_integer(option, text, INT64_MIN, INT64_MAX);
    return (host_array){{.data = value, .dtype = GX_I64}, sizeof *value};
}

static host_array real_scalar(const char *option, const char *text) {
    double *value = allocate_or_exit(sizeof *value);
    *value = parse_real(option, text);
    return (host_array){{.data = value, .dtype = GX_F64}, sizeof *value};
}

/* The library refuses dtypes that do not go together, and lists those that do. */
static host_array load_operand(operand which, const char *text, gx_dtype a_dtype) {
    static const char *const names[] = {[ALPHA] = "--alpha",
                                        [BETA] = "--beta",
                                        [A_ZERO] = "--a-zero-point",
                                        [B_ZERO] = "--b-zero-point"};
    if (which == ALPHA || which == BETA)
        return (is_integer(a_dtype) ? integer_scalar : real_scalar)(names[which], text);
    if ((which == A_ZERO || which == B_ZERO) && text[strspn(text, "+-.0123456789")] == '\0')
        return integer_scalar(names[which], text);
    return npy_read(text);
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
    const gx_gemm_buffers buffers = {.a = tensors[A].data,
                                     .b = tensors[B].data,
                                     .c = tensors[C].data,
                                     .d = tensors[D].data,
                                     .a_zero_point = tensors[A_ZERO].data,
                                     .b_zero_point = tensors[B_ZERO].data};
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
    for (operand which = 0; which < D; which++)
        if (options.operands[which])
            arrays[which] = load_operand(which, options.operands[which], arrays[A].tensor.dtype);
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
