/* Packing for 8-bit dot-product instructions. A becomes rows with k contiguous. B becomes panels:
 * for each quad of k, that quad of every column; then the column sums. */
#ifndef GXI_CPU_GENERIC_PACK_H
#define GXI_CPU_GENERIC_PACK_H

#include "cpu/generic/quads.h"

/* The rows of B to take from one panel before moving to the next. */
#define PACK_ROWS INT64_C(16)
#define CLOSE_ROWS_BYTES 1024

GXI_INLINE gxi_cpu_view contiguous(gxi_cpu_view view) {
    view.col_stride = 1;
    return view;
}

/* Copies `rows` x `cols` of a B whose rows are the closer dimension into a panel. */
GXI_INLINE void zip_rows(uint8_t *to, uint8_t *col_sums, bool first, gxi_cpu_view b, int64_t rows,
                         int64_t cols, bool b_signed) {
    const int64_t vectors = gxi_ceil_div(cols, VEC_WORDS);
    vec sums[PANEL_VECTORS] = {0};
    UNROLLED for (int v = 0; v < PANEL_VECTORS; v++) if (!first && v < vectors) sums[v] =
        vec_load(col_sums + v * VEC_BYTES);
    for (int64_t p = 0; p < rows; p += QUAD, to += vectors * VEC_BYTES) {
        vec quads[PANEL_VECTORS];
        /* Rows that lie close together are one stream, which the hardware follows better alone,
         * unless the loads are masked. */
        if (gxi_abs(b.row_stride) > CLOSE_ROWS_BYTES || cols < PANEL_COLS) {
            UNROLLED for (int i = 0; i < QUAD; i++)
                prefetch(b.data, (p + i + 2 * PACK_ROWS) * b.row_stride);
        }
        load_quads(quads, &b, p, rows, cols);
        vec_transpose_lanes(quads);
        UNROLLED for (int v = 0; v < PANEL_VECTORS; v++) {
            sums[v] = vec_dot(sums[v], vec_splat(QUAD_OF_ONES), quads[v], b_signed);
            if (v < vectors)
                vec_store(to + v * VEC_BYTES, quads[v]);
        }
    }
    UNROLLED for (int v = 0; v < PANEL_VECTORS; v++) if (v < vectors)
        vec_store(col_sums + v * VEC_BYTES, sums[v]);
}

/* Walks along the rows, across all panels, so that B is read in long runs. */
GXI_INLINE void pack_b_by_rows(uint8_t *packed, const gxi_cpu_view *b, int64_t k, int64_t cols,
                               bool b_signed) {
    const int64_t depth = gxi_round_up(k, QUAD);
    for (int64_t p = 0; p < k; p += PACK_ROWS) {
        const int64_t rows = gxi_min(PACK_ROWS, k - p);
        for (int64_t col = 0; col < cols; col += PANEL_COLS) {
            const int64_t count = gxi_min(PANEL_COLS, cols - col);
            const int64_t width = gxi_round_up(count, VEC_WORDS);
            const gxi_cpu_view from = gxi_cpu_view_from(b, p, col);
            uint8_t *panel = packed + col * (depth + QUAD);
            uint8_t *to = panel + p * width;
            uint8_t *sums = panel + depth * width;
            if (from.col_stride != 1)
                zip_rows(to, sums, p == 0, from, rows, count, b_signed);
            else if (rows == PACK_ROWS && count == PANEL_COLS)
                zip_rows(to, sums, p == 0, contiguous(from), PACK_ROWS, PANEL_COLS, b_signed);
            else if (rows == PACK_ROWS)
                zip_rows(to, sums, p == 0, contiguous(from), PACK_ROWS, count, b_signed);
            else
                zip_rows(to, sums, p == 0, contiguous(from), rows, count, b_signed);
        }
    }
}

/* Copies a vector of k from `lines` columns of B, given as the rows of `columns`, to quads that are
 * `step` bytes apart. Returns their sums. */
GXI_INLINE vec transpose_columns(uint8_t *to, int64_t step, gxi_cpu_view columns, int64_t lines,
                                 int64_t k, bool b_signed) {
    vec v[VEC_WORDS];
    UNROLLED for (int j = 0; j < VEC_WORDS; j++) {
        v[j] =
            j < lines ? load_line(gxi_cpu_at(&columns, j, 0), columns.col_stride, k) : vec_splat(0);
    }
    vec_transpose(v, QUAD);
    vec sums[2] = {0};
    UNROLLED for (int q = 0; q < VEC_WORDS; q++) {
        if (q * QUAD >= k)
            break;
        vec_store(to + q * step, v[q]);
        sums[q % 2] = vec_dot(sums[q % 2], vec_splat(QUAD_OF_ONES), v[q], b_signed);
    }
    return sums[0] + sums[1];
}

GXI_INLINE void pack_b_by_columns(uint8_t *packed, const gxi_cpu_view *b, int64_t k, int64_t cols,
                                  bool b_signed) {
    const gxi_cpu_view columns = gxi_cpu_view_transposed(b);
    const int64_t depth = gxi_round_up(k, QUAD);
    for (int64_t col = 0; col < cols; col += VEC_WORDS) {
        const int64_t first = col - col % PANEL_COLS;
        const int64_t width = gxi_round_up(gxi_min(PANEL_COLS, cols - first), VEC_WORDS);
        const int64_t lines = gxi_min(VEC_WORDS, cols - col);
        uint8_t *top = packed + first * (depth + QUAD) + (col - first) * QUAD;
        vec sums = vec_splat(0);
        for (int64_t p = 0; p < k; p += VEC_BYTES) {
            const gxi_cpu_view from = gxi_cpu_view_from(&columns, col, p);
            const int64_t count = gxi_min(VEC_BYTES, k - p);
            uint8_t *to = top + p * width;
            const int64_t step = width * QUAD;
            if (from.col_stride != 1)
                sums += transpose_columns(to, step, from, lines, count, b_signed);
            else if (lines == VEC_WORDS && count == VEC_BYTES)
                sums +=
                    transpose_columns(to, step, contiguous(from), VEC_WORDS, VEC_BYTES, b_signed);
            else
                sums += transpose_columns(to, step, contiguous(from), lines, count, b_signed);
        }
        vec_store(top + depth * width, sums);
    }
}

GXI_INLINE void pack_b_with(uint8_t *packed, gxi_cpu_view b, int64_t k, int64_t cols,
                            bool b_signed) {
    if (k > 0 && gxi_cpu_by_rows(b.row_stride, b.col_stride, k, cols))
        pack_b_by_rows(packed, &b, k, cols, b_signed);
    else
        pack_b_by_columns(packed, &b, k, cols, b_signed);
}

GXI_INLINE void pack_b(uint8_t *packed, const gxi_cpu_view *b, int64_t k, int64_t cols) {
    if (b->dtype == GX_I8)
        pack_b_with(packed, *b, k, cols, true);
    else
        pack_b_with(packed, *b, k, cols, false);
}

GXI_INLINE void unpack_panel(gxi_cpu_view to, const uint8_t *panel, int64_t first, int64_t k,
                             int64_t cols) {
    const int64_t width = gxi_round_up(cols, VEC_WORDS);
    for (int64_t p = 0; p < k; p += QUAD) {
        for (int64_t col = 0; col < cols; col += VEC_WORDS) {
            const vec quads = vec_load(panel + (first + p) * width + col * QUAD);
            UNROLLED for (int i = 0; i < QUAD; i++) if (p + i < k) vec_store_bytes(
                gxi_cpu_at(&to, p + i, col), vec_narrow(quads >> 8 * i, 1), VEC_WORDS);
        }
    }
}

GXI_INLINE void copy_rows(uint8_t *packed, int64_t stride, gxi_cpu_view a, int64_t rows, int64_t k,
                          vec flip) {
    for (int64_t i = 0; i < rows; i++, packed += stride) {
        int64_t p = 0;
        for (; p + VEC_BYTES <= k; p += VEC_BYTES)
            vec_store(packed + p, load_line(gxi_cpu_at(&a, i, p), a.col_stride, VEC_BYTES) ^ flip);
        if (p < k)
            vec_store(packed + p, load_line(gxi_cpu_at(&a, i, p), a.col_stride, k - p) ^ flip);
    }
}

/* Transposes up to VEC_BYTES x VEC_BYTES bytes: into quads, then those as words. */
GXI_INLINE void transpose_square(uint8_t *to, int64_t stride, gxi_cpu_view from, int64_t k,
                                 int64_t rows, vec flip) {
    vec quads[VEC_WORDS][PANEL_VECTORS];
    for (int64_t q = 0; q < VEC_WORDS; q++) {
        vec v[PANEL_VECTORS] = {0};
        if (q * QUAD < k) {
            UNROLLED for (int i = 0; i < QUAD; i++)
                prefetch(from.data, (q * QUAD + i + VEC_BYTES) * from.row_stride);
            load_quads(v, &from, q * QUAD, k, rows);
            vec_transpose_lanes(v);
        }
        UNROLLED for (int group = 0; group < PANEL_VECTORS; group++) quads[q][group] = v[group];
    }
    for (int64_t first = 0; first < rows; first += VEC_WORDS) {
        vec v[VEC_WORDS];
        UNROLLED for (int q = 0; q < VEC_WORDS; q++) v[q] = quads[q][first / VEC_WORDS] ^ flip;
        vec_transpose(v, QUAD);
        UNROLLED for (int i = 0; i < VEC_WORDS; i++) if (first + i < rows)
            vec_store(to + (first + i) * stride, v[i]);
    }
}

GXI_INLINE void transpose_rows(uint8_t *packed, int64_t stride, gxi_cpu_view columns, int64_t rows,
                               int64_t k, vec flip) {
    for (int64_t p = 0; p < k; p += VEC_BYTES) {
        for (int64_t row = 0; row < rows; row += VEC_BYTES) {
            const gxi_cpu_view from = gxi_cpu_view_from(&columns, p, row);
            const int64_t depth = gxi_min(VEC_BYTES, k - p);
            const int64_t count = gxi_min(VEC_BYTES, rows - row);
            uint8_t *to = packed + row * stride + p;
            if (from.col_stride != 1)
                transpose_square(to, stride, from, depth, count, flip);
            else if (depth == VEC_BYTES && count == VEC_BYTES)
                transpose_square(to, stride, contiguous(from), VEC_BYTES, VEC_BYTES, flip);
            else
                transpose_square(to, stride, contiguous(from), depth, count, flip);
        }
    }
}

GXI_INLINE void pack_a(uint8_t *packed, int64_t stride, const gxi_cpu_view *a, int64_t rows,
                       int64_t k, bool flip) {
    const vec bits = vec_splat(flip ? QUAD_OF_TOP_BITS : 0);
    if (!gxi_cpu_by_rows(a->row_stride, a->col_stride, rows, k))
        transpose_rows(packed, stride, gxi_cpu_view_transposed(a), rows, k, bits);
    else if (a->col_stride == 1)
        copy_rows(packed, stride, contiguous(*a), rows, k, bits);
    else
        copy_rows(packed, stride, *a, rows, k, bits);
}

GXI_INLINE void sum_rows(const gxi_cpu_strip *strip, uint32_t *row_sums) {
    /* Bytes are summed as unsigned, which makes each signed one 128 too large. */
    const gxi_cpu_signs signs = VEC_DOT_SIGNS;
    const bool a_signed = strip->a_signed, ones_signed = signs == GXI_CPU_OPPOSITE_SIGNS;
    const vec flip = vec_splat(strip->flip_a != a_signed ? QUAD_OF_TOP_BITS : 0);
    const vec ones = vec_splat(QUAD_OF_ONES);
    const int64_t k = strip->k;
    const int64_t whole = k - k % VEC_BYTES;
    static const uint32_t one_quads[VEC_WORDS] = {[0 ... VEC_WORDS - 1] = QUAD_OF_ONES};
    const vec last_ones = vec_load_bytes(one_quads, k - whole);
    for (int64_t i = 0; i < strip->rows; i++) {
        const uint8_t *a = strip->a + i * strip->a_stride;
        vec sums = vec_dot(vec_splat(0), vec_load_bytes(a + whole, k - whole) ^ flip, last_ones,
                           ones_signed);
        for (int64_t p = 0; p < whole; p += VEC_BYTES)
            sums += vec_dot(vec_splat(0), vec_load(a + p) ^ flip, ones, ones_signed);
        row_sums[i] = vec_sum(sums) - (a_signed ? 128 * (uint32_t)k : 0);
    }
}

#endif
