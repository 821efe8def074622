#include "matmul_rules.h"

#include "common/number.h"
#include "common/shape.h"
#include "common/util.h"

#include <math.h>

static void insert_unit_axis(gx_tensor *tensor, int position) {
    for (int axis = tensor->rank++; axis > position; axis--) {
        tensor->shape[axis] = tensor->shape[axis - 1];
        tensor->strides[axis] = tensor->strides[axis - 1];
    }
    tensor->shape[position] = 1;
    tensor->strides[position] = 0;
}

/* Counting from the last axis, which is 1. */
static int64_t length_from_end(const gx_tensor *tensor, int back) {
    return back <= tensor->rank ? tensor->shape[tensor->rank - back] : 1;
}

matmul_shape matmul_promote(gx_tensor *a, gx_tensor *b) {
    const tuple_text a_shape = shape_text_of(a), b_shape = shape_text_of(b);
    if (a->rank == 0 || b->rank == 0)
        fatal(EXIT_BAD_INPUT, "%s is a scalar; it needs at least one dimension",
              a->rank ? "B" : "A");
    matmul_shape shape = {.a_is_vector = a->rank == 1, .b_is_vector = b->rank == 1};
    if (shape.a_is_vector)
        insert_unit_axis(a, 0);
    if (shape.b_is_vector)
        insert_unit_axis(b, 1);
    if (length_from_end(a, 1) != length_from_end(b, 2))
        fatal(EXIT_BAD_INPUT,
              "A has shape %s and B has shape %s, but A's columns must be as many as B's rows",
              a_shape.text, b_shape.text);

    gx_tensor *result = &shape.result;
    for (int back = (int)max64(a->rank, b->rank); back > 2; back--) {
        const int64_t in_a = length_from_end(a, back), in_b = length_from_end(b, back);
        if (in_a != in_b && in_a != 1 && in_b != 1)
            fatal(EXIT_BAD_INPUT,
                  "A has shape %s and B has shape %s, whose batches do not broadcast", a_shape.text,
                  b_shape.text);
        result->shape[result->rank++] = in_a == 1 ? in_b : in_a;
    }
    if (!shape.a_is_vector)
        result->shape[result->rank++] = length_from_end(a, 2);
    if (!shape.b_is_vector)
        result->shape[result->rank++] = length_from_end(b, 1);
    return shape;
}

gx_tensor matmul_restore_axes(const matmul_shape *shape, gx_tensor tensor) {
    bool broadcasts = tensor.rank <= shape->result.rank;
    for (int back = 1; back <= tensor.rank; back++) {
        const int64_t length = length_from_end(&tensor, back);
        broadcasts &= length == 1 || length == length_from_end(&shape->result, back);
    }
    if (!broadcasts)
        fatal(EXIT_BAD_INPUT, "C has shape %s, which does not broadcast to the product's %s",
              shape_text_of(&tensor).text, shape_text_of(&shape->result).text);
    while (tensor.rank < shape->result.rank)
        insert_unit_axis(&tensor, 0);
    if (shape->b_is_vector)
        insert_unit_axis(&tensor, tensor.rank);
    if (shape->a_is_vector)
        insert_unit_axis(&tensor, tensor.rank - 1);
    return tensor;
}

static double scalar_or(const gx_tensor *scalar, double absent) {
    return scalar ? (double)*(const int64_t *)scalar->data : absent;
}

/* The largest magnitude of an element less its zero point. */
static double largest_term(gx_dtype dtype, const gx_tensor *zero_point) {
    if (zero_point && (zero_point->rank > 0 || zero_point->dtype != GX_I64))
        return UINT8_MAX;
    const double lowest = dtype == GX_I8 ? INT8_MIN : 0, zero = scalar_or(zero_point, 0);
    return fmax(zero - lowest, lowest + UINT8_MAX - zero);
}

gx_dtype matmul_default_type(const gx_gemm_desc *desc) {
    if (!is_integer(desc->a->dtype))
        return desc->a->dtype;
    /* Doubles hold integers exactly near the limit, and cannot wrap far past it. */
    const double product = fabs(scalar_or(desc->alpha, 1)) * (double)length_from_end(desc->a, 1) *
                           largest_term(desc->a->dtype, desc->a_zero_point) *
                           largest_term(desc->b->dtype, desc->b_zero_point);
    const bool adds_c = desc->c && scalar_or(desc->beta, 1) != 0; /* C alone may fill an i32 */
    return product <= INT32_MAX && !adds_c ? GX_I32 : GX_I64;
}
