// A kernel's entry point, which calls run(Grid, const Parameters &).
//
// Defines, optionally: GROUPED, for a kernel that stands for several launches. Each has a run of
// the blocks, and its parameters in a table.
#pragma once
#include "common.cuh"

// In place of blockIdx.x and gridDim.x.
struct Grid {
    u32 block, blocks;
};

template <class Job> struct Pair { Job a, b; };

#ifdef GROUPED

// A search in which each lane probes one place.
DEVICE u32 find_member(const gxi_kernel_members &members) {
    u32 first = 0;
    for (u32 count = members.count; count > 1;) {
        const u32 step = (count + WARP - 1) / WARP;
        const u32 last = min(first + (threadIdx.x % WARP + 1) * step, members.count) - 1;
        first += step * __popc(__ballot_sync(ALL_LANES, members.ends[last] <= blockIdx.x));
        count = step;
    }
    return __shfl_sync(ALL_LANES, first, 0); // tells the compiler that all lanes agree
}

#define DEFINE_KERNEL(name, Parameters, threads, min_blocks)                                       \
    extern "C" __global__ void __launch_bounds__(threads, min_blocks)                              \
        name(const gxi_kernel_members members) {                                                   \
        constexpr u64 STRIDE =                                                                     \
            (sizeof(Parameters) + GXI_MEMBER_ALIGNMENT - 1) & -GXI_MEMBER_ALIGNMENT;               \
        wait_for_earlier_kernels();                                                                \
        const u32 member = find_member(members), first = member ? members.ends[member - 1] : 0;    \
        run({blockIdx.x - first, members.ends[member] - first},                                    \
            *(const Parameters *)(members.parameters + member * STRIDE));                          \
    }

#else

#define DEFINE_KERNEL(name, Parameters, threads, min_blocks)                                       \
    extern "C" __global__ void __launch_bounds__(threads, min_blocks)                              \
        name(const __grid_constant__ Parameters parameters) {                                      \
        run({blockIdx.x, gridDim.x}, parameters);                                                  \
    }

#endif
