/* The BLAS-style calls, against BLAS's own definition of them. */
#include "common/number.h"
#include "common/util.h"
#include "support/small_gemm.h"
#include "support/targets.h"
#include "support/testing.h"

#include <complex.h>
#include <gemmex/blas.h>

enum { BATCH = 3, M = 5, N = 7, K = 8, LD = 9, STRIDE = LD * LD, ELEMENTS = BATCH * STRIDE };

typedef struct blas_types {
    gx_dtype inputs, outputs, compute;
} blas_types;

/* Room for any dtype. */
typedef struct operands {
    number a[ELEMENTS], b[ELEMENTS], c[ELEMENTS], d[ELEMENTS];
    number alpha, beta;
    void *arrays[4][BATCH];
} operands;

typedef struct call_style {
    gx_operation trans_a, trans_b;
    bool pointers, scalars_on_device, int8x4;
} call_style;

static double complex load(const void *array, gx_dtype dtype, int index) {
    const number value =
        number_load((const char *)array + (size_t)index * gx_dtype_size(dtype), dtype);
    return value.real + value.imaginary * I;
}

/* So small that every dtype holds every result exactly. */
static void fill(void *array, gx_dtype dtype, random_source *random) {
    for (size_t i = 0; i < ELEMENTS; i++) {
        const number value = {(double)random_between(random, -3, 3),
                              is_complex(dtype) ? (double)random_between(random, -3, 3) : 0};
        number_store((char *)array + i * gx_dtype_size(dtype), dtype, value);
    }
}

static double complex element_of(gx_operation operation, const void *array, gx_dtype dtype,
                                 int first, int row, int col) {
    const double complex stored =
        load(array, dtype, first + (operation == GX_OP_N ? row + col * LD : col + row * LD));
    return operation == GX_OP_C ? conj(stored) : stored;
}

/* Term `p` of a row of A or a column of B, as rocBLAS defines the layout. */
static double complex quad_element(const void *array, int first, int line, int p) {
    return load(array, GX_I8, first + p % 4 + 4 * (line + p / 4 * LD));
}

static double complex term_of(const operands *host, gx_dtype dtype, call_style style, int first,
                              int row, int col, int p) {
    return (style.int8x4 && style.trans_a == GX_OP_N
                ? quad_element(host->a, first, row, p)
                : element_of(style.trans_a, host->a, dtype, first, row, p)) *
           (style.int8x4 && style.trans_b != GX_OP_N
                ? quad_element(host->b, 0, col, p)
                : element_of(style.trans_b, host->b, dtype, 0, p, col));
}

/* The arrays list the matrices backwards. */
static void list_addresses(operands *host, operands *device, blas_types types) {
    for (size_t i = 0; i < BATCH; i++) {
        const size_t first = (BATCH - 1 - i) * STRIDE;
        host->arrays[0][i] = (char *)device->a + first * gx_dtype_size(types.inputs);
        host->arrays[1][i] = device->b;
        host->arrays[2][i] = (char *)device->c + first * gx_dtype_size(types.outputs);
        host->arrays[3][i] = (char *)device->d + first * gx_dtype_size(types.outputs);
    }
}

static gx_status call_on(gx_context *context, const operands *host, operands *device,
                         blas_types types, call_style style) {
    const gx_blas_call call = {.context = context, .scalars_on_device = style.scalars_on_device};
    const operands *scalars = style.scalars_on_device ? device : host;
    const uint32_t flags = style.int8x4 ? GX_BLAS_INT8X4 : 0;
    if (style.pointers)
        return gx_gemm_batched_ex(&call, style.trans_a, style.trans_b, M, N, K, &scalars->alpha,
                                  (const void *const *)device->arrays[0], types.inputs, LD,
                                  (const void *const *)device->arrays[1], types.inputs, LD,
                                  &scalars->beta, (const void *const *)device->arrays[2],
                                  types.outputs, LD, device->arrays[3], types.outputs, LD, BATCH,
                                  types.compute, NULL, flags);
    return gx_gemm_strided_batched_ex(
        &call, style.trans_a, style.trans_b, M, N, K, &scalars->alpha, device->a, types.inputs, LD,
        STRIDE, device->b, types.inputs, LD, 0, &scalars->beta, device->c, types.outputs, LD,
        STRIDE, device->d, types.outputs, LD, STRIDE, BATCH, types.compute, NULL, flags);
}

/* Alpha is 2 and beta -1, and one B serves the whole batch. */
static void check_call(gx_context *context, blas_types types, call_style style) {
    static operands host, found;
    random_source random = {types.inputs};
    fill(host.a, types.inputs, &random);
    fill(host.b, types.inputs, &random);
    fill(host.c, types.outputs, &random);
    fill(host.d, types.outputs, &random);
    number_store(&host.alpha, types.compute, (number){2, 0});
    number_store(&host.beta, types.compute, (number){-1, 0});

    operands *device;
    assert_ok(gx_malloc(context, sizeof host, (void **)&device));
    list_addresses(&host, device, types);
    assert_ok(gx_copy_to_device(context, device, &host, sizeof host));
    assert_ok(call_on(context, &host, device, types, style));
    assert_ok(gx_copy_to_host(context, &found, device, sizeof found));
    gx_free(context, device);

    for (int i = 0; i < ELEMENTS; i++) {
        const int first = i / STRIDE * STRIDE, row = i % LD, col = i % STRIDE / LD;
        double complex right = -load(host.c, types.outputs, i);
        for (int p = 0; p < K && row < M && col < N; p++)
            right += 2 * term_of(&host, types.inputs, style, first, row, col, p);
        assert_true(load(found.d, types.outputs, i) ==
                    (row < M && col < N ? right : load(host.d, types.outputs, i)));
    }
}

static call_style style_of(int turn, bool int8x4) {
    return (call_style){(gx_operation)(turn % 3), (gx_operation)(turn / 3 % 3), turn / 9 % 2,
                        turn / 18 % 2, int8x4};
}

static void every_type_and_operation_follows_the_definition(NO_STATE) {
    static const blas_types table[] = {{GX_I8, GX_I32, GX_I32},    {GX_F16, GX_F16, GX_F16},
                                       {GX_F16, GX_F16, GX_F32},   {GX_F16, GX_F32, GX_F32},
                                       {GX_BF16, GX_BF16, GX_F32}, {GX_BF16, GX_F32, GX_F32},
                                       {GX_F32, GX_F32, GX_F32},   {GX_F64, GX_F64, GX_F64},
                                       {GX_C64, GX_C64, GX_C64},   {GX_C128, GX_C128, GX_C128}};
    target_list list = {0};
    targets_open(&list, GX_CPU, two_threads);
    targets_open(&list, GX_CUDA, NULL);
    for (const target *on = list.targets; on < list.targets + list.count; on++) {
        /* A GPU compiles for each style, so its types take turns at them. */
        const bool all = gx_context_info(on->context)->device == GX_CPU;
        for (int i = 0; i < 36 * COUNT(table); i += all ? 1 : 29)
            check_call(on->context, table[i / 36], style_of(i, false));
        for (int i = 0; i < 36; i += all ? 1 : 7)
            check_call(on->context, table[0], style_of(i, true));
    }
    targets_close(&list);
}

typedef struct small_call {
    gx_operation trans_a;
    int64_t k, lda;
    gx_dtype a, b, c, d, compute;
    uint32_t flags;
} small_call;

static const small_call valid = {GX_OP_N, SMALL_K, SMALL_M, GX_I8, GX_I8,
                                 GX_I32,  GX_I32,  GX_I32,  0};

/* With a beta of 0 and no C. */
static gx_status make(small_gemm *gemm, small_call call) {
    return gx_gemm_ex(&(gx_blas_call){.context = gemm->context}, call.trans_a, GX_OP_N, SMALL_M,
                      SMALL_N, call.k, &(int32_t){1}, gemm->a_data, call.a, call.lda, gemm->b_data,
                      call.b, SMALL_K, &(int32_t){0}, NULL, call.c, SMALL_M, gemm->d_data, call.d,
                      SMALL_M, call.compute, NULL, call.flags);
}

#define assert_refused_with(change, words)                                                         \
    do {                                                                                           \
        small_call call = valid;                                                                   \
        change; /* NOLINT(bugprone-macro-parentheses) */                                           \
        assert_invalid(make(gemm, call), words);                                                   \
    } while (0)

static void a_bad_argument_is_named_and_writes_nothing(void **state) {
    small_gemm *gemm = *state;
    assert_refused_with(call.b = GX_F16, "a_type is i8 but b_type is f16");
    assert_refused_with(call.c = GX_F32, "c_type is f32 but d_type is i32");
    assert_refused_with(call.c = call.d = GX_I8, "d_type is i8, but a_type i8 needs i32");
    assert_refused_with(call.a = call.b = GX_U8, "a_type is u8; it may be i8, f16");
    assert_refused_with(call.compute = GX_F32,
                        "compute_type is f32, but a_type i8 with d_type i32");
    assert_refused_with(call.compute = (gx_dtype)99, "compute_type is no dtype");
    assert_refused_with(call.k = -1, "k: -1");
    assert_refused_with(call.trans_a = GX_OP_T, "lda: 4 is less than 6");
    assert_refused_with(call.trans_a = (gx_operation)3, "trans_a: 3");
    assert_refused_with(call.flags = 4, "flags: 0x4");
    assert_refused_with(call.flags = GX_BLAS_INT8X4, "A: k is 6, but layout GX_INT8X4 needs");
    assert_refused_with(call = ((small_call){GX_OP_N, 4, SMALL_M, GX_F32, GX_F32, GX_F32, GX_F32,
                                             GX_F32, GX_BLAS_INT8X4}),
                        "GX_BLAS_INT8X4 is for i8, but a_type is f32");
    assert_d_is(gemm, UNWRITTEN);
    assert_ok(make(gemm, valid));
    assert_d_is(gemm, SMALL_PRODUCT);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_type_and_operation_follows_the_definition),
        small_gemm_test(a_bad_argument_is_named_and_writes_nothing)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
