#include "validate/quantize_validate.h"

#include "core/arithmetic.h"
#include "core/dtype.h"
#include "core/overlap.h"
#include "core/scalar.h"
#include "core/status.h"
#include "core/tensor.h"

#include <inttypes.h>

static gx_status resolve(gxi_quantize_operand operand, const gx_tensor *tensor,
                         gxi_dtype_set dtypes, gx_tensor *view) {
    const char *name = gxi_quantize_operand_name(operand);
    if (!tensor)
        return GXI_INVALID("%s is missing: quantization needs x, q and scale", name);
    GXI_TRY(gxi_tensor_resolve(name, tensor, view));
    if (view->rank == 0)
        return GXI_INVALID(
            "%s: rank 0 is a scalar in host memory, but this must be a tensor on the "
            "device; give it a rank of 1 or more",
            name);
    if (!(dtypes & GXI_ONLY(view->dtype)))
        return GXI_INVALID("%s: dtype %s is not supported; it may be %s", name,
                           gx_dtype_name(view->dtype), gxi_dtype_set_text(dtypes).text);
    return GX_OK;
}

static gx_status take_blocks(const gx_quantize_desc *desc, gxi_quantize_call *call) {
    const gx_tensor *x = &call->view[GXI_X];
    for (int dim = 0; dim < GX_MAX_RANK; dim++) {
        const int64_t block = desc->block[dim];
        if (block < 0 || (block > 0 && dim >= x->rank))
            return GXI_INVALID("block[%d]: %" PRId64 " is negative, or x has no such dimension",
                               dim, block);
        call->block[dim] = dim < x->rank ? gxi_max(gxi_min(block, x->shape[dim]), 1) : 1;
    }
    return GX_OK;
}

/* A scale or a zero point that is a tensor. */
static gx_status take_broadcast(gxi_quantize_operand operand, const gx_tensor *tensor,
                                gx_dtype dtype, gxi_quantize_call *call) {
    gx_tensor given, blocks = call->view[GXI_X];
    GXI_TRY(resolve(operand, tensor, GXI_ONLY(dtype), &given));
    bool has_blocks = false;
    for (int dim = 0; dim < blocks.rank; dim++) {
        blocks.shape[dim] = gxi_ceil_div(blocks.shape[dim], call->block[dim]);
        has_blocks |= call->block[dim] > 1;
    }
    gx_tensor *view = &call->view[operand];
    *view =
        (gx_tensor){.data = given.data, .dtype = dtype, .layout = GX_STRIDED, .rank = blocks.rank};
    bool fits = given.rank <= blocks.rank;
    for (int dim = 0; dim < blocks.rank; dim++) {
        const int own = dim + given.rank - blocks.rank;
        view->shape[dim] = own < 0 ? 1 : given.shape[own];
        view->strides[dim] = view->shape[dim] == 1 ? 0 : given.strides[own];
        fits &= view->shape[dim] == 1 || view->shape[dim] == blocks.shape[dim];
    }
    if (!fits)
        return GXI_INVALID("%s: shape %s does not broadcast to %s, %s",
                           gxi_quantize_operand_name(operand), gxi_tensor_shape_text(&given).text,
                           gxi_tensor_shape_text(&blocks).text,
                           has_blocks ? "the number of blocks of x" : "the shape of x");
    return GX_OK;
}

static gx_status take_zero_point(gx_quantize_op op, const gx_tensor *given,
                                 gxi_quantize_call *call) {
    const gx_dtype dtype = call->view[GXI_Q].dtype;
    const bool dynamic = op == GX_QUANTIZE_DYNAMIC;
    if (!given)
        return dynamic && dtype == GX_U8
                   ? GXI_INVALID(
                         "zero_point is missing: u8 has no symmetric range; give one, or use i8")
                   : GX_OK;
    if (gxi_dtype(dtype)->kind != GXI_INTEGER)
        return GXI_INVALID("zero_point: q is %s, and only i8 and u8 take one",
                           gx_dtype_name(dtype));
    if (given->rank == 0 && !dynamic)
        return gxi_read_zero_point("zero_point", given, dtype, &call->zero);
    GXI_TRY(take_broadcast(GXI_ZERO, given, dtype, call));
    if (dynamic && !gxi_same_shape(&call->view[GXI_ZERO], &call->view[GXI_SCALE]))
        return GXI_INVALID("zero_point: shape %s is not that of scale, %s",
                           gxi_tensor_shape_text(&call->view[GXI_ZERO]).text,
                           gxi_tensor_shape_text(&call->view[GXI_SCALE]).text);
    return GX_OK;
}

static bool is_output(gx_quantize_op op, gxi_quantize_operand operand) {
    return operand >= GXI_SCALE ? op == GX_QUANTIZE_DYNAMIC : operand != gxi_quantize_input(op);
}

static gx_status check_memory(gx_quantize_op op, const gxi_quantize_call *call) {
    gxi_named_view views[GXI_QUANTIZE_OPERANDS];
    for (gxi_quantize_operand operand = 0; operand < GXI_QUANTIZE_OPERANDS; operand++) {
        views[operand] = (gxi_named_view){gxi_quantize_operand_name(operand), call->view[operand],
                                          is_output(op, operand)};
        if (views[operand].is_output)
            GXI_TRY(gxi_check_writable(views[operand].name, &views[operand].view));
    }
    return gxi_check_memory(views, GXI_QUANTIZE_OPERANDS);
}

gx_status gxi_quantize_validate(gx_quantize_op op, const gx_quantize_desc *desc,
                                gxi_quantize_call *call) {
    *call = (gxi_quantize_call){.scale = 1};
    GXI_TRY(gxi_check_reserved("gx_quantize_desc", desc->reserved, sizeof desc->reserved));
    gx_tensor *x = &call->view[GXI_X], *q = &call->view[GXI_Q];
    GXI_TRY(resolve(GXI_X, desc->x, GXI_ONLY(GX_F32) | GXI_HALVES, x));
    GXI_TRY(resolve(GXI_Q, desc->q, GXI_INT8 | GXI_FP8, q));
    if (!gxi_same_shape(x, q))
        return GXI_INVALID("q: shape %s is not that of x, %s", gxi_tensor_shape_text(q).text,
                           gxi_tensor_shape_text(x).text);
    GXI_TRY(take_blocks(desc, call));
    if (desc->scale && desc->scale->rank == 0 && op != GX_QUANTIZE_DYNAMIC)
        GXI_TRY(gxi_read_scale("scale", desc->scale, &call->scale));
    else
        GXI_TRY(take_broadcast(GXI_SCALE, desc->scale, GX_F32, call));
    GXI_TRY(take_zero_point(op, desc->zero_point, call));
    call->writes_nothing =
        !gxi_has_elements(&call->view[op == GX_QUANTIZE_DYNAMIC ? GXI_SCALE : GXI_X]);
    return call->writes_nothing ? GX_OK : check_memory(op, call);
}
