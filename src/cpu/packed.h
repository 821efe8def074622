/* Packed B: for each `block_k` rows of B in turn, the panels that the driver would have packed.
 * A dtype that every kernel converts is copied with k contiguous, since panels would be larger. */
#ifndef GXI_CPU_PACKED_H
#define GXI_CPU_PACKED_H

#include "cpu/kernel.h"

/* Where the panel at (depth, col) of a packed k x n matrix starts. */
static inline int64_t gxi_cpu_packed_offset(const gxi_cpu_kernel *kernel, int64_t k, int64_t n,
                                            int64_t depth, int64_t col) {
    return depth / kernel->block_k * gxi_cpu_panel_bytes(kernel, kernel->block_k, n) +
           gxi_cpu_panel_bytes(kernel, gxi_min(kernel->block_k, k - depth), col);
}

/* Copies k x cols of a packed int8 matrix, from (depth, col), back to rows of bytes. The part
 * starts at a panel and lies within one block of k. */
void gxi_cpu_unpack(const gxi_cpu_kernel *packer, const gxi_gemm_problem *problem,
                    const uint8_t *packed, const gxi_cpu_view *to, int64_t depth, int64_t k,
                    int64_t col, int64_t cols);

gxi_packed_format gxi_cpu_packed_format(const gx_context *context, gx_dtype dtype, int64_t k,
                                        int64_t n);
gx_status gxi_cpu_pack_b(gx_context *context, const gxi_gemm_problem *problem, const void *b,
                         void *packed, gx_stream stream);

#endif
