/* Estimates of how long a product takes, good enough to rank the ways of running it. */
#ifndef GXI_CUDA_COST_MODEL_H
#define GXI_CUDA_COST_MODEL_H

#include "cuda/gemm_family.h"

/* How the wgmma family would go about a product. Arrays are for A, then B. */
typedef struct gxi_cuda_wgmma_work {
    bool copies[2], sums[2], kernel_transposes[2];
    bool tma_stores;
} gxi_cuda_wgmma_work;

double gxi_cuda_mma_seconds(const gxi_cuda_product *product, int stages, int blocks_per_processor);
double gxi_cuda_wgmma_seconds(const gxi_cuda_product *product, const gxi_cuda_wgmma_work *work);
double gxi_cuda_split_sum_seconds(const gxi_cuda_product *product);

#endif
