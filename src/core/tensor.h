#ifndef GXI_CORE_TENSOR_H
#define GXI_CORE_TENSOR_H

#include <gemmex/gemmex.h>
#include <stdbool.h>

/* No tensor may hold more elements or span more bytes. It is past any address space, and leaves
 * room to add and pad sizes in an int64 without further checks. */
#define GXI_MAX_SPAN ((int64_t)1 << 56)

/* gx_tensor_resolve, with errors that call the tensor `name`. */
gx_status gxi_tensor_resolve(const char *name, const gx_tensor *tensor, gx_tensor *resolved);

/* Refuses NULL, and an address that is no multiple of `alignment`. */
gx_status gxi_check_address(const char *name, const void *data, size_t alignment);

/* Of a resolved tensor. */
int64_t gxi_tensor_elements(const gx_tensor *tensor);

/* Neither absent, as a rank of 0 says here, nor empty. */
static inline bool gxi_has_elements(const gx_tensor *view) {
    return view->rank > 0 && gxi_tensor_elements(view) > 0;
}

bool gxi_same_shape(const gx_tensor *one, const gx_tensor *other);

/* A shape such as "(3, 4)", for error sentences. */
typedef struct gxi_shape_text {
    char text[GX_MAX_RANK * 22 + 3];
} gxi_shape_text;

gxi_shape_text gxi_tensor_shape_text(const gx_tensor *tensor);

#endif
