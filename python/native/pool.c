#include "call.h"
#include "values.h"

/* Both passes have these parameters in a row, and gemmex.max_pool three more after them. */
enum {
    WINDOW,
    STRIDE,
    PADDING,
    DILATION,
    CEIL_MODE,
    ALGORITHM,
    IGNORE_NAN,
    RETURN_INDICES,
    INDEX_DTYPE
};

typedef struct pooling {
    gx_pool_desc desc;
    int64_t window[GX_MAX_POOL_AXES], stride[GX_MAX_POOL_AXES], dilation[GX_MAX_POOL_AXES],
        before[GX_MAX_POOL_AXES], after[GX_MAX_POOL_AXES];
} pooling;

static bool read_padding(PyObject *given, int axes, pooling *self) {
    if (is_sequence(given) && PySequence_Size(given) != axes)
        return FAIL(PyExc_ValueError,
                    "padding: %R must be one integer, or %d integers or (before, after) pairs",
                    given, axes);
    for (int axis = 0; axis < axes; axis++) {
        PyObject *item = is_sequence(given) ? PySequence_GetItem(given, axis) : Py_NewRef(given);
        int64_t pair[2];
        const bool is_read = item && read_integers("padding", item, 2, pair);
        Py_XDECREF(item);
        if (!is_read)
            return false;
        self->before[axis] = pair[0];
        self->after[axis] = pair[1];
    }
    return true;
}

/* Also sets the shape of `pooled`. */
static bool read_windows(const gx_tensor *x, arguments given, pooling *self, gx_tensor *pooled) {
    const bool has_stride = given[STRIDE] != Py_None;
    gx_pool_desc *desc = &self->desc;
    *desc = (gx_pool_desc){.x = x,
                           .window = self->window,
                           .stride = has_stride ? self->stride : NULL,
                           .dilation = self->dilation,
                           .pad_before = self->before,
                           .pad_after = self->after};
    *pooled = (gx_tensor){.dtype = x->dtype, .rank = x->rank};
    const int axes = x->rank - 2;
    /* The library has the sentence for a wrong rank. */
    if (axes >= 1 && axes <= GX_MAX_POOL_AXES &&
        (!read_integers("window", given[WINDOW], axes, self->window) ||
         (has_stride && !read_integers("stride", given[STRIDE], axes, self->stride)) ||
         !read_integers("dilation", given[DILATION], axes, self->dilation) ||
         !read_padding(given[PADDING], axes, self)))
        return false;
    return read_flag("ceil_mode", given[CEIL_MODE], &desc->ceil_mode) &&
           read_text("algorithm", given[ALGORITHM], &desc->algorithm) &&
           succeeded(gx_pool_shape(desc, pooled->shape));
}

static bool run(call *operands, gx_pool_pass pass, gx_pool_desc *desc, bool timed) {
    /* No other kind of index fits a byte. */
    if (desc->indices && desc->indices->dtype == GX_U8)
        desc->index_kind = GX_INDEX_IN_WINDOW;
    gx_profile profile;
    gx_status status;
    WITHOUT_GIL(status, timed ? gx_pool_profile(operands->context, pass, desc, &profile)
                              : (pass == GX_POOL_FORWARD ? gx_max_pool : gx_max_pool_backward)(
                                    operands->context, desc, operands->stream));
    return timed ? finish_profile(operands, status, &profile) : finish_call(operands, status);
}

static bool forward(call *operands, const gx_tensor *x, arguments given, bool timed) {
    pooling self;
    gx_tensor pooled;
    int has_indices;
    if (!read_windows(x, given, &self, &pooled) ||
        !read_flag("ignore_nan", given[IGNORE_NAN], &self.desc.ignore_nan) ||
        !read_flag("return_indices", given[RETURN_INDICES], &has_indices) ||
        !(self.desc.y = make_output(operands, &pooled, x)))
        return false;
    if (has_indices && (!read_dtype("index_dtype", default_index_dtype(operands), &pooled.dtype) ||
                        !read_dtype("index_dtype", given[INDEX_DTYPE], &pooled.dtype) ||
                        !(self.desc.indices = make_output(operands, &pooled, x))))
        return false;
    return run(operands, GX_POOL_FORWARD, &self.desc, timed);
}

PyObject *bind_max_pool(arguments given, bool timed) {
    call operands;
    const gx_tensor *x = open_call(&operands, "x", given[0]);
    return close_call(&operands, x && forward(&operands, x, given + 1, timed));
}

/* The parameters are dy, indices and input_shape, and then those of the windows. */
static bool backward(call *operands, const gx_tensor *dy, arguments given, bool timed) {
    if (!is_sequence(given[2]) || PySequence_Size(given[2]) != dy->rank)
        return FAIL(PyExc_ValueError, "input_shape: %R is not a shape of dy's rank, %d", given[2],
                    dy->rank);
    pooling self;
    gx_tensor input = {.dtype = dy->dtype, .rank = dy->rank}, pooled;
    if (!read_integers("input_shape", given[2], input.rank, input.shape) ||
        !read_windows(&input, given + 3, &self, &pooled))
        return false;
    self.desc.y = dy;
    return (self.desc.indices = take_array(operands, "indices", given[1])) &&
           (self.desc.x =
                make_output(operands, &input,
                            self.desc.indices->rank == input.rank ? self.desc.indices : NULL)) &&
           run(operands, GX_POOL_BACKWARD, &self.desc, timed);
}

PyObject *bind_max_pool_backward(arguments given, bool timed) {
    call operands;
    const gx_tensor *dy = open_call(&operands, "dy", given[0]);
    return close_call(&operands, dy && backward(&operands, dy, given, timed));
}
