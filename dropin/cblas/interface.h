/* The BLAS's own names, for 32-bit integers. A Fortran caller also passes the length of each
 * string, after all else; GEMM has no use for those. */
#ifndef DROPIN_CBLAS_INTERFACE_H
#define DROPIN_CBLAS_INTERFACE_H

#include <gemmex/gemmex.h>

enum { CBLAS_ROW_MAJOR = 101, CBLAS_COLUMN_MAJOR };
enum { CBLAS_NO_TRANS = 111, CBLAS_TRANS, CBLAS_CONJ_TRANS };

#define FORTRAN_GEMM_PARAMETERS                                                                    \
    const char *trans_a, const char *trans_b, const int *m, const int *n, const int *k,            \
        const void *alpha, const void *a, const int *lda, const void *b, const int *ldb,           \
        const void *beta, void *c, const int *ldc

#define CBLAS_GEMM_PARAMETERS(scalar)                                                              \
    int order, int trans_a, int trans_b, int m, int n, int k, scalar alpha, const void *a,         \
        int lda, const void *b, int ldb, scalar beta, void *c, int ldc

GX_API void sgemm_(FORTRAN_GEMM_PARAMETERS);
GX_API void dgemm_(FORTRAN_GEMM_PARAMETERS);
GX_API void cgemm_(FORTRAN_GEMM_PARAMETERS);
GX_API void zgemm_(FORTRAN_GEMM_PARAMETERS);

GX_API void cblas_sgemm(CBLAS_GEMM_PARAMETERS(float));
GX_API void cblas_dgemm(CBLAS_GEMM_PARAMETERS(double));
GX_API void cblas_cgemm(CBLAS_GEMM_PARAMETERS(const void *));
GX_API void cblas_zgemm(CBLAS_GEMM_PARAMETERS(const void *));

/* Both are called through the dynamic linker, so that a program's own take their place. */
GX_API void xerbla_(const char *routine, const int *position, size_t routine_length);
GX_API void cblas_xerbla(int position, const char *routine, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

#endif
