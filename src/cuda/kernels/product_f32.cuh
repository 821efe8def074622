// f32 and c64 by plain FMA. A lane loads the two rows and four columns of its own sums.
#pragma once

#include "patch.cuh"

constexpr int FRAGMENT_TERMS = 16 / sizeof(A_TYPE);

template <bool IS_A, class Tile> DEVICE auto load_operand(Tile tile, int row, int k, int lane) {
    return load_patch<(IS_A ? 2 : 4), FRAGMENT_TERMS>(
        tile, row + (IS_A ? lane / 4 * 2 : lane % 4 * 4), k);
}

template <class A, class B> DEVICE void add_product(Block &block, const A &a, const B &b) {
    add_patches(block.sum, a, b, [](auto sum, const auto &rows, const auto &cols) {
#pragma unroll
        for (int i = 0; i < 8 * FRAGMENT_TERMS; i++) {
            const int p = i / 8, r = i / 4 % 2, j = i % 4;
            sum(r, j) = fmaf(rows.at[r][p], cols.at[j][p], sum(r, j));
        }
    });
}
