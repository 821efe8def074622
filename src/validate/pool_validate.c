#include "validate/pool_validate.h"

#include "core/arithmetic.h"
#include "core/dtype.h"
#include "core/overlap.h"
#include "core/status.h"
#include "core/tensor.h"

#include <inttypes.h>
#include <string.h>

enum { PLANE_RANK = 2 }; /* N and C */

static gx_status resolve(const char *name, const gx_tensor *tensor, gx_tensor *view) {
    if (!tensor)
        return GXI_INVALID(
            "%s is missing: pooling needs x and y, and its backward pass the indices too", name);
    return gxi_tensor_resolve(name, tensor, view);
}

static gx_status read_number(const char *field, const int64_t *given, int index, int64_t least,
                             int64_t *value) {
    if (given)
        *value = given[index];
    if (*value < least)
        return GXI_INVALID("%s[%d]: %" PRId64 " is %s", field, index, *value,
                           least == 0 ? "negative" : "less than 1");
    if (*value > INT32_MAX)
        return GXI_INVALID("%s[%d]: %" PRId64 " overflows; it may be at most 2^31 - 1", field,
                           index, *value);
    return GX_OK;
}

/* For spatial axis `index`, whose `in` is set. */
static gx_status take_window(const gx_pool_desc *desc, int index, gxi_pool_axis *axis) {
    int64_t after = 0;
    GXI_TRY(read_number("window", desc->window, index, 1, &axis->window));
    axis->stride = axis->window;
    GXI_TRY(read_number("stride", desc->stride, index, 1, &axis->stride));
    GXI_TRY(read_number("dilation", desc->dilation, index, 1, &axis->dilation));
    GXI_TRY(read_number("pad_before", desc->pad_before, index, 0, &axis->before));
    GXI_TRY(read_number("pad_after", desc->pad_after, index, 0, &after));
    const int64_t padded = axis->in + axis->before + after, extent = gxi_pool_extent(axis);
    if (extent > padded)
        return GXI_INVALID("window[%d]: %" PRId64 " taps at dilation %" PRId64 " span %" PRId64
                           ", more than the %" PRId64 " of the padded input",
                           index, axis->window, axis->dilation, extent, padded);
    axis->out = (padded - extent + (desc->ceil_mode ? axis->stride - 1 : 0)) / axis->stride + 1;
    if (desc->ceil_mode && gxi_pool_start(axis, axis->out - 1) >= axis->in)
        axis->out--;
    return GX_OK;
}

static int axis_of(const gx_tensor *view, int dim) {
    return dim < PLANE_RANK ? dim : GXI_POOL_AXES - view->rank + dim;
}

/* Sets x's view, the windows, and the rank and shape that y must have. */
static gx_status take_windows(gx_pool_pass pass, const gx_pool_desc *desc, gxi_pool_call *call,
                              gx_tensor *pooled) {
    *call = (gxi_pool_call){.problem.pass = pass};
    GXI_TRY(gxi_check_reserved("gx_pool_desc", desc->reserved, sizeof desc->reserved));
    const char *name = gxi_pool_operand_name(pass, GXI_POOL_X);
    gx_tensor *x = &call->view[GXI_POOL_X];
    GXI_TRY(resolve(name, desc->x, x));
    if (x->rank <= PLANE_RANK || x->rank > GXI_POOL_AXES)
        return GXI_INVALID("%s: rank %d is not that of N, C and 1 to 3 spatial axes", name,
                           x->rank);
    if (!desc->window)
        return GXI_INVALID("window is missing: give a length for each spatial axis");
    gxi_pool_axis *axes = call->problem.shape.axes;
    for (int axis = 0; axis < GXI_POOL_AXES; axis++)
        axes[axis] = (gxi_pool_axis){.in = 1, .out = 1, .window = 1, .stride = 1, .dilation = 1};
    *pooled = (gx_tensor){.dtype = x->dtype, .rank = x->rank};
    for (int dim = 0; dim < x->rank; dim++) {
        gxi_pool_axis *axis = &axes[axis_of(x, dim)];
        axis->in = axis->out = x->shape[dim];
        if (dim >= PLANE_RANK)
            GXI_TRY(take_window(desc, dim - PLANE_RANK, axis));
        pooled->shape[dim] = axis->out;
    }
    return gxi_tensor_resolve(gxi_pool_operand_name(pass, GXI_POOL_Y), pooled, pooled);
}

gx_status gx_pool_shape(const gx_pool_desc *desc, int64_t *shape) {
    GXI_REQUIRE(desc);
    GXI_REQUIRE(shape);
    gxi_pool_call call;
    gx_tensor pooled;
    GXI_TRY(take_windows(GX_POOL_FORWARD, desc, &call, &pooled));
    memcpy(shape, pooled.shape, (size_t)pooled.rank * sizeof *shape);
    return GX_OK;
}

static gx_status take_operand(int operand, const gx_tensor *tensor, const gx_tensor *shaped,
                              gxi_dtype_set dtypes, gxi_pool_call *call) {
    const char *name = gxi_pool_operand_name(call->problem.pass, operand);
    gx_tensor *view = &call->view[operand];
    GXI_TRY(resolve(name, tensor, view));
    if (!gxi_same_shape(view, shaped))
        return GXI_INVALID("%s: shape %s is not %s, which x and the windows give", name,
                           gxi_tensor_shape_text(view).text, gxi_tensor_shape_text(shaped).text);
    if (!(dtypes & GXI_ONLY(view->dtype)))
        return GXI_INVALID("%s: dtype %s is not supported here; it may be %s", name,
                           gx_dtype_name(view->dtype), gxi_dtype_set_text(dtypes).text);
    for (int dim = 0; dim < view->rank; dim++)
        call->problem.shape.axes[axis_of(view, dim)].step[operand] =
            view->shape[dim] > 1 ? view->strides[dim] : 0;
    return gxi_pool_writes(call->problem.pass, operand) ? gxi_check_writable(name, view) : GX_OK;
}

static gx_status weigh_taps(gxi_pool_problem *problem) {
    int64_t taps = 1;
    for (int axis = GXI_AXIS_W; axis >= GXI_AXIS_D; axis--) {
        gxi_pool_axis *along = &problem->shape.axes[axis];
        problem->weights[axis] = taps;
        along->per_tap = (uint64_t)taps;
        taps *= along->window;
        if (taps > UINT8_MAX)
            return GXI_INVALID("indices: u8 is too narrow for a window of more than 255 taps; use "
                               "GX_INDEX_IN_PLANE");
    }
    return GX_OK;
}

static gx_status weigh_inputs(gx_index_kind kind, gxi_pool_problem *problem) {
    int64_t greatest = 0;
    for (int axis = GXI_AXIS_W; axis >= (kind == GX_INDEX_IN_PLANE ? GXI_AXIS_D : 0); axis--) {
        gxi_pool_axis *along = &problem->shape.axes[axis];
        const int64_t weight = kind == GX_INDEX_IN_PLANE ? greatest + 1 : along->step[GXI_POOL_X];
        if (weight < 0)
            return GXI_INVALID("index_kind: GX_INDEX_IN_BUFFER needs an x with no negative stride");
        problem->weights[axis] = weight;
        along->per_output = (uint64_t)along->stride * (uint64_t)weight;
        along->per_tap = (uint64_t)along->dilation * (uint64_t)weight;
        problem->shape.origin -= (uint64_t)along->before * (uint64_t)weight;
        greatest += gxi_max(along->in - 1, 0) * weight;
    }
    if (greatest > gxi_dtype(problem->index_dtype)->highest)
        return GXI_INVALID("indices: i32 is too narrow for an index of %" PRId64 "; use i64",
                           greatest);
    return GX_OK;
}

gx_status gxi_pool_validate(gx_pool_pass pass, const gx_pool_desc *desc, gxi_pool_call *call) {
    if ((unsigned)pass > GX_POOL_BACKWARD)
        return GXI_INVALID("pass: %d is not GX_POOL_FORWARD or GX_POOL_BACKWARD", (int)pass);
    if ((unsigned)desc->index_kind > GX_INDEX_IN_WINDOW)
        return GXI_INVALID(
            "index_kind: %d is not GX_INDEX_IN_PLANE, GX_INDEX_IN_BUFFER or GX_INDEX_IN_WINDOW",
            (int)desc->index_kind);
    gx_tensor pooled;
    GXI_TRY(take_windows(pass, desc, call, &pooled));
    GXI_TRY(take_operand(GXI_POOL_X, desc->x, desc->x,
                         GXI_INT8 | GXI_HALVES | GXI_ONLY(GX_F32) | GXI_ONLY(GX_F64), call));
    GXI_TRY(take_operand(GXI_POOL_Y, desc->y, &pooled, GXI_ONLY(pooled.dtype), call));
    gxi_pool_problem *problem = &call->problem;
    problem->dtype = pooled.dtype;
    problem->ignores_nan = desc->ignore_nan != 0;
    call->writes_nothing =
        gxi_pool_elements(problem, pass == GX_POOL_FORWARD ? GXI_POOL_Y : GXI_POOL_X) == 0;
    if (!desc->indices && pass == GX_POOL_FORWARD)
        return GX_OK;
    problem->counts_taps = desc->index_kind == GX_INDEX_IN_WINDOW;
    GXI_TRY(take_operand(GXI_POOL_INDICES, desc->indices, &pooled,
                         problem->counts_taps ? GXI_ONLY(GX_U8) : GXI_WIDE_INTEGERS, call));
    problem->index_dtype = call->view[GXI_POOL_INDICES].dtype;
    return problem->counts_taps ? weigh_taps(problem) : weigh_inputs(desc->index_kind, problem);
}

gx_status gxi_pool_bind(const gxi_pool_call *call, const gx_pool_buffers *buffers, void **data) {
    void *const given[] = {buffers->x, buffers->y, buffers->indices};
    gxi_named_view views[GXI_POOL_CARRIED];

    for (int operand = 0; operand < GXI_POOL_CARRIED; operand++) {
        views[operand] =
            (gxi_named_view){gxi_pool_operand_name(call->problem.pass, operand),
                             call->view[operand], gxi_pool_writes(call->problem.pass, operand)};
        views[operand].view.data = given[operand];
        data[operand] = gxi_has_elements(&call->view[operand]) ? given[operand] : NULL;
    }
    return gxi_check_memory(views, GXI_POOL_CARRIED);
}
