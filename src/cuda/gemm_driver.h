/* What every GPU algorithm shares: which way round to take the problem, how to split k, and the
 * sequence of launches. */
#ifndef GXI_CUDA_GEMM_DRIVER_H
#define GXI_CUDA_GEMM_DRIVER_H

#include "cuda/gemm_family.h"

/* The family's, then the one that adds split sums. */
#define GXI_CUDA_GEMM_KERNELS (GXI_CUDA_FAMILY_KERNELS + 1)

/* A schedule's state. */
typedef struct gxi_cuda_choice {
    bool transposed;
    /* One pass takes splits * split_k terms. Only a k whose sums could overflow takes several. */
    int64_t splits, split_k;
    const gxi_cuda_kernel *kernels[GXI_CUDA_GEMM_KERNELS];
} gxi_cuda_choice;

/* The `schedule` and `prepare` of every row. */
const char *gxi_cuda_schedule(const gx_context *context, const gxi_gemm_problem *problem,
                              gxi_gemm_schedule *schedule);
gx_status gxi_cuda_prepare(gx_context *context, const gxi_gemm_problem *problem,
                           gxi_gemm_schedule *schedule);

/* Schedules one way of running the problem, in about `splits` parts of k. */
const char *gxi_cuda_schedule_as(const gx_context *context, const gxi_gemm_problem *problem,
                                 bool transposed, int64_t splits, gxi_gemm_schedule *schedule);

/* The kernels that a schedule needs; places that it does not use keep no name. */
void gxi_cuda_list_kernels(const gx_context *context, const gxi_gemm_problem *problem,
                           const gxi_gemm_schedule *schedule,
                           gxi_kernel_source sources[GXI_CUDA_GEMM_KERNELS]);

#endif
