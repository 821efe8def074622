// A layernorm of a warp's 16 rows of a wgmma tile. The blocks of a cluster have tiles side by side,
// and each reads the others' moments from their shared memory.
//
// A row's mean and squares share one word, whose last bit tells that it is new. So no fence is
// needed. Tiles take two places in turn: a block writes a place again only after reading what every
// other wrote for the next tile, and they wrote that after reading this.
//
// Defines: ROW_BLOCKS.
#pragma once

#include "cluster.cuh"
#include "moments.cuh"
#include "wgmma.cuh"

struct ClusterRows {
    u64 *const places; // the warp's 2 x 16, which start as 0
    const int lane;
    u32 turn = 0;

    DEVICE u32 place(int r) const {
        return shared_address(places + turn % 2 * 16 + 8 * r + lane / 4);
    }
    DEVICE u32 mark() const {
        return ~turn / 2 % 2;
    }

    DEVICE void publish(int r, Moments own) const {
        const u32 high = __float_as_uint(own.squares) & ~0u >> 1 | mark() << 31;
        if (lane % 4 == 0)
            store_for_cluster(place(r), (u64)high << 32 | __float_as_uint(own.pivot + own.drift));
    }

    // The four lanes that have a row share out the blocks.
    DEVICE Moments gather(int r, f32 pivot, int n) const {
        constexpr int EACH = (ROW_BLOCKS + 3) / 4;
        f32 counts[EACH], distances[EACH], squares = 0, moment = 0;
#pragma unroll
        for (int i = 0; i < EACH; i++) {
            const int block = min(lane % 4 + 4 * i, ROW_BLOCKS - 1);
            u64 word;
            do
                word = load_from_cluster(in_block(place(r), block));
            while (__any_sync(ALL_LANES, word >> 63 != mark()));
            const bool exists = lane % 4 + 4 * i < ROW_BLOCKS;
            counts[i] = exists ? min(n - block * TILE_N, TILE_N) : 0;
            distances[i] = __uint_as_float(word) - pivot;
            squares += exists ? fabsf(__uint_as_float(word >> 32)) : 0;
            moment = fmaf(counts[i], distances[i], moment);
        }
        const f32 drift = mean_of(sum_over_lanes<4>(moment), (f32)n);
#pragma unroll
        for (int i = 0; i < EACH; i++)
            squares = fmaf(counts[i] * (distances[i] - drift), distances[i] - drift, squares);
        return {pivot, drift, sum_over_lanes<4>(squares)};
    }

    // `values` hold the bits of f32, of which the first `cols` columns count.
    template <bool RAGGED>
    DEVICE Moments measure(const Sum (&values)[SUMS_PER_THREAD], int r, int cols) const {
        const auto each = [&](auto visit) {
#pragma unroll
            for (int i = 0; i < SUMS_PER_THREAD / 2; i++)
                if (!RAGGED || i / 2 * 8 + i % 2 < cols - lane % 4 * 2)
                    visit(bit_cast<f32>(values[i / 2 * 4 + 2 * r + i % 2]));
        };
        return Moments::of(cols, each, [](f32 own) { return sum_over_lanes<4>(own); });
    }

    DEVICE void normalise(Sum (&values)[SUMS_PER_THREAD], int cols, int n, f32 epsilon) {
        const Pair<Moments> own =
            cols == TILE_N
                ? Pair<Moments>{measure<false>(values, 0, cols), measure<false>(values, 1, cols)}
                : Pair<Moments>{measure<true>(values, 0, cols), measure<true>(values, 1, cols)};
        publish(0, own.a);
        publish(1, own.b);
        __syncwarp();
        const Normaliser normalised[] = {{gather(0, own.a.pivot, n), (f32)n, epsilon},
                                         {gather(1, own.b.pivot, n), (f32)n, epsilon}};
#pragma unroll
        for (int i = 0; i < SUMS_PER_THREAD; i++)
            values[i] = bit_cast<Sum>(normalised[i / 2 % 2](bit_cast<f32>(values[i])));
        turn++;
    }
};
