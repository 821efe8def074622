/* A descriptor's tensors, one at a time. */
#ifndef GXI_VALIDATE_GEMM_TENSORS_H
#define GXI_VALIDATE_GEMM_TENSORS_H

#include "core/gemm_problem.h"

/* The operands that are fields of one name in a descriptor and in its buffers. */
// clang-format off
#define GXI_EACH_FIELD(X)                                                                          \
    X(GXI_A, a) X(GXI_B, b) X(GXI_C, c) X(GXI_D, d) X(GXI_A_ZERO, a_zero_point)                    \
    X(GXI_B_ZERO, b_zero_point) X(GXI_ALPHA, alpha) X(GXI_BETA, beta) X(GXI_A_SCALE, a_scale)      \
    X(GXI_B_SCALE, b_scale) X(GXI_A_BLOCKS, a_scale) X(GXI_B_BLOCKS, b_scale) X(GXI_BIAS, bias)    \
    X(GXI_OUT_SCALE, out_scale) X(GXI_OUT_ZERO, out_zero_point)
// clang-format on

/* NULL if the descriptor has none. Its steps must have been counted right. */
static inline const gx_tensor *gxi_gemm_tensor(const gx_gemm_desc *desc, gxi_operand operand) {
#define PLACE(operand, field) [operand] = offsetof(gx_gemm_desc, field),
    static const uint16_t places[] = {GXI_EACH_FIELD(PLACE)};
#undef PLACE
    if (operand == GXI_GAMMA || operand == GXI_SHIFT) {
        const gx_step *last = desc->step_count > 0 ? &desc->steps[desc->step_count - 1] : NULL;
        return !last ? NULL : operand == GXI_GAMMA ? last->gamma : last->beta;
    }
    const int step = (int)operand - GXI_FIRST_STEP;
    if (step < 0)
        return *(const gx_tensor *const *)((const char *)desc + places[operand]);
    return step < desc->step_count ? desc->steps[step].operand : NULL;
}

static inline const void *gxi_gemm_buffer(const gx_gemm_buffers *buffers, gxi_operand operand) {
#define PLACE(operand, field) [operand] = offsetof(gx_gemm_buffers, field),
    static const uint16_t places[] = {GXI_EACH_FIELD(PLACE) PLACE(GXI_GAMMA, layernorm_gamma)
                                          PLACE(GXI_SHIFT, layernorm_beta)};
#undef PLACE
    return operand < GXI_FIRST_STEP
               ? *(const void *const *)((const char *)buffers + places[operand])
               : buffers->steps[operand - GXI_FIRST_STEP];
}

static inline bool gxi_gemm_names_blocks(const gx_gemm_desc *desc) {
    return desc->a_scale_block[0] | desc->a_scale_block[1] | desc->b_scale_block[0] |
           desc->b_scale_block[1];
}

static inline bool gxi_gemm_is_pointer_array(const gx_gemm_desc *desc, gxi_operand operand) {
    return operand <= GXI_D && desc->pointer_arrays & GX_POINTERS_A << operand;
}

/* Resolves A, B, C or D as a plain tensor, and checks its rank. */
gx_status gxi_gemm_resolve(gxi_operand operand, const gx_tensor *tensor, gx_tensor *view);

/* The same for a descriptor's own, in any form. The view's strides are those of a gxi_matrix. */
gx_status gxi_gemm_resolve_given(const gx_gemm_desc *desc, gxi_operand operand, gx_tensor *view);

/* A, and B or packed_b, which must agree in k. */
gx_status gxi_gemm_resolve_factors(const gx_gemm_desc *desc, gx_tensor *a, gx_tensor *b);

/* Makes sure that `step_count` steps can be read. */
gx_status gxi_gemm_check_steps(const gx_gemm_desc *desc);

#endif
