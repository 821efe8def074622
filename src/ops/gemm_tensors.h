/* A descriptor's tensors, one at a time. */
#ifndef GXI_OPS_GEMM_TENSORS_H
#define GXI_OPS_GEMM_TENSORS_H

#include "core/gemm_problem.h"

/* NULL if the descriptor has none. */
static inline const gx_tensor *gxi_gemm_tensor(const gx_gemm_desc *desc, gxi_operand operand) {
    const gx_tensor *const tensors[GXI_OPERAND_COUNT] = {
        desc->a,     desc->b,   desc->c, desc->d, desc->a_zero_point, desc->b_zero_point,
        desc->alpha, desc->beta};
    return tensors[operand];
}

static inline bool gxi_gemm_is_pointer_array(const gx_gemm_desc *desc, gxi_operand operand) {
    return operand <= GXI_D && desc->pointer_arrays & GX_POINTERS_A << operand;
}

/* Resolves A, B, C or D as a plain tensor, and checks its rank. */
gx_status gxi_gemm_resolve(gxi_operand operand, const gx_tensor *tensor, gx_tensor *view);

/* The same for a descriptor's own, in any form. The view's strides are those of a gxi_matrix. */
gx_status gxi_gemm_resolve_given(const gx_gemm_desc *desc, gxi_operand operand, gx_tensor *view);

#endif
