// Brings host data to the device as a kernel's parameters. Unlike the source of a copy, those are
// kept by a graph that captures the launch.
#include "common.cuh"

extern "C" __global__ void __launch_bounds__(GXI_UPLOAD_THREADS)
    upload(const __grid_constant__ gxi_kernel_upload job) {
    const u32 index = blockIdx.x * GXI_UPLOAD_THREADS + threadIdx.x;
    const bool exists = index * sizeof(uint4) < job.count;
    const uint4 value = ((const uint4 *)job.bytes)[exists ? index : 0];
    wait_for_earlier_kernels();
    if (exists)
        ((uint4 *)job.to)[index] = value;
}
