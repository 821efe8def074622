/* For a few rows of A and a B with n contiguous. It sweeps along a band of B's rows, zips each
 * piece into quads that stay in registers, and passes every row of A over them. The sums live in
 * the L1, since walking down B to keep them in registers would touch a new page at every step. */
#ifndef GXI_CPU_GENERIC_SWEEP_H
#define GXI_CPU_GENERIC_SWEEP_H

#include "cpu/generic/quads.h"

#define BAND_QUADS 4
#define BAND_ROWS (BAND_QUADS * QUAD)
#define SWEEP_BYTES INT64_C(24576) /* of sums: with a band of B, most of the L1 */

typedef vec band[BAND_QUADS][PANEL_VECTORS];

GXI_INLINE void add_row(vec *sums, bool first, const uint8_t *a, band b, bool b_signed) {
    vec row[PANEL_VECTORS];
    UNROLLED for (int v = 0; v < PANEL_VECTORS; v++) row[v] = first ? vec_splat(0) : sums[v];
    UNROLLED for (int q = 0; q < BAND_QUADS; q++) {
        const vec a_quad = a ? vec_load_splat(a + q * QUAD) : vec_splat(QUAD_OF_ONES);
        UNROLLED for (int v = 0; v < PANEL_VECTORS; v++) row[v] =
            vec_dot(row[v], a_quad, b[q][v], b_signed);
    }
    UNROLLED for (int v = 0; v < PANEL_VECTORS; v++) sums[v] = row[v];
}

/* Adds `depth` x `cols` of B, from (p, col), to one panel's sums: each row's, then the columns'. */
GXI_INLINE void add_piece(vec *sums, const gxi_cpu_strip *strip, int64_t p, int64_t depth,
                          int64_t col, int64_t cols, bool b_signed) {
    const gxi_cpu_view from = {strip->b.data + p * strip->b.row_stride + col, strip->b.row_stride,
                               1, strip->b.dtype};
    band b;
    UNROLLED for (int q = 0; q < BAND_QUADS; q++) load_quads(b[q], &from, q * QUAD, depth, cols);
    UNROLLED for (int i = 0; i < BAND_ROWS; i++)
        prefetch(from.data, (i + BAND_ROWS) * from.row_stride);
    const uint8_t *a = strip->a + p;
    for (int64_t i = 0; i < strip->rows; i++, sums += PANEL_VECTORS, a += strip->a_stride) {
        if (!a)
            __builtin_unreachable();
        add_row(sums, false, a, b, b_signed);
    }
    if (strip->a_zero)
        add_row(sums, false, NULL, b, b_signed);
}

GXI_INLINE void store_panel(const gxi_cpu_strip *strip, int64_t col, const vec *sums) {
    vec col_sums[PANEL_VECTORS] = {0};
    if (strip->a_zero) {
        memcpy(col_sums, sums + strip->rows * PANEL_VECTORS, sizeof col_sums);
        vec_transpose_lanes(col_sums);
    }
    for (int64_t i = 0; i < strip->rows; i++, sums += PANEL_VECTORS) {
        vec dots[PANEL_VECTORS] = {sums[0], sums[1], sums[2], sums[3]};
        vec_transpose_lanes(dots);
        UNROLLED for (int v = 0; v < PANEL_VECTORS; v++) if (col + v * VEC_WORDS < strip->cols)
            store_sums(strip, i, col + v * VEC_WORDS, dots[v], col_sums[v]);
    }
}

GXI_INLINE void multiply_by_sweeps(const gxi_cpu_strip *given, bool b_signed) {
    const gxi_cpu_strip strip = *given; /* a copy, which stores to the sums cannot alias */
    const int64_t panel_vectors = (strip.rows + (strip.a_zero != NULL)) * PANEL_VECTORS;
    const int64_t width = SWEEP_BYTES / (panel_vectors * VEC_BYTES) * PANEL_COLS;
    for (int64_t first = 0; first < strip.cols; first += width) {
        const int64_t end = gxi_min(first + width, strip.cols);
        memset(strip.scratch, 0, gxi_ceil_div(end - first, PANEL_COLS) * panel_vectors * VEC_BYTES);
        for (int64_t p = 0; p < strip.k; p += BAND_ROWS) {
            const int64_t depth = gxi_min(BAND_ROWS, strip.k - p);
            vec *sums = strip.scratch;
            for (int64_t col = first; col < end; col += PANEL_COLS, sums += panel_vectors) {
                if (depth == BAND_ROWS && end - col >= PANEL_COLS)
                    add_piece(sums, &strip, p, BAND_ROWS, col, PANEL_COLS, b_signed);
                else
                    add_piece(sums, &strip, p, depth, col, gxi_min(PANEL_COLS, end - col),
                              b_signed);
            }
        }
        const vec *sums = strip.scratch;
        for (int64_t col = first; col < end; col += PANEL_COLS, sums += panel_vectors)
            store_panel(&strip, col, sums);
    }
}

#endif
