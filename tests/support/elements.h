/* Walks a tensor's elements in row-major order, whatever its strides. */
#ifndef SUPPORT_ELEMENTS_H
#define SUPPORT_ELEMENTS_H

#include "common/shape.h"

typedef struct element_cursor {
    const gx_tensor *view;
    unsigned char *element; /* NULL after the last */
    size_t size;
    int64_t index[GX_MAX_RANK];
} element_cursor;

/* `view` comes from gx_tensor_resolve. */
static inline element_cursor first_element(const gx_tensor *view) {
    return (element_cursor){.view = view,
                            .element = element_count(view) > 0 ? view->data : NULL,
                            .size = gx_dtype_size(view->dtype)};
}

static inline void next_element(element_cursor *at) {
    for (int axis = at->view->rank - 1; axis >= 0; axis--) {
        const int64_t step = at->view->strides[axis] * (int64_t)at->size;
        if (++at->index[axis] < at->view->shape[axis]) {
            at->element += step;
            return;
        }
        at->element -= step * (at->view->shape[axis] - 1);
        at->index[axis] = 0;
    }
    at->element = NULL;
}

#endif
