#pragma once

#include "common.cuh"

struct Tile {
    u32 batch, split, down, across;
};

// Tiles are numbered down a band of rows before they move right, so that those in progress at one
// time share their rows of A and columns of B in the L2.
template <bool SPLITS_FIRST = false> DEVICE Tile find_tile(const gxi_kernel_gemm &g, u32 number) {
    u32 split = SPLITS_FIRST ? take_digit(number, g.splits) : 0;
    u32 band = take_digit(number, g.tiles_m * g.tiles_n);
    split = SPLITS_FIRST ? split : take_digit(number, g.splits);
    u32 across = take_digit(band, g.band * g.tiles_n);
    const u32 down = take_digit(across, min(g.band, g.tiles_m - band * g.band));
    return {number, split, band * g.band + down, across};
}

DEVICE int terms_of_split(const gxi_kernel_gemm &g, u32 split) {
    return (int)min(g.split_k, g.k - split * g.split_k);
}
