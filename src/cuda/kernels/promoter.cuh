// Adds the sums of a round of wgmma to a warp's totals, with their block's scales if there are any.
// Include the writer first.
#pragma once

#include "block_scales.cuh"

#ifdef BLOCK_SCALES

// A round is shorter than a load. So four lanes that need the same scales each load those of one of
// the next four rounds, and pass them on in turn.
struct Promoter {
    // So many neighbours lie in one block, unless each column has a scale.
    static constexpr int SHARED_COLUMNS = TILE_N % 64 ? 32 : 64;
    static constexpr int COLUMNS = B_BLOCK_BITS ? TILE_N / SHARED_COLUMNS : TILE_N / 4, TURNS = 4;
    struct Round {
        f32 rows[2], cols[COLUMNS];
    };
    BlockScales scales;
    u32 row, col;
    int round, last;
    Round present, held, coming;

    DEVICE void load(int first, const Writer &writer) {
        const int for_rows = min(first + writer.lane % TURNS, last);
        const int for_cols = min(first + writer.lane / 4 % TURNS, last);
#pragma unroll
        for (int r = 0; r < 2; r++)
            coming.rows[r] = scales.of_row(row + writer.y_of(r), for_rows);
#pragma unroll
        for (int i = 0; i < COLUMNS; i++)
            coming.cols[i] = scales.of_column(
                col + (B_BLOCK_BITS ? SHARED_COLUMNS * i : writer.x_of(i / 2, i % 2)), for_cols);
    }

    DEVICE void move_to(u32 batch, u32 first_row, u32 first_col, int rounds, const Writer &writer) {
        scales.move_to(batch);
        row = first_row;
        col = first_col;
        round = 0;
        last = rounds - 1;
        load(0, writer);
    }

    DEVICE void take_scales(const Writer &writer) {
        const int turn = round++ % TURNS, lane = writer.lane;
        if (turn == 0) {
            held = coming;
            load(round - 1 + TURNS, writer);
        }
#pragma unroll
        for (int r = 0; r < 2; r++)
            present.rows[r] = __shfl_sync(ALL_LANES, held.rows[r], turn, TURNS);
#pragma unroll
        for (int i = 0; i < COLUMNS; i++)
            present.cols[i] = __shfl_sync(ALL_LANES, held.cols[i], 4 * turn + lane % 4);
    }
    DEVICE void add(Sum &total, Sum sum, int i) const {
        add_scaled(total, sum,
                   present.rows[i / 2 % 2] *
                       present.cols[B_BLOCK_BITS ? 2 * i / SHARED_COLUMNS : i / 4 * 2 + i % 2]);
    }
};

#else

struct Promoter {
    const gxi_kernel_gemm &g;

    template <class... Any> DEVICE void move_to(const Any &...) {}
    DEVICE void take_scales(const Writer &) {}
    DEVICE void add(Sum &total, Sum sum, int) const {
        total += sum;
    }
};

#endif
