/* Runs the docs' blocks of C on the CPU. Each test gives one the variables that it speaks of. */
#include "common/number.h"
#include "common/util.h"
#include "support/testing.h"

#include <gemmex/blas.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static gx_context *context;
static gx_stream stream;

static uint16_t half(double value) {
    uint16_t bits;
    number_store(&bits, GX_F16, (number){value, 0});
    return bits;
}

static gx_tensor matrix(void *data, gx_dtype dtype, int64_t rows, int64_t cols) {
    return (gx_tensor){.data = data, .dtype = dtype, .rank = 2, .shape = {rows, cols}};
}

static void the_first_gemm(NO_STATE) {
#include "README_1.inc"
    assert_memory_equal(d, ((int32_t[]){58, 64, 139, 154}), sizeof d);
    gx_context_destroy(cpu);
}

static void tensors_with_strides(NO_STATE) {
    const int64_t m = 2, n = 1, k = 2, ld = 3;
    int8_t big[] = {1, 2, 99, 3, 4}, w[] = {5, 6};
    int32_t d[2];
#include "api_1.inc"
    const gx_tensor result = matrix(d, GX_I32, m, n);
    const gx_gemm_desc desc = {.a = &block, .b = &weights, .d = &result, .alpha = &two};
    assert_int_equal(gx_gemm(context, &desc, stream), GX_OK);
    assert_memory_equal(d, ((int32_t[]){34, 78}), sizeof d);
}

static void an_array_of_pointers(NO_STATE) {
    const int64_t batch = 2, m = 1, k = 1;
    uint16_t a[] = {half(2), half(3)}, b = half(5);
    void *addresses[] = {&a[1], &a[0]};
    float d[2];
    const gx_tensor weights = matrix(&b, GX_F16, k, 1);
    const gx_tensor outputs = {.data = d, .dtype = GX_F32, .rank = 3, .shape = {batch, m, 1}};
#include "api_2.inc"
    assert_int_equal(gx_gemm(context, &gather, stream), GX_OK);
    assert_true(d[0] == 15 && d[1] == 10);
}

static void the_capability_query(NO_STATE) {
#include "api_3.inc"
    assert_int_equal(use_gemmex, strcmp(gx_context_info(context)->isa, "portable") != 0);
}

static void submit(void *pool, gx_task task, void *closure, int index) {
    ++*(int *)pool;
    task(closure, index);
}

static void wait_for_all(void *pool) {
    (void)pool;
}

static void *arena_take(void *arena, size_t bytes, size_t alignment) {
    ++*(int *)arena;
    return aligned_alloc(alignment, bytes);
}

static void arena_give(void *arena, void *memory) {
    --*(int *)arena;
    free(memory);
}

#include "api_4.inc"

static void the_hosts_threads_and_memory(NO_STATE) {
    enum { SIDE = 512 };
    static int8_t a[SIDE * SIDE] = {3};
    static int32_t d[SIDE * SIDE];
    int tasks = 0, blocks = 0;
    void *pool = &tasks, *arena = &blocks;
#include "api_5.inc"
    gx_context *hosted;
    assert_int_equal(gx_context_create(&desc, &hosted), GX_OK);
    const gx_tensor factor = matrix(a, GX_I8, SIDE, SIDE), result = matrix(d, GX_I32, SIDE, SIDE);
    assert_int_equal(
        gx_gemm(hosted, &(gx_gemm_desc){.a = &factor, .b = &factor, .d = &result}, stream), GX_OK);
    assert_true(d[0] == 9 && tasks > 0 && blocks > 0);
    gx_context_destroy(hosted);
    assert_int_equal(blocks, 0);
}

static void a_blas_style_call(NO_STATE) {
    gx_context *gpu = context;
    const int64_t m = 2, n = 1, k = 2, lda = 2, ldb = 2, ldd = 2;
    const int8_t a[] = {1, 2, 3, 4}, b[] = {5, 6};
    int32_t d[2];
#include "blas_1.inc"
    assert_memory_equal(d, ((int32_t[]){23, 34}), sizeof d);
}

static void a_quantized_layer(NO_STATE) {
    uint16_t result, shift = half(4);
    const gx_tensor q = matrix((int8_t[]){2, 4}, GX_I8, 1, 2),
                    w = matrix((int8_t[]){6, 3}, GX_I8, 2, 1);
    const gx_tensor token_scales = matrix((float[]){2}, GX_F32, 1, 1),
                    y = matrix(&result, GX_F16, 1, 1);
    const gx_tensor channel_scales = {
        .data = (float[]){0.25F}, .dtype = GX_F32, .rank = 1, .shape = {1}};
    const gx_tensor bias = {.data = &shift, .dtype = GX_F16, .rank = 1, .shape = {1}};
    gx_packed *weights;
    assert_int_equal(gx_pack_b(context, &w, stream, &weights), GX_OK);
#include "epilogues_1.inc"
    assert_int_equal(gx_gemm(context, &linear, stream), GX_OK);
    assert_int_equal(result, half(16));
    gx_packed_destroy(weights);
}

static void max_pooling(NO_STATE) {
    const int64_t batch = 1;
    static uint16_t in[112][112][64], out[56][56][64];
    static int32_t winners[56][56][64];
    in[4][6][9] = half(7);
#include "pooling_1.inc"
    assert_true(y.shape[2] == 56 && y.shape[3] == 56);
    assert_int_equal(out[2][3][9], half(7));
    assert_int_equal(winners[2][3][9], 4 * 112 + 6);
}

static void a_scale_for_each_token(NO_STATE) {
    const int64_t tokens = 2, width = 2;
    uint16_t x[] = {half(127), half(-3), half(8), half(254)};
    int8_t q[4];
    float scales[2];
#include "quantization_1.inc"
    assert_memory_equal(q, ((int8_t[]){127, -3, 4, 127}), sizeof q);
    assert_true(scales[0] == 1 && scales[1] == 2);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_first_gemm),
                                       cmocka_unit_test(tensors_with_strides),
                                       cmocka_unit_test(an_array_of_pointers),
                                       cmocka_unit_test(the_capability_query),
                                       cmocka_unit_test(the_hosts_threads_and_memory),
                                       cmocka_unit_test(a_blas_style_call),
                                       cmocka_unit_test(a_quantized_layer),
                                       cmocka_unit_test(max_pooling),
                                       cmocka_unit_test(a_scale_for_each_token)};
    require_ok(gx_context_create(NULL, &context));
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    gx_context_destroy(context);
    return failures;
}
