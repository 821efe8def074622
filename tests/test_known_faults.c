/* Faults that users met in other libraries, each on every device and algorithm. */
#include "common/gemm_types.h"
#include "common/util.h"
#include "support/targets.h"
#include "support/testing.h"
#include "sweep/run_case.h"

#include <stdio.h>
#include <stdlib.h>

enum { TIMEOUT_SECONDS = 300 };

/* Without lists, the inputs are random and the reference gives the answer. Every operand ends at a
 * guard page unless it has an offset. Where the kind names no dtype, it is i8, or for C and D the
 * usual one. */
typedef struct known_fault {
    const char *name;
    gemm_shape shape;
    gemm_kind kind;
    gx_layout layout;
    int64_t leading_stride;
    int offset;         /* of every operand from a 16-byte boundary, in elements */
    int32_t zero_point; /* where the kind has scalar ones */
    bool zero_alpha;
    int beta;
    value_list a, b, right;
} known_fault;

/* clang-format off */
#define LIST(...)                                                                                  \
    {(const double[]){__VA_ARGS__}, sizeof((const double[]){__VA_ARGS__}) / sizeof(double)}

#define ALL(dtype) .dtypes = {[OP_A] = (dtype), [OP_B] = (dtype)}

#define HIPBLAS_498_OPERANDS /* from ROCm/hipBLAS issue 498 */                                     \
    .a = LIST(-3, 7, 5, -6, 4, -5, 8, 7),                                                          \
    .b = LIST(5, -3, 7, 8, -6, -8, -3, 6, 7, 9, 9, -5, 8, 7, -6, 7)

static const known_fault faults[] = {
    {"column-major operands are not int8x4", {1, 2, 4, 4}, .layout = GX_COLUMN_MAJOR,
     HIPBLAS_498_OPERANDS, .right = LIST(62, 74, 14, 63, 20, -85, 43, 93)},
    {"zero points do not wrap to int8", {1, 2, 4, 4},
     {.a_zero = ZERO_SCALAR, .b_zero = ZERO_SCALAR}, .zero_point = 5,
     HIPBLAS_498_OPERANDS, .right = LIST(-55, 16, 89, -44, 122, 154, 68, -39)},
    /* From ROCm/AMDMIGraphX issue 1815. */
    {"a quantized product with ties", {1, 5, 8, 16},
     .a = LIST(59, 102, 25, 34, 34, 127, -102, 51, 25, 119, -42, 59, 0, 93, 42, 127, 127, -110,
               127, 85, -127, 93, -34, -76, -102, -76, 25, 34, 119, -102, 51, -85, 102, 51, -34,
               51, -8, -119, -59, -76, 85, -51, -127, -68, 51, -25, -59, 102, -51, 25, -68, 85,
               -8, 0, 76, -34, 85, 17, 0, 34, 110, 25, -102, -102, -17, 8, -68, 25, -8, 93, 51,
               -127, 59, 76, 119, 42, 25, -17, -8, -119),
     .b = LIST(56, 95, 24, 32, 32, 119, -95, 48, 24, 111, -40, 56, 0, 87, 40, 119, 119, -103,
               119, 79, -119, 87, -32, -71, -95, -71, 24, 32, 111, -95, 48, -79, 95, 48, -32, 48,
               -8, -111, -56, -71, 79, -48, -119, -64, 48, -24, -56, 95, -48, 24, -64, 79, -8, 0,
               71, -32, 79, 16, 0, 32, 103, 24, -95, -95, -16, 8, -64, 24, -8, 87, 48, -119, 56,
               71, 111, 40, 24, -16, -8, -111, 71, 8, 95, 64, 79, 103, 119, -79, -32, -8, 79, 8,
               40, -48, 24, -32, 24, -103, 71, 87, 95, -24, 111, 8, 48, -16, 0, 103, 71, -103, 0,
               103, 64, 87, -119, 111, -24, -87, 40, -111, 8, -40, -127, -64, 56, 0, -16, -111),
     .right = LIST(37247, 10769, -17393, 6998, 28985, -10878, -25482, -5355, 1027, -40925, 36102,
                   823, -3284, 15056, 6373, 15165, -29281, 449, -15071, -14682, -4492, 15570,
                   -4559, 8536, -30517, -15114, 19151, 11991, 21898, -8663, 35697, 13015, -8384,
                   7091, 14828, 8521, 8491, 1995, 37989, 9169)},
    /* From pytorch/pytorch issue 44939. */
    {"a pair of products does not saturate", {1, 1, 1, 2}, {.dtypes[OP_A] = GX_U8},
     .a = LIST(211, 171), .b = LIST(71, 107), .right = LIST(33278)},

    {"all 127", {1, 32, 32, 32}, .a = LIST(127), .b = LIST(127), .right = LIST(516128)},
    {"all -128", {1, 32, 32, 32}, .a = LIST(-128), .b = LIST(-128), .right = LIST(524288)},
    {"255 by -128", {1, 32, 32, 32}, {.dtypes[OP_A] = GX_U8},
     .a = LIST(255), .b = LIST(-128), .right = LIST(-1044480)},
    {"a sum does not pass through f32", {1, 16, 16, 1041},
     .a = LIST(127), .b = LIST(127), .right = LIST(16790289)},
    {"a sum outgrows i32, into i64", {1, 3, 16, 500000}, {.dtypes[OP_D] = GX_I64},
     .a = LIST(-128), .b = LIST(-128), .right = LIST(8192000000)},
    {"a sum outgrows i32, and wraps", {1, 3, 16, 500000},
     .a = LIST(-128), .b = LIST(-128), .right = LIST(-397934592)},
    {"an empty sum clears D", {10, 1, 43200, 0}, .right = LIST(0)},
    {"a beta of 0 ignores C", {1, 131, 263, 32}, {.c = C_IS_D}, .beta = 0,
     .a = LIST(127), .b = LIST(127), .right = LIST(516128)},

    {"one row", .shape = {1, 1, 1024, 1024}},
    {"17 rows", .shape = {1, 17, 16, 16}},
    {"a vocabulary of 51866", .shape = {1, 24, 51866, 1280}},
    {"one term", .shape = {1, 512, 512, 1}},
    /* The CPU streams these, if its last cache is no larger than 32 MiB. */
    {"misaligned rows that outgrow the cache", .shape = {1, 2101, 3203, 19}, .leading_stride = 3205,
     .offset = 1},
    {"i64 rows that outgrow the cache", {1, 1051, 3203, 19}, {.dtypes[OP_D] = GX_I64, .b_zero = ZERO_TENSOR},
     .leading_stride = 3205, .offset = 1},
    {"65536 matrices", .shape = {65536, 16, 16, 8}},
    {"views of larger buffers", {1, 512, 512, 512}, {.c = C_APART}, .beta = 1, .leading_stride = 1024},
    {"every operand one element off", {2, 32, 48, 64},
     {.c = C_APART, .a_zero = ZERO_TENSOR, .b_zero = ZERO_TENSOR}, .beta = 1, .offset = 1},
    {"operands that end at a guard page", {2, 13, 67, 131},
     {.c = C_APART, .a_zero = ZERO_TENSOR, .b_zero = ZERO_TENSOR}, .beta = 1},

    /* Through TF32 it would be 2524.6. */
    {"f32 is not silently TF32", {1, 512, 512, 256}, {ALL(GX_F32)},
     .a = LIST(3.14), .b = LIST(3.14), .right = LIST(2524.0576)},
    /* In f16, 2048 + 1 is 2048. */
    {"f16 is not summed in f16", {1, 32, 32, 4100}, {ALL(GX_F16)},
     .a = LIST(1), .b = LIST(1), .right = LIST(4100)},
    {"fp8 is not summed in 14 bits", {1, 16, 16, 32768},
     {.dtypes = {[OP_A] = GX_E4M3, [OP_B] = GX_E4M3, [OP_D] = GX_F32}},
     .a = LIST(1), .b = LIST(1), .right = LIST(32768)},
    {"fp8 with 13653 columns", {1, 16, 13653, 64}, .kind = {ALL(GX_E4M3)}},
    {"an empty f32 sum clears D", {10, 1, 43200, 0}, {ALL(GX_F32)}, .right = LIST(0)},
    {"a beta of 0 ignores NaN in an f32 C", {1, 131, 263, 32}, {ALL(GX_F32), .c = C_IS_D}, .beta = 0},
    {"a beta of 0 ignores NaN in an f16 C", {1, 131, 263, 32}, {ALL(GX_F16), .c = C_APART}, .beta = 0},
    {"an alpha of 0 ignores NaN in A and B", {1, 131, 263, 32}, {ALL(GX_F64), .c = C_APART},
     .zero_alpha = true, .beta = 2},
    {"65536 f16 matrices", {65536, 4, 4, 8}, .kind = {ALL(GX_F16)}},
    {"f32 views of larger buffers", {1, 512, 512, 512}, {ALL(GX_F32), .c = C_APART}, .beta = 1,
     .leading_stride = 1024},
    {"every bf16 operand one element off", {2, 32, 48, 64}, {ALL(GX_BF16), .c = C_APART}, .beta = 1,
     .offset = 1},
    {"c64 operands that end at a guard page", {2, 13, 67, 131}, {ALL(GX_C64), .c = C_APART}, .beta = 1},
};
/* clang-format on */

static target_list targets;

static placed_tensor place(const known_fault *fault, gx_dtype dtype, int64_t rows, int64_t cols) {
    placed_tensor placed = place_tightly((gx_tensor){.dtype = dtype,
                                                     .layout = fault->layout,
                                                     .rank = 3,
                                                     .shape = {fault->shape.batch, rows, cols},
                                                     .strides = {0, fault->leading_stride, 0}});
    placed.offset += (size_t)fault->offset * gx_dtype_size(dtype);
    placed.bytes += placed.offset;
    if (fault->offset == 0)
        placed.end_alignment = gx_dtype_size(dtype);
    return placed;
}

static gx_dtype dtype_or(gx_dtype named, gx_dtype otherwise) {
    return named == GX_NO_DTYPE ? otherwise : named;
}

static factor factor_for(gx_dtype a, int value) {
    return is_integer(a) ? (factor){.integer = value} : (factor){.value.real = value};
}

static gemm_case case_of(const known_fault *fault, const char *algorithm) {
    const gemm_kind *kind = &fault->kind;
    const int64_t m = fault->shape.m, n = fault->shape.n, k = fault->shape.k;
    const gx_dtype a = dtype_or(kind->dtypes[OP_A], GX_I8), b = dtype_or(kind->dtypes[OP_B], GX_I8);
    const gx_dtype d = dtype_or(kind->dtypes[OP_D], usual_output_dtype(a));
    gemm_case test = {.algorithm = algorithm,
                      .kind = *kind,
                      .shape = fault->shape,
                      .operands = {[OP_A] = place(fault, a, m, k),
                                   [OP_B] = place(fault, b, k, n),
                                   [OP_D] = place(fault, d, m, n)},
                      .alpha = factor_for(a, !fault->zero_alpha),
                      .beta = factor_for(a, fault->beta),
                      .a_zero = fault->zero_point,
                      .b_zero = fault->zero_point,
                      .literals = {[OP_A] = fault->a, [OP_B] = fault->b, [OP_D] = fault->right}};
    test.kind.dtypes[OP_A] = a;
    if (kind->c == C_APART)
        test.operands[OP_C] = place(fault, d, m, n);
    if (kind->a_zero == ZERO_TENSOR)
        test.operands[OP_A_ZERO] = place(fault, a, m, 1);
    if (kind->b_zero == ZERO_TENSOR)
        test.operands[OP_B_ZERO] = place(fault, b, 1, n);
    return test;
}

static bool avoids_fault(const target *on, const char *algorithm, const void *fault) {
    /* When thinned, each algorithm, and each lower cap, meets only some of the faults. */
    static _Atomic int turn;
    if ((algorithm || on->fuller) && turn++ % 7 >= thinned(7))
        return true;
    const gemm_case test = case_of(fault, algorithm);
    char description[256];
    snprintf(description, sizeof description, "%s on %s\n", algorithm ? algorithm : "default",
             on->label);
    const case_result result = run_case(on->context, &test, description, TIMEOUT_SECONDS);
    if (result.verdict == FAILED)
        fprintf(stderr, "FAILED %s    %s\n", description, result.why);
    return result.verdict != FAILED;
}

static void no_algorithm_has_the_fault(void **state) {
    if (targets.count == 0)
        skip();
    assert_int_equal(count_failures(&targets, avoids_fault, *state), 0);
}

static int run_on(gx_device device, const char *group) {
    struct CMUnitTest tests[COUNT(faults)];
    for (int i = 0; i < COUNT(faults); i++)
        tests[i] = (struct CMUnitTest){.name = faults[i].name,
                                       .test_func = no_algorithm_has_the_fault,
                                       .initial_state = (void *)&faults[i]};
    targets_open(&targets, device, two_threads);
    const int failures = cmocka_run_group_tests_name(group, tests, NULL, NULL);
    targets_close(&targets);
    return failures;
}

int main(void) {
    setvbuf(stdout, NULL, _IOLBF, 0);
    return run_on(GX_CPU, "cpu") + run_on(GX_CUDA, "gpu") == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
