/* How a block of the wgmma kernel divides its shared memory and its registers. */
#ifndef GXI_CUDA_WGMMA_BLOCK_H
#define GXI_CUDA_WGMMA_BLOCK_H

#include "cuda/cost_model.h"

#define GXI_WGMMA_STEP_BYTES 128

/* Of what is multiplied. A may be narrower. */
static inline int gxi_wgmma_element_bytes(const gxi_cuda_product *product) {
    return product->factor[GXI_B].lines.element_bytes;
}

/* NULL, or why the row's block cannot hold the product. */
const char *gxi_wgmma_refuse_block(const gxi_cuda_product *product);

/* Fills in what follows `tma_stores`. */
void gxi_wgmma_describe_block(const gxi_cuda_product *product, gxi_cuda_wgmma_work *work);

/* The orientations are those of the factors that it reads, after any copies. */
gxi_kernel_source gxi_wgmma_source(const gxi_cuda_product *product, bool a_k_major, bool b_k_major,
                                   bool tma_stores);

#endif
