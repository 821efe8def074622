/* Running a plan: what only the addresses can tell is checked here. */
#include "ops/gemm_run.h"

#include "core/layernorm.h"
#include "core/overlap.h"
#include "core/packed.h"
#include "core/status.h"
#include "core/tensor.h"
#include "ops/plan_cache.h"
#include "tuning/log.h"
#include "validate/gemm_tensors.h"
#include "validate/gemm_validate.h"

#include <string.h>

static bool same_elements(const gx_tensor *first, const gx_tensor *second) {
    const size_t bytes = (size_t)first->rank * sizeof first->shape[0];
    return first->dtype == second->dtype && gxi_same_shape(first, second) &&
           memcmp(first->strides, second->strides, bytes) == 0;
}

__attribute__((noinline)) static gx_status check_packed(const gxi_gemm_plan *plan,
                                                        const gx_packed *packed) {
    if (!packed)
        return GXI_INVALID("packed_b is NULL, but the plan was made for a packed B");
    if (packed->context != plan->context || !same_elements(&packed->view, &plan->packed_view))
        return GXI_INVALID(
            "packed_b: this %s %s is not like the plan's %s %s, or was packed by "
            "another context",
            gx_dtype_name(packed->view.dtype), gxi_tensor_shape_text(&packed->view).text,
            gx_dtype_name(plan->packed_view.dtype), gxi_tensor_shape_text(&plan->packed_view).text);
    return GX_OK;
}

gx_tensor gxi_gemm_used_view(const gxi_gemm_plan *plan, const struct gxi_used_operand *used,
                             const gxi_gemm_args *args) {
    gxi_operand operand = used->operand;
    const gxi_gemm_problem *stored = gxi_plan_stored(plan, used->given, &operand);
    return gxi_gemm_operand_view(stored, operand, args->data[used->operand]);
}

/* For an input whose address range meets D's. */
__attribute__((noinline)) static gx_status check_disjoint(const gxi_gemm_plan *plan,
                                                          const struct gxi_used_operand *used,
                                                          const gxi_gemm_args *args) {
    const gx_tensor d = gxi_gemm_used_view(plan, &plan->used[0], args);
    const gx_tensor input = gxi_gemm_used_view(plan, used, args);
    if ((used->operand == GXI_C || used->operand >= GXI_BIAS) && input.data == d.data &&
        same_elements(&input, &d))
        return GX_OK;
    if (gxi_tensors_overlap(&d, &input))
        return GXI_INVALID(
            "D overlaps %s; D may be exactly C, the bias or a step's operand, but may "
            "share no other elements with an input",
            gxi_operand_name(used->given));
    return GX_OK;
}

/* The addresses are in `buffers`, or else in `desc`. */
static inline __attribute__((always_inline)) gx_status
bind_addresses(const gxi_gemm_plan *plan, const gx_gemm_buffers *buffers, const gx_gemm_desc *desc,
               gxi_gemm_args *args) {
    const gx_packed *packed = buffers ? buffers->packed_b : desc->packed_b;
    if (plan->packed_view.rank != 0)
        GXI_TRY(check_packed(plan, packed));
    const uintptr_t d = (uintptr_t)(buffers ? buffers->d : desc->d->data);
    const uintptr_t d_begin = d + (uintptr_t)plan->used[0].extent.begin;
    const uintptr_t d_end = d + (uintptr_t)plan->used[0].extent.end;
    for (int i = 0; i < plan->used_count; i++) {
        const struct gxi_used_operand *used = &plan->used[i];
        const void *given = used->given == GXI_B && plan->packed_view.rank != 0 ? packed->view.data
                            : buffers ? gxi_gemm_buffer(buffers, used->given)
                                      : gxi_gemm_tensor(desc, used->given)->data;
        const uintptr_t address = (uintptr_t)given;
        if (address == 0 || (address & used->alignment_mask) != 0)
            return gxi_check_address(gxi_operand_name(used->given), given,
                                     used->alignment_mask + 1);
        args->data[used->operand] = (void *)given;
        if (i > 0 && address + (uintptr_t)used->extent.begin < d_end &&
            address + (uintptr_t)used->extent.end > d_begin && used->extent.end != 0)
            GXI_TRY(check_disjoint(plan, used, args));
    }
    return GX_OK;
}

gx_status gxi_gemm_read_ahead(const gxi_gemm_plan *plan, const gxi_gemm_args *args,
                              gxi_gemm_problem *problem) {
    const gxi_backend *backend = plan->context->backend;
    *problem = plan->problem;
    if (!backend->read_ahead)
        return GX_OK;
    for (gxi_operand given = GXI_A; given <= GXI_B; given++) {
        if (plan->quads[given].bytes == 0)
            continue;
        gxi_gemm_problem source = plan->quads[given].source;
        source.transposed = given == GXI_A; /* so that a refusal names the right factor */
        void *data = args->data[problem->transposed ? gxi_operand_transposed(given) : given];
        GXI_TRY(backend->read_ahead(&source, &(gxi_gemm_args){.data[GXI_B] = data}));
    }
    return backend->read_ahead(problem, args);
}

static gx_status run_then_normalise(const gxi_gemm_plan *plan, const gxi_gemm_problem *problem,
                                    const gxi_gemm_args *args) {
    gxi_gemm_args first = *args;
    first.data[GXI_D] = args->workspace;
    first.workspace = plan->schedule.workspace_bytes == 0
                          ? NULL
                          : (char *)args->workspace + gxi_layernorm_bytes(problem);
    gxi_gemm_problem room;
    GXI_TRY(plan->schedule.run(plan->context, gxi_before_layernorm(problem, &room), &plan->schedule,
                               &first));
    room = gxi_after_layernorm(problem);
    return plan->context->backend->normalise(plan->context, &room, args);
}

__attribute__((noinline)) static gx_status run_in_steps(const gxi_gemm_plan *plan,
                                                        gxi_gemm_args args) {
    gx_context *context = plan->context;
    gxi_gemm_problem problem;
    GXI_TRY(gxi_gemm_read_ahead(plan, &args, &problem));
    for (gxi_operand given = GXI_A; given <= GXI_B; given++) {
        const gxi_quads_copy *copy = &plan->quads[given];
        if (copy->bytes == 0)
            continue;
        void **data = &args.data[problem.transposed ? gxi_operand_transposed(given) : given];
        GXI_TRY(context->backend->transpose_words(context, &copy->source, *data, args.workspace,
                                                  copy->pitch, args.stream));
        *data = args.workspace;
        args.workspace = (char *)args.workspace + copy->bytes;
    }
    if (gxi_plan_normalises_apart(plan))
        return run_then_normalise(plan, &problem, &args);
    if (plan->schedule.workspace_bytes == 0)
        args.workspace = NULL;
    return plan->schedule.run(context, &problem, &plan->schedule, &args);
}

static inline gx_status run(const gxi_gemm_plan *plan, const gxi_gemm_args *args) {
    return plan->is_plain ? plan->schedule.run(plan->context, &plan->problem, &plan->schedule, args)
                          : run_in_steps(plan, *args);
}

/* Clearing the places of a chain too would take as long as a tiny product. */
static inline void clear_args(const gxi_gemm_plan *plan, gx_stream stream, gxi_gemm_args *args) {
    memset((void *)args->data, 0, GXI_A_SCALE * sizeof *args->data);
    if (gxi_gemm_has_chain(&plan->problem))
        memset((void *)args->data, 0, sizeof args->data);
    args->workspace = args->group = NULL;
    args->stream = stream;
}

gx_status gx_gemm_run(const gx_plan *plan, const gx_gemm_buffers *buffers, void *workspace,
                      size_t workspace_bytes, gx_stream stream) {
    GXI_TRY(gxi_check_plan(plan, GXI_GEMM_PLAN));
    GXI_REQUIRE(buffers);
    const gxi_gemm_plan *gemm = (const gxi_gemm_plan *)plan;
    if (gemm->empty)
        return GX_OK;
    gxi_gemm_args args;
    clear_args(gemm, stream, &args);
    GXI_TRY(bind_addresses(gemm, buffers, NULL, &args));
    GXI_TRY(gxi_take_workspace(plan, workspace, workspace_bytes, &args.workspace));
    if (plan->log_line)
        gxi_log_run(gemm->context, plan);
    return run(gemm, &args);
}

gx_status gxi_gemm_bind(const gxi_gemm_plan *plan, const gx_gemm_desc *desc, gxi_gemm_args *args) {
    return bind_addresses(plan, NULL, desc, args);
}

gx_status gxi_gemm_run_once(const gxi_gemm_plan *plan, gxi_gemm_args *args) {
    gx_context *context = plan->context;
    const size_t bytes = gxi_plan_workspace_bytes(plan);
    if (bytes != 0)
        GXI_TRY(context->backend->borrow_scratch(context, bytes, args->stream, &args->workspace));
    const gx_status status = run(plan, args);
    if (bytes != 0)
        context->backend->return_scratch(context, args->workspace, args->stream);
    return status;
}

static inline gx_status plan_and_run(gx_context *context, gxi_plan_cache *cache,
                                     const gx_gemm_desc *desc, gx_stream stream) {
    const gxi_gemm_plan *plan;
    GXI_TRY(gxi_cached_gemm_plan(context, cache, desc, &plan));
    if (plan->empty)
        return GX_OK;
    gxi_gemm_args args;
    clear_args(plan, stream, &args);
    GXI_TRY(gxi_gemm_bind(plan, desc, &args));
    if (context->log)
        gxi_log_gemm(context, desc, &plan->head);
    return gxi_gemm_run_once(plan, &args);
}

gx_status gx_gemm(gx_context *context, const gx_gemm_desc *desc, gx_stream stream) {
    GXI_REQUIRE(context);
    GXI_REQUIRE(desc);
    gxi_plan_cache *cache;
    GXI_TRY(gxi_borrow_plan_cache(context, &cache));
    const gx_status status = plan_and_run(context, cache, desc, stream);
    gxi_return_plan_cache(context, cache);
    return status;
}
