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

#ifdef GROUPED

DEVICE u64 padded(u64 bytes) {
    return (bytes + GXI_MEMBER_ALIGNMENT - 1) & -GXI_MEMBER_ALIGNMENT;
}

// A search in which each lane probes one place.
DEVICE u32 find_member(const u32 *ends, u32 members) {
    u32 first = 0;
    for (u32 count = members; count > 1;) {
        const u32 step = (count + WARP - 1) / WARP;
        const u32 last = min(first + (threadIdx.x % WARP + 1) * step, members) - 1;
        first += step * __popc(__ballot_sync(ALL_LANES, ends[last] <= blockIdx.x));
        count = step;
    }
    return __shfl_sync(ALL_LANES, first, 0); // tells the compiler that all lanes agree
}

template <class Parameters, class Run>
DEVICE void run_member(const gxi_kernel_members &members, Run run) {
    if (members.long_table)
        wait_for_earlier_kernels();
    const u8 *const table = members.long_table ? members.long_table : members.short_table;
    const u32 *const ends = (const u32 *)table;
    const u32 member = find_member(ends, members.count), first = member ? ends[member - 1] : 0;
    run(Grid{blockIdx.x - first, ends[member] - first},
        *(const Parameters *)(table + padded(members.count * sizeof(u32)) +
                              member * padded(sizeof(Parameters))));
}

#define DEFINE_KERNEL(name, Parameters, threads, min_blocks)                                       \
    extern "C" __global__ void __launch_bounds__(threads, min_blocks)                              \
        name(const __grid_constant__ gxi_kernel_members members) {                                 \
        run_member<Parameters>(members, [](Grid grid, const Parameters &own) { run(grid, own); }); \
    }

#else

#define DEFINE_KERNEL(name, Parameters, threads, min_blocks)                                       \
    extern "C" __global__ void __launch_bounds__(threads, min_blocks)                              \
        name(const __grid_constant__ Parameters parameters) {                                      \
        run({blockIdx.x, gridDim.x}, parameters);                                                  \
    }

#endif
