/* All that turns a sum into an element of D, as one list of links. Its order is the order of the
 * roundings, so every device follows it, whichever way round it takes the product. */
#ifndef GXI_CORE_CHAIN_H
#define GXI_CORE_CHAIN_H

#include "core/scalar.h"

/* Two scales, alpha and C, and the bias; two links for each step, and a third for a layernorm; two
 * to quantize or saturate. */
#define GXI_MAX_LINKS (4 + 2 * GX_MAX_STEPS + 1 + 2)

typedef enum gxi_link_op {
    GXI_ADD,
    GXI_MULTIPLY,
    GXI_AT_LEAST,
    GXI_AT_MOST,
    GXI_DIVIDE, /* only as exactly as a D of one byte needs */
    GXI_ROUND,  /* to D's i8 or u8, with this zero point; always the last */
    /* These have no input. */
    GXI_ALPHA_AND_C,
    GXI_GELU,
    GXI_GELU_TANH,
    GXI_SILU,
    GXI_LAYERNORM /* with its constant as epsilon */
} gxi_link_op;

typedef union gxi_constant {
    int64_t i64;
    float f32;
    double f64;
} gxi_constant;

static inline gxi_constant gxi_constant_of(gxi_scalar scalar, gx_dtype dtype) {
    return dtype == GX_F32   ? (gxi_constant){.f32 = (float)scalar.real}
           : dtype == GX_F64 ? (gxi_constant){.f64 = scalar.real}
                             : (gxi_constant){.i64 = scalar.integer};
}

typedef struct gxi_link {
    gxi_link_op op;
    int operand;           /* the gxi_operand that is its input; 0 for the constant */
    gxi_constant constant; /* of the chain's dtype */
} gxi_link;

/* A problem with only alpha and C has no links. */
typedef struct gxi_chain {
    gx_dtype dtype; /* in which it computes: i64, f32 or f64 */
    int count;
    int layernorm; /* which link that is; 0 if none is */
    gxi_link links[GXI_MAX_LINKS];
} gxi_chain;

#endif
