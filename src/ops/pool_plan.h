#ifndef GXI_OPS_POOL_PLAN_H
#define GXI_OPS_POOL_PLAN_H

#include "core/plan.h"
#include "validate/pool_validate.h"

#define GXI_MAX_POOL_PASSES 8

/* How one row of the table would run a problem: in one pass, or in several on a share of the planes
 * at a time. */
typedef struct gxi_pool_route {
    const gxi_pool_algorithm *algorithm;
    double seconds;
    size_t workspace_bytes;
    size_t values_bytes, between_bytes; /* of what waits between two passes; with its indices */
    int pass_count;
    struct gxi_pool_step {
        gxi_pool_problem problem;
        gxi_pool_schedule schedule;
    } passes[GXI_MAX_POOL_PASSES];
} gxi_pool_route;

typedef struct gxi_pool_plan {
    gx_plan head;
    gx_context *context;
    gxi_pool_call call;
    /* For the alignment that was given, and for any. */
    gxi_pool_route tuned, anywhere;
} gxi_pool_plan;

/* The row's index within its pass; -1 for a NULL name. */
gx_status gxi_find_pool_algorithm(const gx_context *context, gx_pool_pass pass, const char *name,
                                  int *index);

/* With `any_alignment` false, the plan has only its tuned route. */
gx_status gxi_pool_make_plan(gx_context *context, gx_pool_pass pass, const gx_pool_desc *desc,
                             bool any_alignment, gxi_pool_plan *plan);

static inline gx_call gxi_call_of_pool(gx_pool_pass pass, const gx_pool_desc *desc) {
    return (gx_call){.kind = (gx_call_kind)(GX_CALL_MAX_POOL + pass), .pool = *desc};
}

static inline bool gxi_pool_is_aligned(const gx_pool_buffers *buffers) {
    return ((uintptr_t)buffers->x | (uintptr_t)buffers->y | (uintptr_t)buffers->indices) %
               GXI_POOL_ALIGNMENT ==
           0;
}

/* For a route whose `algorithm` is set: as that row's `schedule`. */
const char *gxi_pool_route_in_passes(const gx_context *context, const gxi_pool_problem *problem,
                                     gxi_pool_route *route);
gx_status gxi_pool_run_in_passes(const gx_context *context, const gxi_pool_problem *problem,
                                 const gxi_pool_route *route, const gxi_pool_args *args);

#endif
