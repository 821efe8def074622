// Adds up the splits of a wgmma tile, where the blocks of a cluster take one each. A warp's rows go
// to one of the blocks, which adds the others' to its own in a fixed order, and writes them.
//
// Defines: SPLITS_IN_CLUSTER.
#pragma once

#include "tile_order.cuh"
#include "tma.cuh"
#include "wgmma.cuh"

DEVICE bool writes_rows(const gxi_kernel_gemm &g, const Tile &tile) {
    return !SPLITS_IN_CLUSTER || threadIdx.x / WARP % g.splits == tile.split;
}

// The sums arrive in place of the stages, since a block has no other tile. `barrier` is the warp's.
DEVICE void add_splits(const gxi_kernel_gemm &g, const Tile &tile, bool has_rows,
                       Sum (&sums)[SUMS_PER_THREAD], u8 *stages, u32 barrier) {
    constexpr int QUADS = SUMS_PER_THREAD / 4;
    typedef Vector<Sum, 4> Quad;
    const u32 warp = threadIdx.x / WARP, lane = threadIdx.x % WARP, others = g.splits - 1;
    const u32 writer = warp % g.splits;
    Quad *const first = (Quad *)stages + warp / g.splits * others * QUADS * WARP + lane;
    if (lane == 0) {
        barrier_init(barrier, 1);
        barrier_arrive_expecting(barrier, others * QUADS * WARP * sizeof(Quad));
        publish_barriers_to_cluster();
    }
    cluster_arrive_relaxed();
    cluster_wait();
    if (has_rows && writer != tile.split) {
        const u32 to = in_block(
            shared_address(first + (tile.split - (tile.split > writer)) * QUADS * WARP), writer);
#pragma unroll
        for (int i = 0; i < QUADS; i++)
            send_to_cluster(to + i * WARP * sizeof(Quad),
                            bit_cast<uint4>(Quad{
                                {sums[4 * i], sums[4 * i + 1], sums[4 * i + 2], sums[4 * i + 3]}}),
                            in_block(barrier, writer));
    } else if (has_rows) {
        barrier_wait(barrier, 0);
#pragma unroll 1
        for (u32 other = 0; other < others; other++)
#pragma unroll
            for (int i = 0; i < QUADS; i++) {
                const Quad part = first[(other * QUADS + i) * WARP];
#pragma unroll
                for (int e = 0; e < 4; e++)
                    sums[4 * i + e] = (Either<FLOAT_SUMS, f32, u32>)sums[4 * i + e] + part.at[e];
            }
    }
}
