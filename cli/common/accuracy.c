#include "common/accuracy.h"

#include "common/number.h"
#include "common/shape.h"
#include "common/util.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_LINES = 32, MOST_PER_BATCH_AXIS = 3 };

#define NARROW_INPUT_LIMIT 1e-3

/* Keeps every `step`th index of the axis that is `back` from the end, if there is one. */
static void thin(gx_tensor *view, int back, int64_t step) {
    const int axis = view->rank - back;
    if (axis < 0)
        return;
    view->shape[axis] = (view->shape[axis] + step - 1) / step;
    view->strides[axis] *= step;
}

typedef struct grid {
    gx_tensor a, b, c, d;
} grid;

static grid grid_of(const gx_gemm_desc *desc) {
    grid views = {0};
    require_ok(gx_tensor_resolve(desc->a, &views.a));
    require_ok(gx_tensor_resolve(desc->b, &views.b));
    require_ok(gx_tensor_resolve(desc->d, &views.d));
    if (desc->c)
        require_ok(gx_tensor_resolve(desc->c, &views.c));
    for (int back = 1; back <= views.d.rank; back++) {
        const int64_t most = back <= 2 ? MOST_LINES : MOST_PER_BATCH_AXIS;
        /* An odd step visits every position within a tile. */
        const int64_t step = (views.d.shape[views.d.rank - back] + most - 1) / most | 1;
        thin(&views.a, back, back == 1 ? 1 : step);
        thin(&views.b, back, back == 2 ? 1 : step);
        thin(&views.c, back, step);
        thin(&views.d, back, step);
    }
    return views;
}

static double size_of(number value) {
    return hypot(value.real, value.imaginary);
}

static double distance(number one, number other) {
    return hypot(one.real - other.real, one.imaginary - other.imaginary);
}

static double factor_size(const gx_tensor *scalar) {
    return scalar ? size_of(number_load(scalar->data, scalar->dtype)) : 1;
}

/* Of an element of D. It stands in for the true norm where a few elements happen to cancel. */
static double expected_size(const gx_gemm_desc *desc, double k) {
    return hypot(factor_size(desc->alpha) * sqrt(k) * number_drawn_size(desc->a->dtype) *
                     number_drawn_size(desc->b->dtype),
                 desc->c ? factor_size(desc->beta) * number_drawn_size(desc->c->dtype) : 0);
}

accuracy measure_accuracy(const gx_gemm_desc *desc) {
    const grid views = grid_of(desc);
    const bool narrow = gx_dtype_size(desc->a->dtype) < sizeof(float);
    gx_tensor right = views.d;
    right.dtype = narrow ? GX_F32 : desc->d->dtype;
    right.layout = GX_ROW_MAJOR;
    for (int axis = 0; axis < right.rank; axis++)
        right.strides[axis] = 0;
    right.data = allocate_or_exit(dense_bytes(&right));
    gx_gemm_desc on_grid = *desc;
    on_grid.a = &views.a;
    on_grid.b = &views.b;
    on_grid.c = desc->c ? &views.c : NULL;
    on_grid.d = &right;
    require_ok(gx_gemm_reference(&on_grid));

    const int64_t count = element_count(&right);
    double errors = 0, values = 0;
    for (int64_t i = 0; i < count; i++) {
        const number value = number_load(
            (const char *)right.data + (size_t)i * gx_dtype_size(right.dtype), right.dtype);
        const number found = number_load(element_at(&views.d, i), views.d.dtype);
        const double beyond =
            distance(found, value) - distance(number_round(value, views.d.dtype), value);
        /* Whether an element may overflow is for gx_gemm_verify to say. */
        errors += isfinite(beyond) ? beyond * beyond : 0;
        values += size_of(value) * size_of(value);
    }
    free(right.data);

    const double k = (double)desc->a->shape[desc->a->rank - 1];
    const double norm = fmax(sqrt(values), sqrt((double)count) * expected_size(desc, k));
    const double epsilon = ldexp(1, -float_format_of(right.dtype).fraction_bits);
    /* The reference's own result is rounded too, which may cost another epsilon. */
    return (accuracy){
        errors == 0 ? 0 : sqrt(errors) / norm,
        narrow || (desc->math == GX_MATH_TF32 && part_size(right.dtype) == sizeof(float))
            ? NARROW_INPUT_LIMIT
            : (2 * sqrt(k) + 1) * epsilon};
}
