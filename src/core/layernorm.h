/* A layernorm needs whole rows. Unless a schedule has them, it cuts a problem in two: the product
 * writes its values to the workspace, and the back end's `normalise` takes them from there to D. */
#ifndef GXI_CORE_LAYERNORM_H
#define GXI_CORE_LAYERNORM_H

#include "core/gemm_problem.h"

/* The values are of the chain's dtype, in dense matrices whose rows are this many apart. */
int64_t gxi_layernorm_pitch(const gxi_gemm_problem *problem);
int64_t gxi_layernorm_bytes(const gxi_gemm_problem *problem);

/* The problem itself if it has no layernorm; else its product, made in `room`. */
const gxi_gemm_problem *gxi_before_layernorm(const gxi_gemm_problem *problem,
                                             gxi_gemm_problem *room);

/* A problem with no factors and no C, whose sums are the normalised values. */
gxi_gemm_problem gxi_after_layernorm(const gxi_gemm_problem *problem);

#endif
