/* Running a plan: what only the addresses can tell is checked here. */
#include "core/overlap.h"
#include "core/status.h"
#include "core/tensor.h"
#include "ops/gemm_plan.h"
#include "ops/gemm_validate.h"
#include "ops/packed.h"
#include "ops/plan_cache.h"

#include <string.h>

static bool same_elements(const gx_tensor *first, const gx_tensor *second) {
    const size_t bytes = (size_t)first->rank * sizeof first->shape[0];
    return first->dtype == second->dtype && first->rank == second->rank &&
           memcmp(first->shape, second->shape, bytes) == 0 &&
           memcmp(first->strides, second->strides, bytes) == 0;
}

__attribute__((noinline)) static gx_status check_packed(const gx_plan *plan,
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

__attribute__((cold, noinline)) static gx_status refuse_address(const struct gxi_used_operand *used,
                                                                const void *data) {
    const char *name = gxi_operand_name(used->given);
    if (!data)
        return GXI_INVALID("%s: data is NULL", name);
    return GXI_INVALID("%s: address %p is not a multiple of %zu, the alignment of its elements",
                       name, data, (size_t)used->alignment_mask + 1);
}

/* For an input whose address range meets D's. */
__attribute__((noinline)) static gx_status check_disjoint(const gx_plan *plan,
                                                          const struct gxi_used_operand *used,
                                                          const gxi_gemm_args *args) {
    const gx_tensor d = gxi_gemm_operand_view(&plan->problem, GXI_D, args->data[GXI_D]);
    const gx_tensor input =
        gxi_gemm_operand_view(&plan->problem, used->operand, args->data[used->operand]);
    if (used->operand == GXI_C && input.data == d.data && same_elements(&input, &d))
        return GX_OK;
    if (gxi_tensors_overlap(&d, &input))
        return GXI_INVALID("D overlaps %s; D may be exactly C, but may share no other elements "
                           "with an input",
                           gxi_operand_name(used->given));
    return GX_OK;
}

static inline gx_status bind_addresses(const gx_plan *plan, const gx_gemm_buffers *buffers,
                                       gxi_gemm_args *args) {
    const void *given[GXI_OPERAND_COUNT] = {
        buffers->a,
        buffers->b,
        buffers->c,
        buffers->d,
        buffers->a_zero_point,
        buffers->b_zero_point,
    };
    if (plan->packed_view.rank != 0) {
        GXI_TRY(check_packed(plan, buffers->packed_b));
        given[GXI_B] = buffers->packed_b->view.data;
    }
    const uintptr_t d_begin = (uintptr_t)buffers->d + (uintptr_t)plan->used[0].extent.begin;
    const uintptr_t d_end = (uintptr_t)buffers->d + (uintptr_t)plan->used[0].extent.end;
    for (int i = 0; i < plan->used_count; i++) {
        const struct gxi_used_operand *used = &plan->used[i];
        const uintptr_t address = (uintptr_t)given[used->given];
        if (address == 0 || (address & used->alignment_mask) != 0)
            return refuse_address(used, given[used->given]);
        args->data[used->operand] = (void *)given[used->given];
        if (i > 0 && address + (uintptr_t)used->extent.begin < d_end &&
            address + (uintptr_t)used->extent.end > d_begin && used->extent.end != 0)
            GXI_TRY(check_disjoint(plan, used, args));
    }
    return GX_OK;
}

gx_status gx_gemm_run(const gx_plan *plan, const gx_gemm_buffers *buffers, void *workspace,
                      size_t workspace_bytes, gx_stream stream) {
    GXI_REQUIRE(plan);
    GXI_REQUIRE(buffers);
    if (plan->empty)
        return GX_OK;
    gxi_gemm_args args = {.stream = stream};
    GXI_TRY(bind_addresses(plan, buffers, &args));
    if (plan->schedule.workspace_bytes != 0) {
        if (!workspace || workspace_bytes < gx_plan_workspace_size(plan))
            return GXI_INVALID("workspace: %zu bytes is less than the %zu that this plan needs",
                               workspace ? workspace_bytes : 0, gx_plan_workspace_size(plan));
        args.workspace = (char *)workspace + -(uintptr_t)workspace % GXI_WORKSPACE_ALIGNMENT;
    }
    return plan->schedule.run(plan->context, &plan->problem, &plan->schedule, &args);
}

static void *data_of(const gx_tensor *tensor) {
    return tensor ? tensor->data : NULL;
}

gx_status gx_gemm(gx_context *context, const gx_gemm_desc *desc, gx_stream stream) {
    GXI_REQUIRE(context);
    GXI_REQUIRE(desc);
    const gx_plan *plan;
    GXI_TRY(gxi_cached_gemm_plan(context, desc, &plan));
    if (plan->empty)
        return GX_OK;
    const gx_gemm_buffers buffers = {
        .a = data_of(desc->a),
        .b = data_of(desc->b),
        .c = data_of(desc->c),
        .d = data_of(desc->d),
        .a_zero_point = data_of(desc->a_zero_point),
        .b_zero_point = data_of(desc->b_zero_point),
        .packed_b = desc->packed_b,
    };
    gxi_gemm_args args = {.stream = stream};
    GXI_TRY(bind_addresses(plan, &buffers, &args));
    const size_t scratch_bytes = plan->schedule.workspace_bytes;
    if (scratch_bytes != 0)
        GXI_TRY(context->backend->borrow_scratch(context, scratch_bytes, stream, &args.workspace));
    const gx_status status = plan->schedule.run(context, &plan->problem, &plan->schedule, &args);
    if (scratch_bytes != 0)
        context->backend->return_scratch(context, args.workspace, stream);
    return status;
}
