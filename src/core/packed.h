#ifndef GXI_CORE_PACKED_H
#define GXI_CORE_PACKED_H

#include <gemmex/gemmex.h>
#include <stdbool.h>

struct gx_packed {
    gx_context *context;
    gx_tensor view;  /* B's shape and dtype, over the packed copy */
    int64_t sums_at; /* as a problem's `packed_sums` */
    bool opaque;     /* only the view's batch strides mean anything, and they are in bytes */
};

#endif
