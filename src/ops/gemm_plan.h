#ifndef GXI_OPS_GEMM_PLAN_H
#define GXI_OPS_GEMM_PLAN_H

#include "core/backend.h"
#include "core/layernorm.h"
#include "core/plan.h"
#include "ops/quads.h"

typedef struct gxi_gemm_plan {
    gx_plan head;
    gx_context *context;
    bool empty; /* D has no elements, and nothing below is set */
    gxi_gemm_problem problem;
    gxi_gemm_schedule schedule;

    bool is_plain; /* nothing comes between binding the addresses and the schedule's run */

    /* What a run must check of each operand that it touches. */
    int used_count;
    struct gxi_used_operand {
        gxi_operand operand; /* in the problem */
        gxi_operand given;   /* as the caller knows it */
        uintptr_t alignment_mask;
        gxi_extent extent;
    } used[GXI_OPERAND_COUNT]; /* D first */

    gx_tensor packed_view;   /* of the packed B that was planned for; rank 0 if none */
    gxi_quads_copy quads[2]; /* of A and B, as the caller knows them */
} gxi_gemm_plan;

/* The steps of gxi_gemm_make_plan. The last two are for a plan that is not empty; between them, its
 * schedule may be set in any other way. */
gx_status gxi_gemm_describe(gx_context *context, const gx_gemm_desc *desc, bool any_alignment,
                            gxi_gemm_plan *plan);
gx_status gxi_gemm_choose(const gx_context *context, const char *algorithm,
                          const gxi_gemm_problem *problem, gxi_gemm_schedule *schedule);
gx_status gxi_gemm_prepare(gxi_gemm_plan *plan);

/* With `any_alignment` false, the plan runs only on addresses aligned like those in `desc`. */
gx_status gxi_gemm_make_plan(gx_context *context, const gx_gemm_desc *desc, bool any_alignment,
                             gxi_gemm_plan *plan);

static inline bool gxi_plan_normalises_apart(const gxi_gemm_plan *plan) {
    return plan->problem.chain.layernorm && !plan->schedule.normalises;
}

/* Whether it may take passes besides its schedule's. */
static inline bool gxi_plan_has_passes(const gxi_gemm_plan *plan) {
    return plan->problem.scratch_taken != 0 || plan->problem.chain.layernorm;
}

/* The copies of quads come first, then a layernorm's values, then the schedule's own. */
static inline size_t gxi_plan_workspace_bytes(const gxi_gemm_plan *plan) {
    return (size_t)(plan->problem.scratch_taken +
                    (gxi_plan_normalises_apart(plan) ? gxi_layernorm_bytes(&plan->problem) : 0)) +
           plan->schedule.workspace_bytes;
}

/* The problem that describes an operand as it lies in the caller's memory. `operand` comes as its
 * place in the plan's problem, and leaves as its place in that one. */
static inline const gxi_gemm_problem *gxi_plan_stored(const gxi_gemm_plan *plan, gxi_operand given,
                                                      gxi_operand *operand) {
    if (given > GXI_B || plan->quads[given].bytes == 0)
        return &plan->problem;
    *operand = GXI_B;
    return &plan->quads[given].source;
}

/* The index of the context's algorithm of this name. */
gx_status gxi_find_algorithm(const gx_context *context, const char *name, int *index);

#endif
