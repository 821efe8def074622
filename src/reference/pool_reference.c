/* Max pooling by its definition. It reads the descriptor, not the problem that kernels get. */
#include "core/dtype.h"
#include "core/status.h"
#include "reference/float_elements.h"
#include "validate/pool_validate.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { X, Y, INDICES };

typedef struct pooling {
    const gx_pool_desc *desc;
    const gx_tensor *view;
    int rank;
    int64_t in_plane, out_plane, taps;
} pooling;

/* An element of x under a window. */
typedef struct tap {
    int64_t in_plane, in_buffer, index;
} tap;

static int64_t offset_of(const gx_tensor *view, int64_t position) {
    int64_t offset = 0;
    for (int dim = view->rank - 1; dim >= 0; position /= view->shape[dim--])
        offset += position % view->shape[dim] * view->strides[dim];
    return offset;
}

static gxi_ref_matrix elements_of(const gx_tensor *view) {
    return (gxi_ref_matrix){.data = view->data, .dtype = view->dtype, .col_stride = 1};
}

static int64_t or_default(const int64_t *numbers, int axis, int64_t otherwise) {
    return numbers ? numbers[axis] : otherwise;
}

/* Tap `number` of output `position`, both in row-major order. Says whether it is not padding. */
static bool find_tap(const pooling *self, int64_t position, int64_t number, tap *found) {
    const gx_pool_desc *desc = self->desc;
    const gx_tensor *x = &self->view[X], *y = &self->view[Y];
    *found = (tap){.index = number};
    for (int64_t dim = self->rank - 1, weight = 1; dim >= 2; weight *= x->shape[dim--]) {
        const int axis = (int)dim - 2;
        const int64_t at =
            position % y->shape[dim] * or_default(desc->stride, axis, desc->window[axis]) +
            number % desc->window[axis] * or_default(desc->dilation, axis, 1) -
            or_default(desc->pad_before, axis, 0);
        if (at < 0 || at >= x->shape[dim])
            return false;
        found->in_plane += at * weight;
        found->in_buffer += at * x->strides[dim];
        position /= y->shape[dim];
        number /= desc->window[axis];
    }
    found->in_buffer +=
        position / x->shape[1] * x->strides[0] + position % x->shape[1] * x->strides[1];
    if (desc->index_kind != GX_INDEX_IN_WINDOW)
        found->index = desc->index_kind == GX_INDEX_IN_PLANE ? found->in_plane : found->in_buffer;
    return true;
}

static void store(const gx_tensor *view, int64_t offset, double value) {
    const gxi_ref_matrix to = elements_of(view);
    const gxi_dtype_traits *traits = gxi_dtype(view->dtype);
    if (traits->kind == GXI_INTEGER)
        gxi_ref_store(&to, 0, offset,
                      (int64_t)fmin(fmax(value, (double)traits->lowest), (double)traits->highest));
    else
        gxi_ref_store_number(&to, 0, offset, (gxi_ref_number){value, 0});
}

static void pool_one(const pooling *self, int64_t position) {
    const gx_tensor *x = &self->view[X], *y = &self->view[Y];
    const gxi_ref_matrix inputs = elements_of(x), indices = elements_of(&self->view[INDICES]);
    const size_t size = gx_dtype_size(x->dtype);
    const int64_t offset = offset_of(y, position);
    double best = -INFINITY;
    int64_t index = -1;
    store(y, offset, best);
    for (int64_t number = 0; number < self->taps; number++) {
        tap at;
        if (!find_tap(self, position, number, &at))
            continue;
        const double value = gxi_ref_load_part(&inputs, 0, at.in_buffer, 0);
        const bool wins = value > best || (isnan(value) && !self->desc->ignore_nan);
        if (wins || index < 0)
            index = at.index;
        if (wins) {
            best = value;
            memcpy((char *)y->data + offset * (int64_t)size,
                   (char *)x->data + at.in_buffer * (int64_t)size, size);
        }
    }
    if (self->desc->indices)
        gxi_ref_store(&indices, 0, offset_of(&self->view[INDICES], position), index);
}

static void add_one(const pooling *self, int64_t position, double *sums) {
    const gx_tensor *dy = &self->view[Y];
    const gxi_ref_matrix gradients = elements_of(dy), indices = elements_of(&self->view[INDICES]);
    const int64_t index = gxi_ref_load(&indices, 0, offset_of(&self->view[INDICES], position));
    const double value = gxi_ref_load_part(&gradients, 0, offset_of(dy, position), 0);
    const bool in_f32 = dy->dtype != GX_F64 && gxi_dtype(dy->dtype)->kind != GXI_INTEGER;
    for (int64_t number = 0; number < self->taps; number++) {
        tap at;
        if (find_tap(self, position, number, &at) && at.index == index)
            sums[at.in_plane] =
                in_f32 ? (float)sums[at.in_plane] + (float)value : sums[at.in_plane] + value;
    }
}

static gx_status pool_backward(const pooling *self, int64_t planes) {
    double *sums = malloc((size_t)self->in_plane * sizeof *sums);
    if (!sums)
        return GXI_FAIL(GX_ERROR_OUT_OF_MEMORY, "no host memory for the sums of a plane");
    for (int64_t plane = 0; plane < planes; plane++) {
        memset(sums, 0, (size_t)self->in_plane * sizeof *sums);
        for (int64_t i = 0; i < self->out_plane; i++)
            add_one(self, plane * self->out_plane + i, sums);
        for (int64_t i = 0; i < self->in_plane; i++)
            store(&self->view[X], offset_of(&self->view[X], plane * self->in_plane + i), sums[i]);
    }
    free(sums);
    return GX_OK;
}

gx_status gx_pool_reference(gx_pool_pass pass, const gx_pool_desc *desc) {
    GXI_REQUIRE(desc);
    gxi_pool_call call;
    GXI_TRY(gxi_pool_validate(pass, desc, &call));
    if (call.writes_nothing)
        return GX_OK;
    const gx_pool_buffers given = gxi_pool_buffers_of(desc);
    GXI_TRY(gxi_pool_bind(&call, &given, (void *[GXI_POOL_OPERANDS]){0}));
    gxi_ref_prepare_floats();
    pooling self = {desc, call.view, desc->x->rank, 1, 1, 1};
    for (int dim = 2; dim < self.rank; dim++) {
        self.in_plane *= desc->x->shape[dim];
        self.out_plane *= desc->y->shape[dim];
        if (__builtin_mul_overflow(self.taps, desc->window[dim - 2], &self.taps))
            return GXI_INVALID("window: the reference cannot count so many taps");
    }
    const int64_t planes = desc->x->shape[0] * desc->x->shape[1];
    if (pass == GX_POOL_BACKWARD)
        return pool_backward(&self, planes);
    for (int64_t position = 0; position < planes * self.out_plane; position++)
        pool_one(&self, position);
    return GX_OK;
}
