#ifndef GXI_CUDA_LAYERNORM_H
#define GXI_CUDA_LAYERNORM_H

#include "cuda/device.h"

/* A gxi_backend's `normalise`. */
gx_status gxi_cuda_normalise(gxi_cuda_device *device, const gxi_gemm_problem *problem,
                             const gxi_gemm_args *args);

#endif
