/* Float and complex elements, for the reference and the verifier. */
#ifndef GXI_REFERENCE_FLOAT_ELEMENTS_H
#define GXI_REFERENCE_FLOAT_ELEMENTS_H

#include "reference/gemm_operands.h"

typedef struct gxi_ref_number {
    long double real, imaginary;
} gxi_ref_number;

/* Call it before the functions below. */
void gxi_ref_prepare_floats(void);

/* An element of any dtype that a float product takes. `part` is 1 for an imaginary part. */
double gxi_ref_load_part(const gxi_ref_matrix *matrix, int64_t row, int64_t col, int part);
gxi_ref_number gxi_ref_load_number(const gxi_ref_matrix *matrix, int64_t row, int64_t col);

/* Both round to nearest, ties to even. fp8 saturates, and keeps NaN. */
double gxi_ref_round(long double value, gx_dtype dtype);
void gxi_ref_store_number(const gxi_ref_matrix *matrix, int64_t row, int64_t col,
                          gxi_ref_number value);

double gxi_ref_least_normal(gx_dtype dtype);

#endif
