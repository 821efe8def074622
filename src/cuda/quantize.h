#ifndef GXI_CUDA_QUANTIZE_H
#define GXI_CUDA_QUANTIZE_H

#include "core/backend.h"

/* A gxi_backend's `quantize`, with the device's CUDA context current. */
gx_status gxi_cuda_quantize(gx_context *context, const gxi_quantize_problem *problem,
                            gx_stream stream);

#endif
