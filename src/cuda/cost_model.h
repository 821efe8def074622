/* Estimates of how long a product takes, good enough to rank the ways of running it. */
#ifndef GXI_CUDA_COST_MODEL_H
#define GXI_CUDA_COST_MODEL_H

#include "cuda/gemm_family.h"

/* How each family would go about a product. Arrays are for A, then B. */
typedef struct gxi_cuda_wgmma_work {
    bool copies[2], sums[2];
    gxi_cuda_factor factors[2]; /* after any copy */
    bool checks_alignment;      /* in a pass that copies nothing if all is well */
    bool tma_stores;
} gxi_cuda_wgmma_work;

typedef struct gxi_cuda_mma_work {
    int stages, blocks_per_processor;
    double matrices_per_team;
} gxi_cuda_mma_work;

double gxi_cuda_mma_seconds(const gxi_cuda_product *product, const gxi_cuda_mma_work *work);
double gxi_cuda_wgmma_seconds(const gxi_cuda_product *product, const gxi_cuda_wgmma_work *work);
/* What f32 in thirds takes besides its wgmma kernel, if the thirds are so many bytes. */
double gxi_cuda_thirds_seconds(const gxi_cuda_product *product, int64_t bytes);

double gxi_cuda_split_sum_seconds(const gxi_cuda_product *product);

#endif
