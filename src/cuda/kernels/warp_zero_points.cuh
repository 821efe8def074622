// Zero points for a warp's part of a wgmma tile. Include the writer first.
#pragma once

#include "zero_points.cuh"

// The sums along k of a lane's two rows of A, as one more product, with eight columns of ones.
struct RowSums {
    u32 ones; // the address of 256 of them
    s32 sum[4];

#if HAS_B_ZERO
#define ADD_ROWS(a_operand)                                                                        \
    asm volatile("{ .reg .pred add; setp.ne.b32 add, %10, 0;\n"                                    \
                 "wgmma.mma_async.sync.aligned.m64n8k32.s32." QUOTE(                               \
                     A_TYPE) ".u8 "                                                                \
                             "{%0, %1, %2, %3}, " a_operand ", %9, add; }"                         \
                 : "+r"(sum[0]), "+r"(sum[1]), "+r"(sum[2]), "+r"(sum[3])                          \
                 : "r"(f.word[0]), "r"(f.word[1]), "r"(f.word[2]), "r"(f.word[3]), "l"(a),         \
                   "l"((u64)(ones & 0x3ffff) >> 4 | 8 << 16 | 8ull << 32), "r"(adds)               \
                 : "memory")
#else
#define ADD_ROWS(a_operand)
#endif
    DEVICE void add(u64 a, int adds) {
        const Fragment f = {};
        ADD_ROWS("%8");
    }
    DEVICE void add(Fragment f, int adds) {
        const u64 a = 0;
        ADD_ROWS("{%4, %5, %6, %7}");
    }

    // After wgmma_finish.
    DEVICE u32 of_row(int r) {
        asm volatile("" : "+r"(sum[2 * r])::"memory");
        return sum[2 * r];
    }
};

#if HAS_A_ZERO || HAS_B_ZERO
// The other terms are loaded while the product runs. A lane keeps those of its own two rows, and of
// one column in each slice.
struct WarpZeroPoints {
    ZeroTerms rows[2], cols[SLICES];

    DEVICE void load(const gxi_kernel_gemm &g, const gxi_kernel_tma &tma, const Tile &tile,
                     const Writer &writer, int lane) {
        const int none = 0;
        View<const int> b_sums;
        b_sums.move_to(g, tma.b_sums, tile.batch, tile.split, 0);
#pragma unroll
        for (int r = 0; r < 2; r++)
            rows[r] =
                row_terms(g, tile.batch, min(writer.row + writer.y_of(r), (u32)g.m - 1), &none);
#pragma unroll
        for (int slice = 0; slice < SLICES; slice++) {
            const u32 col = min(writer.col + 32 * slice + lane, (u32)g.n - 1);
            cols[slice] = column_terms(g, tile.batch, col, b_sums.corner + col);
            if (SPLITS_IN_CLUSTER && tile.split > 0 && tma.b_sums.row_stride == 0)
                cols[slice].sum = 0;
        }
    }

    DEVICE void remove(Sum (&sums)[SUMS_PER_THREAD], RowSums &row_sums, const Writer &writer,
                       int terms) {
#pragma unroll
        for (int r = 0; HAS_B_ZERO && r < 2; r++)
            rows[r].sum = row_sums.of_row(r);
#pragma unroll
        for (int i = 0; i < SUMS_PER_THREAD / 2; i++) {
            const int slice = i / 8, x = writer.x_of(i / 2 % 4, i % 2);
            const ZeroTerms col = {HAS_B_ZERO ? __shfl_sync(ALL_LANES, cols[slice].zero, x) : 0,
                                   HAS_A_ZERO ? __shfl_sync(ALL_LANES, cols[slice].sum, x) : 0};
#pragma unroll
            for (int r = 0; r < 2; r++) {
                Sum &sum = sums[i / 2 * 4 + 2 * r + i % 2];
                sum = remove_zero_points(sum, rows[r], col, terms);
            }
        }
    }
};
#else
struct WarpZeroPoints {
    template <class... Any> DEVICE void load(const Any &...) {}
    template <class... Any> DEVICE void remove(const Any &...) {}
};
#endif
