/* A factor in the int8x4 layout is copied to the workspace with k contiguous, and the back end
 * multiplies the copy. */
#ifndef GXI_OPS_QUADS_H
#define GXI_OPS_QUADS_H

#include "core/gemm_problem.h"

typedef struct gxi_quads_copy {
    int64_t bytes; /* 0 if there is no copy */
    int64_t pitch;
    gxi_gemm_problem source; /* for the back end's transpose_words */
} gxi_quads_copy;

/* For a validated problem that reads this factor. Puts the copy in its place. */
void gxi_replace_quads(gxi_gemm_problem *problem, gxi_operand factor, gxi_quads_copy *copy);

#endif
