#include "common/shape.h"

#include <inttypes.h>
#include <stdio.h>

tuple_text tuple_text_of(const int64_t *values, int count) {
    tuple_text tuple = {"("};
    size_t used = 1;
    for (int i = 0; i < count; i++)
        used += (size_t)snprintf(tuple.text + used, sizeof tuple.text - used, "%s%" PRId64,
                                 i ? ", " : "", values[i]);
    snprintf(tuple.text + used, sizeof tuple.text - used, "%s)", count == 1 ? "," : "");
    return tuple;
}

int64_t element_count(const gx_tensor *tensor) {
    int64_t elements = 1;
    for (int axis = 0; axis < tensor->rank; axis++)
        elements *= tensor->shape[axis];
    return elements;
}

void *element_at(const gx_tensor *view, int64_t index) {
    int64_t offset = 0;
    for (int axis = view->rank - 1; axis >= 0; axis--) {
        offset += index % view->shape[axis] * view->strides[axis];
        index /= view->shape[axis];
    }
    return (char *)view->data + offset * (int64_t)gx_dtype_size(view->dtype);
}
