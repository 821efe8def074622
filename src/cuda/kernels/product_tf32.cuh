// f32 and c64, rounded to TF32, on tensor cores. A lane takes two neighbouring terms of each factor
// for the hardware's t and t + 4.
#pragma once
#include "patch.cuh"

constexpr int FRAGMENT_TERMS = 8;

DEVICE f32 round_to_tf32(f32 value) {
    u32 bits;
    asm("cvt.rna.tf32.f32 %0, %1;" : "=r"(bits) : "f"(value));
    return __uint_as_float(bits);
}

DEVICE c64 round_to_tf32(c64 value) {
    return {round_to_tf32(value.re), round_to_tf32(value.im)};
}

template <bool IS_A, class Tile> DEVICE auto load_operand(Tile tile, int row, int k, int lane) {
    auto patch = load_patch<2, 2>(tile, row + lane / 4 * 2, k + lane % 4 * 2);
#pragma unroll
    for (int i = 0; i < 4; i++)
        patch.at[i % 2][i / 2] = round_to_tf32(patch.at[i % 2][i / 2]);
    return patch;
}

DEVICE Fragment fragment_of(const Patch<f32, 2, 2> &patch) {
    return {{__float_as_uint(patch.at[0][0]), __float_as_uint(patch.at[1][0]),
             __float_as_uint(patch.at[0][1]), __float_as_uint(patch.at[1][1])}};
}

template <class A> DEVICE void add_product(Block &block, const A &a, const A &b) {
    add_patches(block.sum, a, b, [](auto sum, const auto &rows, const auto &cols) {
        const Fragment x = fragment_of(rows), y = fragment_of(cols);
        ADD_FRAGMENTS("mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32", "+f", sum, x, y);
    });
}
