/* How far a float result may lie from the true one. docs/testing.md states the bound. */
#ifndef GXI_REFERENCE_FLOAT_BOUND_H
#define GXI_REFERENCE_FLOAT_BOUND_H

#include "reference/float_reference.h"

typedef struct gxi_ref_bound {
    const gxi_ref_gemm *gemm;
    long double alpha_size, beta_size;
    long double relative, absolute;
    long double largest_sum;
    double a_least_normal, b_least_normal; /* 0 unless the factor is a float narrower than f32 */
    bool may_flush;
} gxi_ref_bound;

gxi_ref_bound gxi_ref_bound_of(const gxi_ref_gemm *gemm);

/* For a product with a chain: how far the sum itself may be off, which is Inf if it may overflow.
 * The careful figure is larger for unusual terms, and slow. */
long double gxi_ref_sum_tolerance(const gxi_ref_bound *bound, const gxi_ref_element *element,
                                  bool careful);

/* Whether D may hold `found`. If not, `tolerance` is the error that was allowed before rounding. */
bool gxi_ref_bound_allows(const gxi_ref_bound *bound, const gxi_ref_element *element,
                          gxi_ref_number found, long double *tolerance);

#endif
