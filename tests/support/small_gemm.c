#include "support/small_gemm.h"

#include "common/util.h"
#include "support/testing.h"

#include <stdlib.h>

gx_tensor matrix_of(void *data, gx_dtype dtype, int64_t rows, int64_t cols) {
    return (gx_tensor){.data = data, .dtype = dtype, .rank = 2, .shape = {rows, cols}};
}

int small_gemm_setup(void **state) {
    small_gemm *gemm = *state = allocate_or_exit(sizeof *gemm);
    memset(gemm->a_data, 2, sizeof gemm->a_data);
    memset(gemm->b_data, 3, sizeof gemm->b_data);
    for (int i = 0; i < COUNT(gemm->d_data); i++)
        gemm->d_data[i] = UNWRITTEN;
    gemm->a = matrix_of(gemm->a_data, GX_I8, SMALL_M, SMALL_K);
    gemm->b = matrix_of(gemm->b_data, GX_I8, SMALL_K, SMALL_N);
    gemm->d = matrix_of(gemm->d_data, GX_I32, SMALL_M, SMALL_N);
    gemm->desc = (gx_gemm_desc){.a = &gemm->a, .b = &gemm->b, .d = &gemm->d};
    return gx_context_create(NULL, &gemm->context) == GX_OK ? 0 : -1;
}

int small_gemm_teardown(void **state) {
    small_gemm *gemm = *state;
    gx_context_destroy(gemm->context);
    free(gemm);
    return 0;
}

gx_status small_gemm_run(const small_gemm *gemm) {
    return gx_gemm(gemm->context, &gemm->desc, NULL);
}

void assert_d_is(const small_gemm *gemm, int32_t value) {
    for (int i = 0; i < SMALL_M * SMALL_N; i++)
        assert_int_equal(gemm->d_data[i], value);
}
