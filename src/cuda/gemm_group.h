#ifndef GXI_CUDA_GEMM_GROUP_H
#define GXI_CUDA_GEMM_GROUP_H

#include "core/backend.h"

/* A gxi_backend's `run_group`, with the device's CUDA context current. */
gx_status gxi_cuda_run_group(gx_context *context, gxi_gemm_member *members, int64_t count,
                             gx_stream stream);

#endif
