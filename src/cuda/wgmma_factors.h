/* The passes that prepare the wgmma kernel's factors: copies, and sums for zero points. */
#ifndef GXI_CUDA_WGMMA_FACTORS_H
#define GXI_CUDA_WGMMA_FACTORS_H

#include "cuda/gemm_family.h"

/* What happens to a factor before the product. */
typedef struct gxi_wgmma_preparation {
    bool transposes;
    bool copies;                    /* at the address in hand */
    bool copies_misaligned;         /* only those matrices, of an array of addresses */
    bool sums;                      /* B's, in a pass. The kernel finds A's itself */
    int64_t copy_bytes, sums_bytes; /* the scratch set aside */
} gxi_wgmma_preparation;

/* Only `copies` depends on the address: the kernel and the scratch are fixed by then. */
gxi_wgmma_preparation gxi_wgmma_preparation_of(const gxi_cuda_product *product,
                                               gxi_operand operand);

/* Queues the passes, and leaves in `factors` what the product is to read. */
gx_status gxi_wgmma_prepare_factors(const gxi_cuda_product *product,
                                    const gxi_cuda_kernel *const *kernels, char *scratch,
                                    gxi_cuda_queue queue, gxi_cuda_factor factors[2],
                                    gxi_kernel_tma *tma);

#endif
