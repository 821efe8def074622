/* Under the batch-invariant flag, only those ways may run a problem that all add its terms in one
 * order: along k from start to end, with the same instruction. */
#ifndef GXI_CUDA_BATCH_INVARIANCE_H
#define GXI_CUDA_BATCH_INVARIANCE_H

#include "cuda/gemm_family.h"

bool gxi_cuda_keeps_order(const gxi_cuda_product *product);

#endif
