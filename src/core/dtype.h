#ifndef GXI_CORE_DTYPE_H
#define GXI_CORE_DTYPE_H

#include <gemmex/gemmex.h>

typedef struct gxi_dtype_traits {
    const char *name;
    int64_t size;
    int64_t lowest, highest;
} gxi_dtype_traits;

/* A value that is no dtype has a NULL name and size 0. */
const gxi_dtype_traits *gxi_dtype(gx_dtype dtype);

#endif
