/* A product split along k leaves partial sums in the workspace, and a second kernel adds them
 * and runs the epilogue. */
#ifndef GXI_CUDA_SPLIT_K_H
#define GXI_CUDA_SPLIT_K_H

#include "cuda/kernels.h"

/* Whether the second kernel's indices reach all of D. */
bool gxi_cuda_can_split(const gxi_gemm_problem *problem);

/* The elements of one split's partial sums. */
int64_t gxi_cuda_split_stride(const gxi_gemm_problem *problem);

/* Makes the problem write partial sums in place of D. */
void gxi_cuda_redirect_to_partials(gxi_gemm_problem *problem);

gxi_kernel_source gxi_cuda_split_sum_source(const gxi_cuda_device *device,
                                            const gxi_gemm_problem *problem);

/* `problem` and `args` are the whole problem's; the partial sums start the workspace. */
gx_status gxi_cuda_sum_splits(const gxi_cuda_device *device, const gxi_cuda_kernel *kernel,
                              const gxi_gemm_problem *problem, const gxi_gemm_args *args,
                              int64_t splits, bool accumulate);

#endif
