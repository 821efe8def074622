// Normalises each row of a product's values, and runs the rest of the chain on it. The second and
// third passes over a row find it in the cache.
//
// Defines: TEAM, the threads for a row: a warp or the block; and the epilogue's.
#include "epilogue.cuh"
#include "moments.cuh"

constexpr int THREADS = GXI_LAYERNORM_THREADS, RUN = 8, PIECE = 1 << 20;

DEVICE Value team_sum(Value own) {
    own = sum_over_lanes<WARP>(own);
    if (TEAM == WARP)
        return own;
    __shared__ Value of_warps[THREADS / WARP];
    __syncthreads();
    if (threadIdx.x % WARP == 0)
        of_warps[threadIdx.x / WARP] = own;
    __syncthreads();
    Value total = 0;
#pragma unroll
    for (int warp = 0; warp < THREADS / WARP; warp++)
        total += of_warps[warp];
    return total;
}

DEVICE void normalise(const gxi_kernel_gemm &g, const Value *values, u64 number) {
    const int member = threadIdx.x % TEAM;
    const Value n = (Value)g.n;
    const auto each = [&](auto visit) {
#pragma unroll 8
        for (s64 j = member; j < g.n; j += TEAM)
            visit(values[j]);
    };
    const Normaliser normalised(Moments::of(n, each, [](Value own) { return team_sum(own); }), n,
                                Constant<0>().value(g));

    const u64 row = take_digit(number, (u64)g.m);
    for (s64 first = 0; first < g.n; first += PIECE, values += PIECE) {
        Output output = {g};
        output.move_to(number, 0, row, first, PIECE);
#pragma unroll 1
        for (int col = member; col < output.cols; col += RUN * TEAM)
            output.store(output.compute<RUN, 0, TEAM>(0, col, [&](int i) {
                return normalised(values[min(col + i * TEAM, output.cols - 1)]);
            }));
    }
}

extern "C" __global__ void __launch_bounds__(THREADS)
    layernorm(const __grid_constant__ gxi_kernel_layernorm job) {
    constexpr int TEAMS = THREADS / TEAM;
    const u64 rows = job.gemm.batch.count * job.gemm.m;
    wait_for_earlier_kernels();
    for (u64 row = (u64)blockIdx.x * TEAMS + threadIdx.x / TEAM; row < rows;
         row += (u64)gridDim.x * TEAMS)
        normalise(job.gemm, (const Value *)job.values + row * job.pitch, row);
}
