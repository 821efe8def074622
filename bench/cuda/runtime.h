/* What the GPU's timing, floors and peers share. */
#ifndef BENCH_CUDA_RUNTIME_H
#define BENCH_CUDA_RUNTIME_H

#include "common/util.h"
#include "platform.h"

#include <cuda_runtime_api.h>
#include <stdlib.h>

#define REQUIRE_CUDA(call)                                                                         \
    do {                                                                                           \
        const cudaError_t error = (call);                                                          \
        if (error != cudaSuccess)                                                                  \
            fatal(EXIT_FAILURE, "%s: %s", #call, cudaGetErrorString(error));                       \
    } while (0)

floors cuda_measure_floors(const gx_device_info *device, gx_stream stream);

#endif
