// A consumer warp's way out for a c64 product, in place of the slice writer. thirds.cu made each
// part of a row or column a real one of its own, placed so that a thread has all four products of
// an element. k is long enough here that plain stores will do.
#pragma once

#include "epilogue.cuh"
#include "tile_order.cuh"
#include "wgmma.cuh"

struct Writer {
    const gxi_kernel_gemm &g;
    const gxi_kernel_tma &tma;
    u8 *const buffers, *const exchange;
    const int lane;
    Output output = {g};

    DEVICE void move_to(const Tile &tile, u32 first_row, u32 first_col) {
        output.move_to(tile.batch, tile.split, first_row / 2, first_col / 2, TILE_N / 2);
    }

    DEVICE void take(const Sum (&sums)[SUMS_PER_THREAD]) const {
        constexpr int RUN = 8;
#pragma unroll
        for (int first = 0; first < SUMS_PER_THREAD / 4; first += RUN)
            output.store(output.compute<RUN, 0, 4>(lane / 4, 4 * first + lane % 4, [&](int i) {
                const Sum *const products = &sums[4 * (first + i)];
                return c64{products[0] - products[3], products[1] + products[2]};
            }));
    }

    DEVICE void send_held(int) {}
    DEVICE void finish() const {}
};
