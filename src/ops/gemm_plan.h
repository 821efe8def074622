#ifndef GXI_OPS_GEMM_PLAN_H
#define GXI_OPS_GEMM_PLAN_H

#include "core/backend.h"

/* Plain data: kernels belong to the context, so dropping a plan unloads nothing. */
struct gx_plan {
    gx_context *context;
    bool empty; /* D has no elements, and nothing below is set */
    gxi_gemm_problem problem;
    gxi_gemm_schedule schedule;

    /* What a run must check of each operand that it touches. */
    int used_count;
    struct gxi_used_operand {
        gxi_operand operand; /* in the problem */
        gxi_operand given;   /* as the caller knows it */
        uintptr_t alignment_mask;
        gxi_extent extent;
    } used[GXI_OPERAND_COUNT]; /* D first */

    gx_tensor packed_view; /* of the packed B that was planned for; rank 0 if none */
};

/* With `any_alignment` false, the plan runs only on addresses aligned like those in `desc`. */
gx_status gxi_gemm_plan(gx_context *context, const gx_gemm_desc *desc, bool any_alignment,
                        gx_plan *plan);

/* The index of the context's algorithm of this name. */
gx_status gxi_find_algorithm(const gx_context *context, const char *name, int *index);

#endif
