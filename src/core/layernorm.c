#include "core/layernorm.h"

#include "core/arithmetic.h"
#include "core/dtype.h"

#include <string.h>

/* Rows of whole sectors are the quickest to store. */
int64_t gxi_layernorm_pitch(const gxi_gemm_problem *problem) {
    return problem->n < 8 ? problem->n : gxi_round_up(problem->n, 8);
}

int64_t gxi_layernorm_bytes(const gxi_gemm_problem *problem) {

    return gxi_round_up(problem->batch * problem->m * gxi_layernorm_pitch(problem) *
                            gxi_dtype(problem->chain.dtype)->size,
                        GXI_WORKSPACE_ALIGNMENT);
}

const gxi_gemm_problem *gxi_before_layernorm(const gxi_gemm_problem *problem,
                                             gxi_gemm_problem *room) {
    if (!problem->chain.layernorm)
        return problem;
    *room = *problem;

    gxi_gemm_redirect(room, problem->chain.dtype, gxi_layernorm_pitch(problem));
    for (gxi_operand operand = GXI_OUT_SCALE; operand <= GXI_SHIFT; operand++)
        room->operand[operand] = (gxi_matrix){0};
    room->chain.count = problem->chain.layernorm;
    room->chain.layernorm = 0;
    return room;
}

gxi_gemm_problem gxi_after_layernorm(const gxi_gemm_problem *problem) {
    gxi_gemm_problem rest = *problem;
    for (gxi_operand operand = 0; operand < GXI_OPERAND_COUNT; operand++)
        if (operand != GXI_D && (operand < GXI_OUT_SCALE || operand > GXI_SHIFT))
            rest.operand[operand] = (gxi_matrix){0};
    rest.k = rest.a_zero = rest.b_zero = 0;
    rest.sum = problem->chain.dtype;
    rest.alpha = GXI_ONE;
    rest.chain.count -= problem->chain.layernorm;
    memcpy(rest.chain.links, problem->chain.links + problem->chain.layernorm,
           (size_t)rest.chain.count * sizeof(gxi_link));
    rest.chain.links[0].op = GXI_ALPHA_AND_C; /* which keeps epsilon as its constant */
    rest.chain.layernorm = 0;
    return rest;
}
