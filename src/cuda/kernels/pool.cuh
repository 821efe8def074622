// What pooling's kernels share.
//
// Defines: TYPE, and LOWEST, its lowest value's bits; INDEX_TYPE, and INDEX_SIZE, which is 0
// without indices; CHANNELS_LAST, the order of the grid; DEEP, unless D is left as it is; DILATED,
// if any axis is.
#pragma once

#include "numbers.cuh"
#include "pool_params.h"

typedef TYPE Value;
typedef INDEX_TYPE Index;
enum { X, Y, INDICES, CARRIED };
enum { N, C, D, H, W, AXES };

#define POOL_KERNEL(name)                                                                          \
    extern "C" __global__ void __launch_bounds__(GXI_POOL_THREADS)                                 \
        name(const __grid_constant__ gxi_kernel_pool job)

// Integer sums saturate.
template <class Sum> DEVICE Value gradient_from(Sum sum) {
    constexpr int LEAST = (s8)LOWEST;
    if constexpr (sizeof(Value) == 1)
        return bit_cast<Value>((u8)(int)min(max(sum, (Sum)LEAST), (Sum)(LEAST + 255)));
    else
        return narrow<Value>(sum);
}
