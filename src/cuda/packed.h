/* A packed B is a k-major copy. Integers keep the sums of their columns too, for zero points. */
#ifndef GXI_CUDA_PACKED_H
#define GXI_CUDA_PACKED_H

#include "cuda/device.h"

/* A gxi_backend's `packed_format` and `pack_b`. */
gxi_packed_format gxi_cuda_packed_format(const gx_context *context, gx_dtype dtype, int64_t k,
                                         int64_t n);
gx_status gxi_cuda_pack_b(gxi_cuda_device *device, const gxi_gemm_problem *problem, const void *b,
                          void *packed, gx_stream stream);

#endif
