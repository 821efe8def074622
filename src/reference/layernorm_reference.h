#ifndef GXI_REFERENCE_LAYERNORM_REFERENCE_H
#define GXI_REFERENCE_LAYERNORM_REFERENCE_H

#include "reference/float_reference.h"

/* As gxi_ref_walk_floats, with each element's normalised value and its error. If the walk has a
 * `wants`, a large product gives only some of its rows, each whole. */
gx_status gxi_ref_walk_normalised(const gxi_ref_gemm *gemm, const gxi_ref_float_walk *walk);

#endif
