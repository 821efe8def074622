/* Kernels on a device: found in memory or on disk, or compiled; then launched. The functions that
 * call the driver need the device's CUDA context to be current. */
#ifndef GXI_CUDA_KERNELS_H
#define GXI_CUDA_KERNELS_H

#include "cuda/device.h"

/* The options that every kernel gets on this device. */
gxi_kernel_source gxi_cuda_source(const gxi_cuda_device *device, const char *name, int threads);

/* The kernel stays loaded until gxi_cuda_unload_kernels. */
gx_status gxi_cuda_load_kernel(gxi_cuda_device *device, const gxi_kernel_source *source,
                               const gxi_cuda_kernel **kernel);
void gxi_cuda_unload_kernels(gxi_cuda_device *device);

/* Kernels take one struct. */
gx_status gxi_cuda_launch(const gxi_cuda_kernel *kernel, int64_t blocks, gx_stream stream,
                          const void *parameters);

#endif
