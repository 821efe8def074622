#ifndef GXI_CUDA_COST_MODEL_H
#define GXI_CUDA_COST_MODEL_H

#include "cuda/gemm_family.h"

typedef struct gxi_cuda_wgmma_work {
    bool a_in_registers;
    bool copies_a, copies_b;
    bool sums_a, sums_b;
} gxi_cuda_wgmma_work;

double gxi_cuda_mma_seconds(const gxi_cuda_product *product);
double gxi_cuda_wgmma_seconds(const gxi_cuda_product *product, const gxi_cuda_wgmma_work *work);
double gxi_cuda_split_sum_seconds(const gxi_cuda_product *product);

#endif
