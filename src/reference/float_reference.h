/* A float or complex GEMM, or any with a chain, straight from the formula and in higher precision
 * than its sums. Integer sums are exact. */
#ifndef GXI_REFERENCE_FLOAT_REFERENCE_H
#define GXI_REFERENCE_FLOAT_REFERENCE_H

#include "reference/float_elements.h"

typedef struct gxi_ref_place {
    const gxi_ref_matrix *d;
    int64_t batch, row, col;
} gxi_ref_place;

/* One element of D, before rounding; with a chain, only its sum, or its normalised value. */
typedef struct gxi_ref_element {
    gxi_ref_place place;
    gxi_ref_number value, c;
    const double *a, *b;  /* k terms each; where complex, k real parts and then k imaginary ones */
    long double sum_size; /* the sum of |a||b|, where a complex size is |real| + |imaginary| */
    long double largest_scale; /* of its blocks; 1 if they have none */
    long double error; /* after a layernorm, how far a device's value may be from this one */
} gxi_ref_element;

/* Both functions are called from several threads. */
typedef struct gxi_ref_float_walk {
    bool (*wants)(void *closure, const gxi_ref_place *place); /* NULL wants every element */
    void (*visit)(void *closure, const gxi_ref_element *element);
    void *closure;
} gxi_ref_float_walk;

gx_status gxi_ref_walk_floats(const gxi_ref_gemm *gemm, const gxi_ref_float_walk *walk);

/* gx_gemm_reference and gx_gemm_verify, for these types. */
gx_status gxi_ref_compute_floats(const gxi_ref_gemm *gemm);
gx_status gxi_ref_verify_floats(const gxi_ref_gemm *gemm);

static inline int gxi_ref_parts(const gxi_ref_gemm *gemm) {
    return gemm->sum == GX_C64 || gemm->sum == GX_C128 ? 2 : 1;
}

static inline bool gxi_ref_sums_in_f64(const gxi_ref_gemm *gemm) {
    return gemm->sum == GX_F64 || gemm->sum == GX_C128;
}

#endif
