#ifndef GXI_CUDA_GEMM_ALGORITHMS_H
#define GXI_CUDA_GEMM_ALGORITHMS_H

#include "core/backend.h"

/* Gives the context the rows that its device can run. */
void gxi_cuda_list_algorithms(gx_context *context);

#endif
