/* C = alpha op(A) op(B) + beta C on column-major matrices, which every entry point comes down to.
 */
#ifndef DROPIN_CBLAS_PRODUCT_H
#define DROPIN_CBLAS_PRODUCT_H

#include <gemmex/blas.h>

typedef struct blas_type {
    gx_dtype dtype;
    const char *fortran_name; /* as xerbla gets it */
    const char *fortran_symbol, *cblas_symbol;
} blas_type;

typedef struct blas_factor {
    gx_operation operation;
    const void *data;
    int leading;
} blas_factor;

typedef struct blas_product {
    const blas_type *type;
    int m, n, k;
    const void *alpha, *beta;
    blas_factor a, b;
    void *c;
    int ldc;
} blas_product;

/* Takes arguments that the BLAS accepts. It returns only once C holds the result. */
void blas_multiply(const blas_product *x);

#endif
