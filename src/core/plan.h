/* What the plans of all operations share. Each is plain data: kernels belong to the context, so
 * dropping a plan unloads nothing. */
#ifndef GXI_CORE_PLAN_H
#define GXI_CORE_PLAN_H

#include "core/backend.h"
#include "core/status.h"

typedef enum gxi_plan_kind { GXI_GEMM_PLAN, GXI_POOL_PLAN } gxi_plan_kind;

/* The first member of an operation's own plan. */
struct gx_plan {
    gxi_plan_kind kind;
    const gx_algorithm_info *algorithm; /* NULL if there is nothing to write */
    size_t workspace_bytes;
    char *log_line;         /* only under GEMMEX_LOG, and only in a plan that the caller has */
    gx_allocator allocator; /* of a plan that the caller has */
};

/* Gives the caller a copy of the plan that `head` begins, which takes over its line. */
gx_status gxi_keep_plan(const gx_context *context, const gx_plan *head, size_t bytes,
                        gx_plan **kept);

/* Each row of an algorithm table begins with its info. */
gx_status gxi_find_row(const gx_algorithm_info *const *rows, int count, const char *name,
                       int *index);

static inline gx_status gxi_check_plan(const gx_plan *plan, gxi_plan_kind kind) {
    if (!plan)
        return GXI_INVALID("plan is NULL");
    if (plan->kind != kind)
        return GXI_INVALID("plan: it was made by %s, for another operation",
                           kind == GXI_GEMM_PLAN ? "gx_pool_plan" : "gx_gemm_plan");
    return GX_OK;
}

static inline size_t gxi_with_room_to_align(size_t bytes) {
    return bytes == 0 ? 0 : bytes + GXI_WORKSPACE_ALIGNMENT - 1;
}

/* Leaves `aligned` alone if the plan needs no workspace. */
static inline gx_status gxi_take_workspace(const gx_plan *plan, void *given, size_t bytes,
                                           void **aligned) {
    const size_t needed = gxi_with_room_to_align(plan->workspace_bytes);
    if (needed == 0)
        return GX_OK;
    if (!given || bytes < needed)
        return GXI_INVALID("workspace: %zu bytes is less than the %zu that this plan needs",
                           given ? bytes : 0, needed);
    *aligned = (char *)given + -(uintptr_t)given % GXI_WORKSPACE_ALIGNMENT;
    return GX_OK;
}

#endif
