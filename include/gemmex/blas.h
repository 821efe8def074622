/* BLAS-style calls: D = alpha op(A) op(B) + beta C, on column-major matrices. docs/blas.md shows
 * how to port from cuBLAS, hipBLAS and rocBLAS. */
#ifndef GEMMEX_BLAS_H
#define GEMMEX_BLAS_H

#include <gemmex/gemmex.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum gx_operation { GX_OP_N = 0, GX_OP_T, GX_OP_C } gx_operation;

/* What other libraries keep in a handle. */
typedef struct gx_blas_call {
    gx_context *context;
    gx_stream stream;
    gx_math math;
    int scalars_on_device; /* alpha and beta; by default they are in host memory */
    int64_t reserved[5];
} gx_blas_call;

/* Bits of `flags`. */
enum {
    GX_BLAS_INT8X4 = 1, /* an i8 A that is not transposed, and a B that is, are GX_INT8X4 */
    GX_BLAS_BATCH_INVARIANT =
        2 /* a column's bits do not depend on the sizes or the other columns */
};

/* op(A) is m x k and op(B) is k x n. Alpha and beta have the compute type. C may be D, or NULL if
 * beta is a 0 in host memory. A NULL `algorithm` means the fastest.
 *
 *     A and B                  C and D            compute type
 *     i8                       i32                i32
 *     f16                      f16                f16 (still summed in f32) or f32
 *     f16, bf16                the same, or f32   f32
 *     f32, f64, c64 or c128 throughout */
GX_API gx_status gx_gemm_ex(const gx_blas_call *call, gx_operation trans_a, gx_operation trans_b,
                            int64_t m, int64_t n, int64_t k, const void *alpha, const void *a,
                            gx_dtype a_type, int64_t lda, const void *b, gx_dtype b_type,
                            int64_t ldb, const void *beta, const void *c, gx_dtype c_type,
                            int64_t ldc, void *d, gx_dtype d_type, int64_t ldd,
                            gx_dtype compute_type, const char *algorithm, uint32_t flags);

/* The four arrays of addresses are on the device. */
GX_API gx_status gx_gemm_batched_ex(const gx_blas_call *call, gx_operation trans_a,
                                    gx_operation trans_b, int64_t m, int64_t n, int64_t k,
                                    const void *alpha, const void *const *a, gx_dtype a_type,
                                    int64_t lda, const void *const *b, gx_dtype b_type, int64_t ldb,
                                    const void *beta, const void *const *c, gx_dtype c_type,
                                    int64_t ldc, void *const *d, gx_dtype d_type, int64_t ldd,
                                    int64_t batch, gx_dtype compute_type, const char *algorithm,
                                    uint32_t flags);

/* Strides count elements. An input's may be 0, to use one matrix throughout. */
GX_API gx_status gx_gemm_strided_batched_ex(
    const gx_blas_call *call, gx_operation trans_a, gx_operation trans_b, int64_t m, int64_t n,
    int64_t k, const void *alpha, const void *a, gx_dtype a_type, int64_t lda, int64_t stride_a,
    const void *b, gx_dtype b_type, int64_t ldb, int64_t stride_b, const void *beta, const void *c,
    gx_dtype c_type, int64_t ldc, int64_t stride_c, void *d, gx_dtype d_type, int64_t ldd,
    int64_t stride_d, int64_t batch, gx_dtype compute_type, const char *algorithm, uint32_t flags);

#ifdef __cplusplus
}
#endif

#endif
