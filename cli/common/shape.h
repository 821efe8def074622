#ifndef COMMON_SHAPE_H
#define COMMON_SHAPE_H

#include <gemmex/gemmex.h>

/* A tuple as Python prints it: "()", "(3,)" or "(3, 4)". */
typedef struct tuple_text {
    char text[GX_MAX_RANK * 22 + 3];
} tuple_text;

tuple_text tuple_text_of(const int64_t *values, int count);

static inline tuple_text shape_text_of(const gx_tensor *tensor) {
    return tuple_text_of(tensor->shape, tensor->rank);
}

/* Of a tensor that gx_tensor_resolve accepts. */
int64_t element_count(const gx_tensor *tensor);

/* The element with this index in row-major order, of a view from gx_tensor_resolve. */
void *element_at(const gx_tensor *view, int64_t index);

/* The size of a packed copy. */
static inline size_t dense_bytes(const gx_tensor *tensor) {
    return (size_t)element_count(tensor) * gx_dtype_size(tensor->dtype);
}

#endif
