/* For a few rows of A and a B with k contiguous: whole vectors along k, read in place, and summed
 * across only at the end. */
#ifndef GXI_CPU_GENERIC_DOT_H
#define GXI_CPU_GENERIC_DOT_H

#include "cpu/generic/quads.h"

#define DOT_ROWS 6
#define DOT_COLS INT64_C(4)
#define DOT_GROUPS (VEC_WORDS / DOT_COLS)
#define DOT_BLOCK_K 4096

typedef struct dot_scratch {
    /* For each row and each DOT_COLS columns, their sums within each 128-bit lane. */
    vec partial[GXI_CPU_MAX_STRIP_ROWS + 1][DOT_GROUPS];
    uint8_t ones[DOT_BLOCK_K];
} dot_scratch;

typedef struct dot_tile {
    const uint8_t *const *a;
    const uint8_t *b[DOT_COLS];
    int64_t k;
    /* The passes over some columns of B share out the prefetching of the next, which keeps the
     * memory busy throughout: this one starts `ahead` bytes on, and moves by `pace` each step. */
    int64_t ahead, pace;
    vec *partial;
} dot_tile;

GXI_INLINE void dot_step(vec sums[DOT_ROWS][DOT_COLS], const dot_tile *tile, int64_t p,
                         int64_t count, int rows, bool b_signed) {
    vec b[DOT_COLS];
    UNROLLED for (int j = 0; j < DOT_COLS; j++) {
        b[j] = load_line(tile->b[j] + p, 1, count);
        prefetch(tile->b[j], tile->ahead + (int64_t)((uint64_t)p / VEC_BYTES) * tile->pace);
    }
    UNROLLED for (int i = 0; i < rows; i++) {
        const vec a = vec_load(tile->a[i] + p);
        UNROLLED for (int j = 0; j < DOT_COLS; j++) sums[i][j] =
            vec_dot(sums[i][j], a, b[j], b_signed);
    }
}

GXI_INLINE void dot_rows(const dot_tile *tile, int rows, bool b_signed) {
    vec sums[DOT_ROWS][DOT_COLS];
    UNROLLED for (int i = 0; i < rows; i++) UNROLLED for (int j = 0; j < DOT_COLS; j++) sums[i][j] =
        vec_splat(0);
    int64_t p = 0;
    for (; p + VEC_BYTES <= tile->k; p += VEC_BYTES)
        dot_step(sums, tile, p, VEC_BYTES, rows, b_signed);
    if (p < tile->k)
        dot_step(sums, tile, p, tile->k - p, rows, b_signed);
    UNROLLED for (int i = 0; i < rows; i++) {
        vec_transpose_words(sums[i]);
        tile->partial[i * DOT_GROUPS] = sums[i][0] + sums[i][1] + sums[i][2] + sums[i][3];
    }
}

GXI_INLINE void dot_some_rows(const dot_tile *tile, int64_t rows, bool b_signed) {
    UNROLLED for (int constant = 1; constant <= DOT_ROWS; constant++) if (rows == constant)
        dot_rows(tile, constant, b_signed);
}

GXI_INLINE vec sum_partials(const vec partial[DOT_GROUPS]) {
    vec v[DOT_GROUPS] = {partial[0], partial[1], partial[2], partial[3]};
    vec_transpose_lanes(v);
    return v[0] + v[1] + v[2] + v[3];
}

GXI_INLINE void multiply_by_dots(const gxi_cpu_strip *strip, bool b_signed) {
    dot_scratch *scratch = strip->scratch;
    const uint8_t *a[GXI_CPU_MAX_STRIP_ROWS + 1];
    int64_t rows = 0;
    for (; rows < strip->rows; rows++)
        a[rows] = strip->a + rows * strip->a_stride;
    if (strip->a_zero) {
        /* A row of ones gives B's column sums. */
        for (int64_t p = 0; p < strip->k; p += VEC_BYTES)
            vec_store(scratch->ones + p, vec_splat(QUAD_OF_ONES));
        a[rows++] = scratch->ones;
    }
    const int64_t passes = gxi_ceil_div(rows, DOT_ROWS), height = gxi_ceil_div(rows, passes);

    dot_tile tile = {.k = strip->k, .pace = VEC_BYTES / passes};
    for (int64_t col = 0; col < strip->cols; col += VEC_WORDS) {
        for (int64_t group = 0; group < DOT_GROUPS; group++) {
            const int64_t first = col + group * DOT_COLS;
            if (first >= strip->cols)
                break;
            /* Past the edge the last column is repeated, and its sums dropped. */
            UNROLLED for (int j = 0; j < DOT_COLS; j++) tile.b[j] =
                gxi_cpu_at(&strip->b, 0, gxi_min(first + j, strip->cols - 1));
            tile.ahead = DOT_COLS * strip->b.col_stride;
            for (int64_t row = 0; row < rows;
                 row += height, tile.ahead += tile.k / VEC_BYTES * tile.pace) {
                tile.a = a + row;
                tile.partial = &scratch->partial[row][group];
                dot_some_rows(&tile, gxi_min(height, rows - row), b_signed);
            }
        }
        const vec col_sums = sum_partials(scratch->partial[rows - 1]);
        for (int64_t row = 0; row < strip->rows; row++)
            store_sums(strip, row, col, sum_partials(scratch->partial[row]), col_sums);
    }
}

#endif
