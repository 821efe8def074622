/* The passes over a factor that may come before a product: an aligned copy, and line sums. */
#ifndef GXI_CUDA_REPACK_H
#define GXI_CUDA_REPACK_H

#include "cuda/factor.h"
#include "cuda/kernels.h"

int64_t gxi_cuda_repack_pitch(int64_t lines, int64_t length);

gxi_kernel_source gxi_cuda_repack_source(const gxi_cuda_device *device, bool pointers, bool words);
gxi_kernel_source gxi_cuda_line_sums_source(const gxi_cuda_device *device);

/* What the copy of a factor would be, without an address, and would take. */
gxi_cuda_factor gxi_cuda_repacked(const gxi_cuda_factor *factor, bool transpose);
int64_t gxi_cuda_repack_bytes(const gxi_cuda_factor *factor, bool transpose);

/* Describes the copy of a factor to `to`, and turns `factor` into that copy. */
gxi_kernel_repack gxi_cuda_repack(gxi_cuda_factor *factor, bool transpose, void *to);

/* Has that copy leave out the aligned matrices of an array of addresses. */
void gxi_cuda_skip_aligned(gxi_kernel_repack *job);

/* Describes the summing of a k-major factor's lines into `to`. */
gxi_kernel_line_sums gxi_cuda_line_sums(const gxi_cuda_factor *factor, gx_dtype dtype,
                                        int64_t splits, int64_t split_k, void *to);

/* A copy in a launch of its own. With no `to`, it only loads the kernel. */
gx_status gxi_cuda_copy_alone(gxi_cuda_device *device, const char *name,
                              const gxi_cuda_factor *factor, int transposed_bytes, void *to,
                              int64_t pitch, gx_stream stream);

/* A gxi_backend's `transpose_words`. */
gx_status gxi_cuda_transpose_words(gxi_cuda_device *device, const gxi_gemm_problem *problem,
                                   const void *from, void *to, int64_t pitch, gx_stream stream);

#endif
