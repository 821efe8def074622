/* From a descriptor to a plan: validate, normalise, choose. */
#include "ops/gemm_plan.h"

#include "core/dtype.h"
#include "core/status.h"
#include "ops/gemm_normalise.h"
#include "ops/gemm_validate.h"
#include "ops/packed.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const gx_algorithm_info *gx_gemm_algorithm(const gx_context *context, int index) {
    if (!context || index < 0 || index >= context->algorithm_count)
        return NULL;
    return &context->algorithms[index]->info;
}

gx_status gxi_find_algorithm(const gx_context *context, const char *name, int *index) {
    for (*index = 0; *index < context->algorithm_count; ++*index)
        if (strcmp(context->algorithms[*index]->info.name, name) == 0)
            return GX_OK;
    char names[800] = "";
    size_t used = 0;
    for (int i = 0; i < context->algorithm_count && used < sizeof names; i++)
        used += (size_t)snprintf(names + used, sizeof names - used, "%s%s", i ? ", " : "",
                                 context->algorithms[i]->info.name);
    return GXI_INVALID("algorithm: this device has none named \"%.100s\"; it has %s", name, names);
}

/* NULL, or why the algorithm cannot run the problem. */
static const char *schedule_with(const gx_context *context, int index,
                                 const gxi_gemm_problem *problem, gxi_gemm_schedule *schedule) {
    *schedule = (gxi_gemm_schedule){.algorithm = context->algorithms[index]};
    const char *refusal = schedule->algorithm->schedule(context, problem, schedule);
    if (!refusal && schedule->workspace_bytes > gxi_gemm_workspace_limit(problem))
        return "it would need more scratch than a plan may ask for";
    return refusal;
}

/* The cheapest of algorithms [first, end). */
static gx_status choose(const gx_context *context, int first, int end, gx_plan *plan) {
    const char *refusal = "";
    for (int index = first; index < end; index++) {
        gxi_gemm_schedule candidate;
        refusal = schedule_with(context, index, &plan->problem, &candidate);
        if (!refusal && (!plan->schedule.algorithm || candidate.seconds < plan->schedule.seconds))
            plan->schedule = candidate;
    }
    if (!plan->schedule.algorithm)
        return GXI_FAIL(GX_ERROR_UNSUPPORTED, "%s cannot run this problem: %s",
                        context->algorithms[end - 1]->info.name, refusal);
    return GX_OK;
}

static void list_used_operands(gx_plan *plan) {
    static const gxi_operand order[] = {GXI_D, GXI_A, GXI_B, GXI_C, GXI_A_ZERO, GXI_B_ZERO};
    const gxi_gemm_problem *problem = &plan->problem;
    for (int i = 0; i < GXI_OPERAND_COUNT; i++) {
        const gxi_operand operand =
            problem->transposed ? gxi_operand_transposed(order[i]) : order[i];
        const bool is_factor = operand == GXI_A || operand == GXI_B;
        if (!gxi_gemm_has(problem, operand) || (is_factor && problem->k == 0))
            continue;
        const bool is_packed = order[i] == GXI_B && plan->packed_view.rank != 0;
        plan->used[plan->used_count++] = (struct gxi_used_operand){
            .operand = operand,
            .given = order[i],
            .alignment_mask = (uintptr_t)gxi_dtype(problem->operand[operand].dtype)->alignment - 1,
            /* The library owns a packed B, so no D can overlap it. */
            .extent = is_packed ? (gxi_extent){0, 0} : gxi_gemm_extent(problem, operand),
        };
    }
}

/* All of planning but its slow part. */
static gx_status draft(gx_context *context, const gx_gemm_desc *desc, bool any_alignment,
                       gx_plan *plan) {
    *plan = (gx_plan){.context = context};
    gxi_gemm_problem *problem = &plan->problem;
    GXI_TRY(gxi_gemm_validate(desc, problem));
    if (desc->packed_b) {
        if (desc->packed_b->context != context)
            return GXI_INVALID("packed_b: it was packed by another context; pack it with this one");
        plan->packed_view = desc->packed_b->view;
    }
    int first = 0;
    if (desc->algorithm)
        GXI_TRY(gxi_find_algorithm(context, desc->algorithm, &first));
    plan->empty = problem->batch == 0 || problem->m == 0 || problem->n == 0;
    if (plan->empty)
        return GX_OK;
    for (gxi_operand operand = 0; operand < GXI_OPERAND_COUNT; operand++)
        problem->operand[operand].any_alignment =
            any_alignment && !(operand == GXI_B && desc->packed_b);
    gxi_gemm_normalise(problem);
    list_used_operands(plan);
    return choose(context, first, desc->algorithm ? first + 1 : context->algorithm_count, plan);
}

gx_status gxi_gemm_plan(gx_context *context, const gx_gemm_desc *desc, bool any_alignment,
                        gx_plan *plan) {
    GXI_TRY(draft(context, desc, any_alignment, plan));
    if (plan->empty || !plan->schedule.algorithm->prepare)
        return GX_OK;
    return plan->schedule.algorithm->prepare(context, &plan->problem, &plan->schedule);
}

gx_status gx_gemm_plan(gx_context *context, const gx_gemm_desc *desc, gx_plan **plan) {
    GXI_REQUIRE(plan);
    *plan = NULL;
    GXI_REQUIRE(context);
    GXI_REQUIRE(desc);
    gx_plan made;
    GXI_TRY(gxi_gemm_plan(context, desc, true, &made));
    *plan = malloc(sizeof made);
    if (!*plan)
        return GXI_FAIL(GX_ERROR_OUT_OF_MEMORY, "no host memory for a plan");
    **plan = made;
    return GX_OK;
}

void gx_plan_destroy(gx_plan *plan) {
    free(plan);
}

const char *gx_plan_algorithm(const gx_plan *plan) {
    return !plan || plan->empty ? "none" : plan->schedule.algorithm->info.name;
}

size_t gx_plan_workspace_size(const gx_plan *plan) {
    if (!plan || plan->schedule.workspace_bytes == 0)
        return 0;
    return plan->schedule.workspace_bytes + GXI_WORKSPACE_ALIGNMENT - 1;
}

gx_status gx_gemm_workspace_size(gx_context *context, const gx_gemm_desc *desc, size_t *bytes) {
    GXI_REQUIRE(context);
    GXI_REQUIRE(desc);
    GXI_REQUIRE(bytes);
    gx_plan plan;
    GXI_TRY(draft(context, desc, true, &plan));
    *bytes = gx_plan_workspace_size(&plan);
    return GX_OK;
}
