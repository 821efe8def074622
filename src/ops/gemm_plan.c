/* From a descriptor to a plan: validate, normalise, choose. */
#include "ops/gemm_plan.h"

#include "core/dtype.h"

#include "core/packed.h"
#include "core/status.h"
#include "ops/gemm_normalise.h"
#include "tuning/log.h"
#include "tuning/table.h"
#include "validate/gemm_validate.h"

const gx_algorithm_info *gx_gemm_algorithm(const gx_context *context, int index) {
    if (!context || index < 0 || index >= context->algorithm_count)
        return NULL;
    return &context->algorithms[index]->info;
}

gx_status gxi_find_algorithm(const gx_context *context, const char *name, int *index) {
    return gxi_find_row((const gx_algorithm_info *const *)context->algorithms,
                        context->algorithm_count, name, index);
}

/* Replaces `best` if the algorithm does better. Returns NULL, or why it cannot run the problem. */
static const char *consider(const gx_context *context, int index, const gxi_gemm_problem *problem,
                            double later_seconds, gxi_gemm_schedule *best) {
    gxi_gemm_schedule candidate = {.algorithm = context->algorithms[index],
                                   .to_beat =
                                       best->algorithm && !best->discouraged ? best->seconds : 0};
    const char *refusal = candidate.algorithm->schedule(context, problem, &candidate);
    if (refusal)
        return refusal;
    if (candidate.workspace_bytes > gxi_gemm_workspace_limit(problem))
        return "it would need more scratch than a plan may ask for";
    candidate.seconds += later_seconds;
    candidate.normalises = problem->chain.layernorm != 0;
    if (!best->algorithm || gxi_is_better(&candidate, best))
        *best = candidate;
    return NULL;
}

gx_status gxi_gemm_choose(const gx_context *context, const char *algorithm,
                          const gxi_gemm_problem *problem, gxi_gemm_schedule *schedule) {
    gxi_gemm_problem room;
    const gxi_gemm_problem *product = gxi_before_layernorm(problem, &room);
    const bool may_fuse = problem->chain.layernorm && context->backend->normalise_seconds;
    const double pass_seconds =
        may_fuse ? context->backend->normalise_seconds(context, problem) : 0;
    int first = 0;
    if (algorithm)
        GXI_TRY(gxi_find_algorithm(context, algorithm, &first));
    const int end = algorithm ? first + 1 : context->algorithm_count;
    const char *refusal = "";
    schedule->algorithm = NULL;
    for (int index = first; index < end; index++) {
        refusal = consider(context, index, product, pass_seconds, schedule);
        if (may_fuse)
            (void)consider(context, index, problem, 0, schedule);
    }
    if (schedule->algorithm)
        return GX_OK;
    if (!algorithm && problem->batch_invariant)
        return GXI_FAIL(GX_ERROR_UNSUPPORTED,
                        "batch_invariant: this problem is too large for the kernels that keep the "
                        "order of its sums; cut it into several calls");
    return GXI_FAIL(GX_ERROR_UNSUPPORTED, "%s cannot run this problem: %s",
                    context->algorithms[end - 1]->info.name, refusal);
}

static void add_used_operand(gxi_gemm_plan *plan, gxi_operand given) {
    const gxi_gemm_problem *problem = &plan->problem;
    const gxi_operand operand = problem->transposed ? gxi_operand_transposed(given) : given;
    if (!gxi_gemm_has(problem, operand) || (given <= GXI_B && problem->k == 0))
        return;
    gxi_operand stored_as = operand;
    const gxi_gemm_problem *stored = gxi_plan_stored(plan, given, &stored_as);
    const gxi_matrix *matrix = &stored->operand[stored_as];
    /* The library owns a packed B, so no D can overlap it. Where pointers lead is not known. */
    const bool is_checked = !matrix->pointers && !problem->operand[GXI_D].pointers &&
                            !(given == GXI_B && plan->packed_view.rank != 0);
    plan->used[plan->used_count++] = (struct gxi_used_operand){
        .operand = operand,
        .given = given,
        .alignment_mask =
            (matrix->pointers ? sizeof(void *) : (size_t)gxi_dtype(matrix->dtype)->alignment) - 1,
        .extent = is_checked ? gxi_gemm_extent(stored, stored_as) : (gxi_extent){0, 0},
    };
}

gx_status gxi_gemm_describe(gx_context *context, const gx_gemm_desc *desc, bool any_alignment,
                            gxi_gemm_plan *plan) {
    *plan = (gxi_gemm_plan){.head.kind = GXI_GEMM_PLAN, .context = context};
    gxi_gemm_problem *problem = &plan->problem;
    GXI_TRY(gxi_gemm_validate(desc, problem));
    if (desc->packed_b) {
        if (desc->packed_b->context != context)
            return GXI_INVALID("packed_b: it was packed by another context; pack it with this one");
        plan->packed_view = desc->packed_b->view;
    }
    int index;
    if (desc->algorithm)
        GXI_TRY(gxi_find_algorithm(context, desc->algorithm, &index));
    plan->empty = problem->batch == 0 || problem->m == 0 || problem->n == 0;
    if (plan->empty)
        return GX_OK;

    for (gxi_operand operand = 0; operand < gxi_gemm_operand_end(problem); operand++) {
        gxi_matrix *matrix = &problem->operand[operand];
        matrix->any_alignment =
            (any_alignment || matrix->pointers) && !(operand == GXI_B && desc->packed_b);
        if (matrix->quads && problem->k != 0 && !gxi_scalar_is(problem->alpha, 0))
            gxi_replace_quads(problem, operand, &plan->quads[operand]);
    }
    gxi_gemm_normalise(problem);

    add_used_operand(plan, GXI_D);
    for (gxi_operand given = 0; given < gxi_gemm_operand_end(problem); given++)
        if (given != GXI_D)
            add_used_operand(plan, given);
    plan->is_plain = !gxi_plan_has_passes(plan) &&
                     !(context->backend->read_ahead &&
                       (gxi_gemm_has_pointers(problem) || gxi_gemm_has_device_scalars(problem)));
    return GX_OK;
}

gx_status gxi_gemm_prepare(gxi_gemm_plan *plan) {
    gx_context *context = plan->context;
    for (const gxi_quads_copy *copy = plan->quads; copy < plan->quads + 2; copy++)
        if (copy->bytes != 0)
            GXI_TRY(context->backend->transpose_words(context, &copy->source, NULL, NULL,
                                                      copy->pitch, NULL));
    const gxi_gemm_problem *product = &plan->problem;
    gxi_gemm_problem room;
    if (gxi_plan_normalises_apart(plan)) {
        room = gxi_after_layernorm(product);
        GXI_TRY(context->backend->normalise(context, &room, NULL));
        product = gxi_before_layernorm(product, &room);
    }
    const gxi_gemm_algorithm *algorithm = plan->schedule.algorithm;
    plan->head.algorithm = &algorithm->info;
    plan->head.workspace_bytes = gxi_plan_workspace_bytes(plan);
    return algorithm->prepare ? algorithm->prepare(context, product, &plan->schedule) : GX_OK;
}

/* All of planning but its slow part. */
static gx_status draft(gx_context *context, const gx_gemm_desc *desc, bool any_alignment,
                       gxi_gemm_plan *plan) {
    GXI_TRY(gxi_gemm_describe(context, desc, any_alignment, plan));
    if (plan->empty)
        return GX_OK;
    const char *tuned = context->tuning && !desc->algorithm
                            ? gxi_tuned_algorithm(context, &(gx_call){.gemm = *desc})
                            : NULL;
    if (tuned && gxi_gemm_choose(context, tuned, &plan->problem, &plan->schedule) == GX_OK)
        return GX_OK;
    return gxi_gemm_choose(context, desc->algorithm, &plan->problem, &plan->schedule);
}

gx_status gxi_gemm_make_plan(gx_context *context, const gx_gemm_desc *desc, bool any_alignment,
                             gxi_gemm_plan *plan) {
    GXI_TRY(draft(context, desc, any_alignment, plan));
    return plan->empty ? GX_OK : gxi_gemm_prepare(plan);
}

gx_status gx_gemm_plan(gx_context *context, const gx_gemm_desc *desc, gx_plan **plan) {
    GXI_REQUIRE(plan);
    *plan = NULL;
    GXI_REQUIRE(context);
    GXI_REQUIRE(desc);
    gxi_gemm_plan made;
    GXI_TRY(gxi_gemm_make_plan(context, desc, true, &made));
    GXI_TRY(gxi_keep_log_line(context, (gx_call){.gemm = *desc}, &made.head));
    return gxi_keep_plan(context, &made.head, sizeof made, plan);
}

gx_status gx_gemm_workspace_size(gx_context *context, const gx_gemm_desc *desc, size_t *bytes) {
    GXI_REQUIRE(context);
    GXI_REQUIRE(desc);
    GXI_REQUIRE(bytes);
    gxi_gemm_plan plan;
    GXI_TRY(draft(context, desc, true, &plan));
    *bytes = gxi_with_room_to_align(gxi_plan_workspace_bytes(&plan));
    return GX_OK;
}

gx_status gx_gemm_algorithms_for(gx_context *context, const gx_gemm_desc *desc, const char **names,
                                 int *count) {
    if (!context || !desc || !names || !count)
        return GXI_INVALID("gx_gemm_algorithms_for: an argument is NULL");
    gxi_gemm_plan plan;
    GXI_TRY(gxi_gemm_describe(context, desc, true, &plan));
    *count = 0;
    for (int i = 0; i < context->algorithm_count; i++) {
        const char *name = context->algorithms[i]->info.name;
        if (plan.empty || gxi_gemm_choose(context, name, &plan.problem, &plan.schedule) == GX_OK)
            names[(*count)++] = name;
    }
    return GX_OK;
}
