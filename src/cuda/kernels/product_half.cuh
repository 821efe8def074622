// f16 and bf16 on tensor cores. Factors of i8 or fp8 are widened in registers.
#pragma once

#include "block.cuh"

constexpr bool IN_BF16 = IS<A_TYPE, bf16> || IS<B_TYPE, bf16>;
// A fragment of bytes makes two. A lane then has four neighbouring k in each, in both factors.
constexpr bool WIDENS = sizeof(A_TYPE) == 1 || sizeof(B_TYPE) == 1;
constexpr int FRAGMENT_TERMS = WIDENS ? 32 : 16;

struct Halves {
    Fragment part[FRAGMENT_TERMS / 16];
};

template <class Tile> DEVICE Fragment load_halves(Tile tile, int row, int k, int lane) {
    if (!Tile::K_MAJOR) {
        const int term =
            WIDENS ? lane % 8 / 2 * 4 + lane / 16 * 2 + lane % 2 : lane / 16 * 8 + lane % 8;
        return load_matrices<true>(shared_address(tile.at(row + lane / 8 % 2 * 8, k + term)));
    }
    if (!WIDENS)
        return load_matrices<false>(shared_address(tile.at(row + lane % 16, k + lane / 16 * 8)));
    const uint2 upper = *(const uint2 *)tile.at(row + lane / 4, k + lane % 4 * 4);
    const uint2 lower = *(const uint2 *)tile.at(row + lane / 4 + 8, k + lane % 4 * 4);
    return {{upper.x, lower.x, upper.y, lower.y}};
}

template <bool IS_A, class Tile> DEVICE Halves load_operand(Tile tile, int row, int k, int lane) {
    typedef typename Tile::Element Element;
    Halves halves;
    if constexpr (sizeof(Element) == 1) {
        const Fragment bytes = tile.bytes(row, k, lane);
#pragma unroll
        for (int i = 0; i < 8; i++)
            halves.part[i / 4].word[i % 4] =
                IN_BF16 ? widen_pair<Element, bf16>(bytes.word[i / 4 * 2 + i % 2], i / 2 % 2)
                        : widen_pair<Element, f16>(bytes.word[i / 4 * 2 + i % 2], i / 2 % 2);
    } else {
#pragma unroll
        for (int i = 0; i < FRAGMENT_TERMS / 16; i++)
            halves.part[i] = load_halves(tile, row, k + 16 * i, lane);
    }
    return halves;
}

DEVICE void add_product(Block &block, const Halves &a, const Halves &b) {
#pragma unroll
    for (int i = 0; i < FRAGMENT_TERMS / 16; i++) {
        if (IN_BF16) {
            ADD_FRAGMENTS("mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32", "+f", block,
                          a.part[i], b.part[i]);
        } else {
            ADD_FRAGMENTS("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32", "+f", block,
                          a.part[i], b.part[i]);
        }
    }
}
