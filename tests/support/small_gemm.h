/* A valid GEMM on the CPU for a test to spoil: a 4 x 6 A of twos times a 6 x 5 B of threes. */
#ifndef SUPPORT_SMALL_GEMM_H
#define SUPPORT_SMALL_GEMM_H

#include <gemmex/gemmex.h>

enum { SMALL_M = 4, SMALL_N = 5, SMALL_K = 6, SMALL_PRODUCT = 36, UNWRITTEN = -1 };

typedef struct small_gemm {
    gx_context *context;
    int8_t a_data[SMALL_M * SMALL_K], b_data[SMALL_K * SMALL_N];
    int32_t d_data[256]; /* with room for views of it; all UNWRITTEN at first */
    gx_tensor a, b, d;
    gx_gemm_desc desc;
} small_gemm;

int small_gemm_setup(void **state);
int small_gemm_teardown(void **state);

/* A cmocka test whose state is a fresh small_gemm. */
#define small_gemm_test(test)                                                                      \
    cmocka_unit_test_setup_teardown(test, small_gemm_setup, small_gemm_teardown)

#define SCALAR(value) (&(gx_tensor){.data = &(int64_t){value}, .dtype = GX_I64})

gx_tensor matrix_of(void *data, gx_dtype dtype, int64_t rows, int64_t cols);

gx_status small_gemm_run(const small_gemm *gemm);

/* Asserts that each of D's SMALL_M x SMALL_N elements is `value`. */
void assert_d_is(const small_gemm *gemm, int32_t value);

#endif
