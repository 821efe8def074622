// Adds the sums of a round of wgmma to a warp's totals, with their block's scales if there are any.
// Include the writer first.
//
// Defines: SCALE_BYTES, a stage's room for those.
#pragma once

#include "async_copy.cuh"
#include "block_scales.cuh"

#ifdef BLOCK_SCALES

constexpr bool HAS_BLOCK_SCALES = true;
// So many neighbouring columns lie in one block.
constexpr int SHARED_COLUMNS = !B_BLOCK_BITS ? 1 : TILE_N % 64 ? 32 : TILE_N % 128 ? 64 : 128;
constexpr int COLUMN_SCALES = TILE_N / SHARED_COLUMNS;
static_assert(SCALE_BYTES >= 4 * (TILE_M + COLUMN_SCALES), "the rows' scales, then the columns'");

// The producer's warp brings each step's scales along with its stage.
struct ScaleLoader {
    BlockScales scales;
    u32 row, col;

    DEVICE void move_to(u32 batch, u32 first_row, u32 first_col) {
        scales.move_to(batch);
        row = first_row;
        col = first_col;
    }
    DEVICE void load(int block, u8 *to, u32 barrier) const {
        const int lane = threadIdx.x % WARP;
#pragma unroll
        for (int i = 0; i < TILE_M; i += WARP)
            copy_part_async<4>(to + 4 * (lane + i),
                               (const u8 *)scales.of_row(row + lane + i, block), true);
#pragma unroll
        for (int i = 0; i < COLUMN_SCALES; i += WARP)
            if (lane + i < COLUMN_SCALES)
                copy_part_async<4>(
                    to + 4 * (TILE_M + lane + i),
                    (const u8 *)scales.of_column(col + SHARED_COLUMNS * (lane + i), block), true);
        barrier_arrive_after_copies(barrier);
    }
};

struct Promoter {
    static constexpr int COLUMNS = B_BLOCK_BITS ? COLUMN_SCALES : TILE_N / 4;
    f32 rows[2], cols[COLUMNS];

    DEVICE void take_scales(const u8 *stage, int warp, const Writer &writer) {
        const volatile f32 *const scales = (const f32 *)stage;
#pragma unroll
        for (int r = 0; r < 2; r++)
            rows[r] = scales[16 * warp + writer.y_of(r)];
#pragma unroll
        for (int i = 0; i < COLUMNS; i++)
            cols[i] = scales[TILE_M + (B_BLOCK_BITS ? i : writer.x_of(i / 2, i % 2))];
    }
    DEVICE void add(Sum &total, Sum sum, int i) const {
        add_scaled(total, sum,
                   rows[i / 2 % 2] *
                       cols[B_BLOCK_BITS ? 2 * i / SHARED_COLUMNS : i / 4 * 2 + i % 2]);
    }
};

#else

constexpr bool HAS_BLOCK_SCALES = false;

struct ScaleLoader {
    const gxi_kernel_gemm &g;

    template <class... Any> DEVICE void move_to(const Any &...) {}
    template <class... Any> DEVICE void load(const Any &...) {}
};

struct Promoter {
    template <class... Any> DEVICE void take_scales(const Any &...) {}
    DEVICE void add(Sum &total, Sum sum, int) const {
        total += sum;
    }
};

#endif
