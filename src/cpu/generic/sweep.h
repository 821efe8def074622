/* For a few rows of A and a B with n contiguous. It sweeps along a band of B's rows, turns each
 * piece into steps that stay in registers, and passes every row of A over them. The sums live in
 * the L1, since walking down B to keep them in registers would touch a new page at every step. */
#ifndef GXI_CPU_GENERIC_SWEEP_H
#define GXI_CPU_GENERIC_SWEEP_H

#include "cpu/generic/convert.h"
#include "cpu/generic/quads.h"

#define BAND_STEPS ((int64_t)VEC_REGISTERS / 8)
#define SWEEP_BYTES INT64_C(24576) /* of sums: with a band of B, most of the L1 */

typedef vec band[BAND_STEPS][PANEL_VECTORS];

/* A NULL `a` is a row of ones. A is padded only to a vector, which may be less than a band. */
GXI_INLINE void add_row(vec *sums, const uint8_t *a, band b, int64_t depth, gx_dtype terms) {
    vec row[PANEL_VECTORS];
    UNROLLED for (int v = 0; v < PANEL_VECTORS; v++) row[v] = sums[v];
    UNROLLED for (int q = 0; q < BAND_STEPS; q++) {
        if (q >= lanes_of(terms) && q * terms_per_step(terms) >= depth)
            break;
        const vec a_step = a ? splat_step(a + q * lane_bytes(terms), terms) : ones_of(terms);
        UNROLLED for (int v = 0; v < PANEL_VECTORS; v++) row[v] =
            vec_multiply_add(row[v], a_step, b[q][v], terms);
    }
    UNROLLED for (int v = 0; v < PANEL_VECTORS; v++) sums[v] = row[v];
}

/* Quads come out in the order of vec_zip_quads. Floats are padded with -0, which changes no sum.
 */
GXI_INLINE void load_band(band b, gxi_cpu_view from, int64_t depth, int64_t cols, reading read) {
    const int64_t lanes = lanes_of(read.terms), per_step = terms_per_step(read.terms);
    UNROLLED for (int q = 0; q < BAND_STEPS; q++) {
        const int64_t left = depth - q * per_step;
        from.data += q > 0 && left > 0 ? per_step * from.row_stride : 0;
        OPAQUE(from.data);
        if (is_int8(read.terms)) {
            load_quads(b[q], &from, 0, left, cols);
            continue;
        }
#ifdef VEC_HAS_BF16
        if (read.source == GX_BF16 && read.terms == GX_BF16 && left >= 2) {
            UNROLLED for (int v = 0; v < PANEL_VECTORS; v += 2)
                load_two_steps(&b[q][v], gxi_cpu_view_from(&from, 0, gxi_min(v * lanes, cols)),
                               gxi_min(2 * lanes, gxi_max(cols - v * lanes, 0)));
            continue;
        }
#endif
        UNROLLED for (int v = 0; v < PANEL_VECTORS; v++) b[q][v] =
            left > 0 ? load_step(gxi_cpu_view_from(&from, 0, gxi_min(v * lanes, cols)), left,
                                 gxi_min(lanes, gxi_max(cols - v * lanes, 0)), read)
            : is_integer(read.terms) ? vec_splat(0)
                                     : negative_zeros(read.terms);
    }
}

/* Adds `depth` x `cols` of B, from (p, col), to one panel's sums: each row's, then the columns'. */
GXI_INLINE void add_piece(vec *sums, const gxi_cpu_strip *strip, int64_t p, int64_t depth,
                          int64_t col, int64_t cols, reading read) {
    const gx_dtype terms = read.terms;
    const int64_t size = gxi_cpu_size_of(read.source);
    const gxi_cpu_view from = {strip->b.data + p * strip->b.row_stride + col * size,
                               strip->b.row_stride, size, read.source};
    band b;
    load_band(b, from, depth, cols, read);
    const int64_t rows = BAND_STEPS * terms_per_step(terms);
    const int64_t bytes = PANEL_VECTORS * lanes_of(terms) * size;
    /* The hardware does not prefetch for masked loads. */
    if (prefetching_pays(strip->rows, read) || cols < PANEL_VECTORS * lanes_of(terms)) {
        /* Rows that are a power of two apart share their sets in the L2, so few of them fit. */
        int64_t ahead = gxi_min(2 * rows, 16) * from.row_stride;
        UNROLLED for (int i = 0; i < rows; i++, ahead += from.row_stride) {
            OPAQUE(ahead);
            UNROLLED for (int line = 0; line < bytes; line += GXI_CACHE_LINE)
                prefetch(from.data, ahead + line);
        }
    }
    const uint8_t *a = strip->a + p * gxi_cpu_size_of(terms);
    for (int64_t i = 0; i < strip->rows; i++, a += strip->a_stride) {
        if (!a)
            __builtin_unreachable();
        UNROLLED for (int part = 0; part < parts_of(terms); part++, sums += PANEL_VECTORS)
            add_row(sums, real_row(a, 0, part, terms), b, depth, terms);
    }
    if (is_integer(terms) && strip->a_zero)
        add_row(sums, NULL, b, depth, terms);
}

GXI_INLINE void store_panel(const gxi_cpu_strip *strip, int64_t word, const vec *sums,
                            gx_dtype terms) {
    vec col_sums[PANEL_VECTORS] = {0};
    if (is_integer(terms) && strip->a_zero) {
        memcpy(col_sums, sums + strip->rows * PANEL_VECTORS, sizeof col_sums);
        if (is_int8(terms))
            vec_transpose_lanes(col_sums);
    }
    for (int64_t i = 0; i < strip->rows; i++, sums += parts_of(terms) * PANEL_VECTORS) {
        vec dots[PANEL_VECTORS];
        UNROLLED for (int v = 0; v < PANEL_VECTORS; v++) dots[v] =
            is_complex(terms) ? join_parts(sums[v], sums[PANEL_VECTORS + v], strip->conjugate_a,
                                           strip->conjugate_b, terms)
                              : sums[v];
        if (is_int8(terms))
            vec_transpose_lanes(dots);
        UNROLLED for (int v = 0; v < PANEL_VECTORS;
                      v++) if (word + v * VEC_WORDS < words_of(strip, terms))
            store_sums(strip, i, word + v * VEC_WORDS, dots[v], col_sums[v], terms);
    }
}

GXI_INLINE void multiply_by_sweeps(const gxi_cpu_strip *given, reading read) {
    const gxi_cpu_strip strip = *given; /* a copy, which stores to the sums cannot alias */
    const gx_dtype terms = read.terms;
    const int64_t band_rows = BAND_STEPS * terms_per_step(terms);
    const int64_t panel_cols = PANEL_VECTORS * lanes_of(terms);
    const int64_t panel_vectors =
        (strip.rows * parts_of(terms) + (strip.a_zero != NULL)) * PANEL_VECTORS;
    const int64_t width = SWEEP_BYTES / (panel_vectors * VEC_BYTES) * panel_cols;
    for (int64_t first = 0; first < strip.cols; first += width) {
        const int64_t end = gxi_min(first + width, strip.cols);
        memset(strip.scratch, 0, gxi_ceil_div(end - first, panel_cols) * panel_vectors * VEC_BYTES);
        for (int64_t p = 0; p < strip.k; p += band_rows) {
            const int64_t depth = gxi_min(band_rows, strip.k - p);
            vec *sums = strip.scratch;
            for (int64_t col = first; col < end; col += panel_cols, sums += panel_vectors) {
                if (depth == band_rows && end - col >= panel_cols)
                    add_piece(sums, &strip, p, band_rows, col, panel_cols, read);
#ifdef VEC_HAS_MASKS
                else if (depth == band_rows)
                    add_piece(sums, &strip, p, band_rows, col, end - col, read);
#endif
                else
                    add_piece(sums, &strip, p, depth, col, gxi_min(panel_cols, end - col), read);
            }
        }
        const vec *sums = strip.scratch;
        for (int64_t col = first; col < end; col += panel_cols, sums += panel_vectors)
            store_panel(&strip, col * (lane_bytes(terms) / WORD), sums, terms);
    }
}

#endif
