/* Packed B: for each `block_k` rows of B in turn, the panels that the driver would have packed. */
#ifndef GXI_CPU_PACKED_H
#define GXI_CPU_PACKED_H

#include "cpu/kernel.h"

/* Where the panel at (depth, col) of a packed k x n matrix starts. */
static inline int64_t gxi_cpu_packed_offset(const gxi_cpu_kernel *kernel, int64_t k, int64_t n,
                                            int64_t depth, int64_t col) {
    return depth / kernel->block_k * gxi_cpu_panel_bytes(kernel, kernel->block_k, n) +
           gxi_cpu_panel_bytes(kernel, gxi_min(kernel->block_k, k - depth), col);
}

gxi_packed_format gxi_cpu_packed_format(const gx_context *context, gx_dtype dtype, int64_t k,
                                        int64_t n);
gx_status gxi_cpu_pack_b(gx_context *context, const gxi_gemm_problem *problem, const void *b,
                         void *packed, gx_stream stream);

#endif
