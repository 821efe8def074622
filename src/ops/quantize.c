/* From a checked call to problems whose scales simply broadcast. A dimension with blocks becomes
 * two axes, and a short last block is a problem of its own. */
#include "core/arithmetic.h"
#include "core/backend.h"
#include "core/status.h"
#include "tuning/log.h"
#include "validate/quantize_validate.h"

static bool has_scale_axis(const gxi_quantize_call *call, int dim) {
    return call->view[GXI_SCALE].strides[dim] != 0 || call->view[GXI_ZERO].strides[dim] != 0;
}

/* A bit for each dimension whose last block is short and has a scale of its own. */
static unsigned ragged_dimensions(const gxi_quantize_call *call) {
    const gx_tensor *x = &call->view[GXI_X];
    unsigned ragged = 0;
    for (int dim = 0; dim < x->rank; dim++)
        if (has_scale_axis(call, dim) && x->shape[dim] % call->block[dim] != 0)
            ragged |= 1U << dim;
    return ragged;
}

static void add_axis(gxi_quantize_problem *problem, gxi_axis axis) {
    if (axis.length == 0)
        problem->line.length = 0;
    else if (axis.length > 1)
        problem->axes[problem->rank++] = axis;
}

static void add_dimension(gxi_quantize_problem *problem, const gxi_quantize_call *call, int dim,
                          bool last_block) {
    const int64_t length = call->view[GXI_X].shape[dim];
    const bool is_cut = has_scale_axis(call, dim);
    const int64_t block = is_cut ? call->block[dim] : length;
    gxi_axis blocks = {.length = is_cut ? length / block : 1};
    gxi_axis within = {.length = last_block ? length % block : block};
    for (gxi_quantize_operand operand = 0; operand < GXI_QUANTIZE_OPERANDS; operand++) {
        const gx_tensor *view = &call->view[operand];
        const int64_t stride = view->strides[dim] * (int64_t)gx_dtype_size(view->dtype);
        within.stride[operand] = operand <= GXI_Q ? stride : 0;
        blocks.stride[operand] = operand <= GXI_Q ? stride * block : stride;
        if (last_block && problem->data[operand])
            problem->data[operand] += blocks.length * blocks.stride[operand];
    }
    add_axis(problem, within);
    if (!last_block)
        add_axis(problem, blocks);
}

static bool continues(const gxi_axis *inner, const gxi_axis *outer) {
    for (int operand = 0; operand < GXI_QUANTIZE_OPERANDS; operand++)
        if (outer->stride[operand] != inner->stride[operand] * inner->length)
            return false;
    return true;
}

static gxi_axis take_axis(gxi_quantize_problem *problem, int index) {
    const gxi_axis taken = problem->axes[index];
    problem->axes[index] = problem->axes[--problem->rank];
    return taken;
}

static bool merge_two_axes(gxi_quantize_problem *problem) {
    for (int inner = 0; inner < problem->rank; inner++) {
        for (int outer = 0; outer < problem->rank; outer++) {
            if (inner != outer && continues(&problem->axes[inner], &problem->axes[outer])) {
                problem->axes[inner].length *= problem->axes[outer].length;
                take_axis(problem, outer);
                return true;
            }
        }
    }
    return false;
}

static void choose_line(gxi_quantize_problem *problem) {
    const gxi_quantize_operand output = problem->op == GX_DEQUANTIZE ? GXI_X : GXI_Q;
    int closest = 0;
    for (int i = 1; i < problem->rank; i++)
        if (gxi_abs(problem->axes[i].stride[output]) <
            gxi_abs(problem->axes[closest].stride[output]))
            closest = i;
    if (problem->rank > 0 && problem->line.length != 0)
        problem->line = take_axis(problem, closest);
}

/* `last_blocks` has a bit for each dimension of which this part takes the short block. */
static gxi_quantize_problem part_of(gx_quantize_op op, const gxi_quantize_call *call,
                                    unsigned last_blocks) {
    gxi_quantize_problem problem = {.op = op,
                                    .wide = call->view[GXI_X].dtype,
                                    .narrow = call->view[GXI_Q].dtype,
                                    .scale = call->scale,
                                    .zero = call->zero,
                                    .line.length = 1};
    for (int operand = 0; operand < GXI_QUANTIZE_OPERANDS; operand++)
        problem.data[operand] = call->view[operand].data;
    for (int dim = 0; dim < call->view[GXI_X].rank; dim++)
        add_dimension(&problem, call, dim, last_blocks >> dim & 1);
    while (merge_two_axes(&problem))
        ;
    choose_line(&problem);
    return problem;
}

static gx_status run(gx_context *context, gx_quantize_op op, const gx_quantize_desc *desc,
                     gx_stream stream) {
    if (!context || !desc)
        return GXI_INVALID("%s is NULL", context ? "desc" : "context");
    gxi_quantize_call call;
    GXI_TRY(gxi_quantize_validate(op, desc, &call));
    if (call.writes_nothing)
        return GX_OK;
    if (context->log)
        gxi_log_call(context,
                     (gx_call){.kind = (gx_call_kind)(GX_CALL_QUANTIZE + op), .quantize = *desc},
                     NULL);
    const unsigned ragged = ragged_dimensions(&call);
    unsigned last_blocks = 0;
    do {
        const gxi_quantize_problem problem = part_of(op, &call, last_blocks);
        GXI_TRY(context->backend->quantize(context, &problem, stream));
        last_blocks = (last_blocks - ragged) & ragged; /* the next subset */
    } while (last_blocks != 0);
    return GX_OK;
}

gx_status gx_quantize(gx_context *context, const gx_quantize_desc *desc, gx_stream stream) {
    return run(context, GX_QUANTIZE, desc, stream);
}

gx_status gx_dequantize(gx_context *context, const gx_quantize_desc *desc, gx_stream stream) {
    return run(context, GX_DEQUANTIZE, desc, stream);
}

gx_status gx_quantize_dynamic(gx_context *context, const gx_quantize_desc *desc, gx_stream stream) {
    return run(context, GX_QUANTIZE_DYNAMIC, desc, stream);
}
