// Lets an earlier kernel decide, with no help from the host, which of two kernels does the work.
//
// Defines, optionally: RUNS_IF_FLAGGED, 0 or 1.
#pragma once

#include "common.cuh"

// For whole warps. All get the same answer.
DEVICE bool gate_is_closed(const gxi_kernel_gemm &g) {
#ifdef RUNS_IF_FLAGGED
    static_assert(GXI_GATE_FLAGS == WARP * sizeof(uint4), "a warp reads them all at once");
    wait_for_earlier_kernels();
    const uint4 flags = __ldcg((const uint4 *)g.gate + threadIdx.x % WARP);
    return __any_sync(ALL_LANES, flags.x | flags.y | flags.z | flags.w) != RUNS_IF_FLAGGED;
#else
    return false;
#endif
}
