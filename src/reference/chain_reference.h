/* Scales, bias and steps, read from the descriptor and applied to one element's sum. */
#ifndef GXI_REFERENCE_CHAIN_REFERENCE_H
#define GXI_REFERENCE_CHAIN_REFERENCE_H

#include "reference/float_bound.h"

/* A value as a device would have it, and how far from that a device may be. */
typedef struct gxi_ref_estimate {
    long double value, error;
} gxi_ref_estimate;

/* An element that is not in integers, up to its layernorm or its conversion to D. */
gxi_ref_estimate gxi_ref_follow_steps(const gxi_ref_gemm *gemm, const gxi_ref_place *place,
                                      gxi_ref_estimate sum);

void gxi_ref_store_chained(const gxi_ref_gemm *gemm, const gxi_ref_element *element);

/* Whether D may hold what it does, which is `found`. If not, it should be `right`, within
 * `tolerance`. */
bool gxi_ref_chain_allows(const gxi_ref_bound *bound, const gxi_ref_element *element,
                          long double *found, long double *right, long double *tolerance);

#endif
