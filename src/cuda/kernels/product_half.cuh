// f16 and bf16 on tensor cores. Factors of i8 or fp8 are widened in registers.
#pragma once

#include "block.cuh"
#include "widening.cuh"

constexpr bool IN_BF16 = IS<A_TYPE, bf16> || IS<B_TYPE, bf16>;
// A fragment of bytes makes two. If bytes come with k contiguous, a lane keeps the four
// neighbouring terms that it loads, and the other factor follows that order.
constexpr bool WIDENS = sizeof(A_TYPE) == 1 || sizeof(B_TYPE) == 1;
constexpr bool REORDERS = (sizeof(A_TYPE) == 1 && A_K_MAJOR) || (sizeof(B_TYPE) == 1 && B_K_MAJOR);
constexpr int FRAGMENT_TERMS = WIDENS ? 32 : 16;
typedef Either<IN_BF16, bf16, f16> Half;

struct Halves {
    Fragment part[FRAGMENT_TERMS / 16];
};

template <class Tile> DEVICE Fragment load_halves(Tile tile, int row, int k, int lane) {
    if (!Tile::K_MAJOR) {
        const int term =
            REORDERS ? lane % 8 / 2 * 4 + lane / 16 * 2 + lane % 2 : lane / 16 * 8 + lane % 8;
        return load_matrices<true>(shared_address(tile.at(row + lane / 8 % 2 * 8, k + term)));
    }
    if (!REORDERS)
        return load_matrices<false>(shared_address(tile.at(row + lane % 16, k + lane / 16 * 8)));
    const uint2 upper = *(const uint2 *)tile.at(row + lane / 4, k + lane % 4 * 4);
    const uint2 lower = *(const uint2 *)tile.at(row + lane / 4 + 8, k + lane % 4 * 4);
    return {{upper.x, lower.x, upper.y, lower.y}};
}

template <bool IS_A, class Tile> DEVICE Halves load_operand(Tile tile, int row, int k, int lane) {
    typedef typename Tile::Element Element;
    Halves halves;
    if constexpr (sizeof(Element) == 1 && !REORDERS) {
        load_widened<Element, Half, false, Tile::LINE_BYTES>(halves.part, tile.data, row, k, lane);
    } else if constexpr (sizeof(Element) == 1) {
        const Fragment bytes = tile.bytes(row, k, lane);
#pragma unroll
        for (int i = 0; i < 8; i++)
            halves.part[i / 4].word[i % 4] =
                widen_pair<Element, Half>(bytes.word[i / 4 * 2 + i % 2], i & 2, (i & 2) + 1);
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
