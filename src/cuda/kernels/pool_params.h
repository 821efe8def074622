/* The parameters of pooling's kernels. */
#ifndef GXI_CUDA_KERNELS_POOL_PARAMS_H
#define GXI_CUDA_KERNELS_POOL_PARAMS_H

#include "core/pool_elements.h"

#define GXI_POOL_THREADS 128
/* A tap's code has this many bits for each of W and H, and the rest of 16 for D. */
#define GXI_POOL_TAP_BITS 5

typedef struct gxi_kernel_pool {
    gxi_pool_geometry shape;
    void *data[GXI_POOL_OPERANDS];
    gxi_pool_tiles tiles;     /* only its grid, where each thread has a box of its own */
    int pitch[GXI_POOL_AXES]; /* how many rows or pixels of x lie from one slot to the next */
} gxi_kernel_pool;

#endif
