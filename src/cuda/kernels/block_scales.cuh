// Scales for blocks of 128 terms. Each block's sums are scaled and added to totals of f32, which
// take the place of the sums, as their bits.
//
// Defines, if there are such scales: BLOCK_SCALES; A_BLOCK_BITS and B_BLOCK_BITS, where 2^this rows
// of A or columns of B share a scale.
#pragma once

#include "numbers.cuh"
#include "view.cuh"

#ifdef BLOCK_SCALES

constexpr int BLOCK_TERMS = 128;

// Rows and columns count from the start of D. Those past its edge take the last one's scale.
struct BlockScales {
    const gxi_kernel_gemm &g;
    View<const f32> a, b;

    DEVICE const gxi_kernel_matrix &matrix(int factor) const {
        return g.chain.inputs[GXI_KERNEL_A_BLOCKS + factor];
    }
    template <class Index> DEVICE void move_to(Index batch) {
        a.move_to(g, matrix(0), batch, 0, 0);
        b.move_to(g, matrix(1), batch, 0, 0);
    }
    template <class Index> DEVICE const f32 *of_row(Index row, int block) const {
        return a.at(matrix(0), min(row, (Index)g.m - 1) >> A_BLOCK_BITS, block);
    }
    template <class Index> DEVICE const f32 *of_column(Index col, int block) const {
        return b.at(matrix(1), block, min(col, (Index)g.n - 1) >> B_BLOCK_BITS);
    }
};

// Integers are not fused, so that every CPU can give the same bits.
DEVICE void add_scaled(s32 &total, s32 sum, f32 scale) {
    total = __float_as_int(__int_as_float(total) + (f32)sum * scale);
}

DEVICE void add_scaled(f32 &total, f32 sum, f32 scale) {
    total = fmaf(sum, scale, total);
}

#endif
