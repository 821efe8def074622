/* A and B as kernels see them: lines of bytes. Both are treated alike, as rows by k, where B's
 * "rows" are its columns. */
#ifndef GXI_CUDA_FACTOR_H
#define GXI_CUDA_FACTOR_H

#include "core/gemm_problem.h"
#include "cuda/kernels/params.h"

typedef struct gxi_cuda_factor {
    bool k_major;
    gxi_kernel_lines lines;
    gxi_kernel_batch distinct; /* the batch, with 1 for each axis along which it is broadcast */
} gxi_cuda_factor;

/* When planning there is no address: with NULL, the problem's note of its alignment stands in. */
gxi_cuda_factor gxi_cuda_factor_of(const gxi_gemm_problem *problem, gxi_operand operand,
                                   const void *data);

/* The same, with a line for each of its rows however far apart their terms lie. */
gxi_cuda_factor gxi_cuda_k_major_factor_of(const gxi_gemm_problem *problem, gxi_operand operand,
                                           const void *data);

/* The inverse, for an aligned copy in the scratch. */
gxi_matrix gxi_cuda_matrix_of(const gxi_cuda_factor *copy, gxi_operand operand, gx_dtype dtype);

/* Keeps `terms` of k, from `first_k`, which starts a tile. */
void gxi_cuda_slice_factor(gxi_cuda_factor *factor, int64_t first_k, int64_t terms);

static inline int64_t gxi_cuda_factor_bytes(const gxi_cuda_factor *factor) {
    return factor->distinct.count * factor->lines.count * factor->lines.length;
}

/* Prefetching more slows the previous kernel by as much as it saves this one. */
#define GXI_CUDA_MOST_WARMED_BYTES (4 << 20)

/* The `warmed_bytes` of its lines, in a launch of so many blocks. */
unsigned gxi_cuda_warmed_bytes(const gxi_cuda_factor *factor, int64_t blocks);

gxi_kernel_batch gxi_cuda_batch_of(const gxi_gemm_problem *problem);

/* Batch strides for storing each distinct matrix once, `size` apart. */
void gxi_cuda_dense_strides(const gxi_kernel_batch *distinct, int64_t size, long long *strides);

#endif
