/* Packing for all kernels but those for quads. A becomes rows of terms with k contiguous. B becomes
 * panels: for each step of k, that step of every column. Both are padded with zeros, as anything
 * else might be NaN or meet an Inf. */
#ifndef GXI_CPU_GENERIC_FLOAT_PACK_H
#define GXI_CPU_GENERIC_FLOAT_PACK_H

#include "cpu/generic/convert.h"

/* The rows of B to take from one panel before moving to the next. */
#define PACK_ROWS INT64_C(8)
/* And from one vector's columns, where there is no whole panel. */
#define NARROW_PACK_ROWS INT64_C(32)

/* A matrix to be read a row at a time. */
typedef struct lines {
    gxi_cpu_view view;
    int64_t rows, cols;
} lines;

/* Constants of one loop. Vectors are loaded along k, or `across` it with a step in each lane. */
typedef struct pack_form {
    reading read;
    bool across;
} pack_form;

GXI_INLINE int64_t rows_per_load(pack_form form) {
    return form.across ? terms_per_step(form.read.terms) : 1;
}

GXI_INLINE int64_t cols_per_load(pack_form form) {
    return form.across ? lanes_of(form.read.terms) : terms_per_vector(form.read.terms);
}

GXI_INLINE vec load_vector(lines from, int64_t row, int64_t col, pack_form form) {
    const gxi_cpu_view first = gxi_cpu_view_from(&from.view, row, col);
    const int64_t count = gxi_min(cols_per_load(form), from.cols - col);
    return form.across ? load_step(first, from.rows - row, count, form.read)
                       : load_terms(first.data, first.col_stride, count, form.read);
}

/* The part of `from` at (row, col), of at most `rows` x `cols`. */
GXI_INLINE lines part_of(lines from, int64_t row, int64_t rows, int64_t col, int64_t cols) {
    return (lines){gxi_cpu_view_from(&from.view, row, col), gxi_min(rows, from.rows - row),
                   gxi_min(cols, from.cols - col)};
}

GXI_INLINE bool is_whole(lines part, int64_t rows, int64_t cols, pack_form form) {
    return part.rows == rows && part.cols == cols &&
           part.view.col_stride == gxi_cpu_size_of(form.read.source);
}

/* Says so in constants. */
GXI_INLINE lines as_whole(lines part, int64_t rows, int64_t cols, pack_form form) {
    part.view.col_stride = gxi_cpu_size_of(form.read.source);
    return (lines){part.view, rows, cols};
}

/* Stores a column of vectors, which hold `from.cols` each, `stride` bytes apart. */
GXI_INLINE void copy_column(uint8_t *to, int64_t stride, lines from, int64_t ahead,
                            pack_form form) {
    const int64_t height = rows_per_load(form);
    int64_t row = 0;
    if (from.view.col_stride == gxi_cpu_size_of(form.read.source)) {
        for (; row + height <= from.rows; row += height, to += stride) {
            const lines part =
                as_whole(part_of(from, row, height, 0, from.cols), height, from.cols, form);
            UNROLLED for (int i = 0; i < height; i++)
                prefetch(part.view.data, (ahead + i) * part.view.row_stride);
            vec_store(to, load_vector(part, 0, 0, form));
        }
    }
    for (; row < from.rows; row += height, to += stride)
        vec_store(to, load_vector(from, row, 0, form));
}

/* Stores each row's vectors side by side, and the rows `stride` bytes apart. Whole panels go along
 * the rows, and what is left goes down them. */
GXI_INLINE void copy_lines(uint8_t *to, int64_t stride, lines from, int64_t ahead, pack_form form) {
    const int64_t width = PANEL_VECTORS * cols_per_load(form);
    const int64_t height = rows_per_load(form);
    const int64_t bytes = width * gxi_cpu_size_of(form.read.source);
    const bool is_plain =
        from.view.col_stride == gxi_cpu_size_of(form.read.source) && from.rows % height == 0;
    const int64_t whole = is_plain ? from.cols / width * width : 0;
    for (int64_t row = 0; whole > 0 && row < from.rows; row += height) {
        uint8_t *next = to + row / height * stride;
        for (int64_t col = 0; col < whole; col += width, next += PANEL_VECTORS * VEC_BYTES) {
            const lines part =
                as_whole(part_of(from, row, height, col, width), height, width, form);
            UNROLLED for (int i = 0; i < height; i++)
                UNROLLED for (int line = 0; line < bytes; line += GXI_CACHE_LINE)
                    prefetch(part.view.data, (ahead + i) * part.view.row_stride + line);
            UNROLLED for (int v = 0; v < PANEL_VECTORS; v++) vec_store(
                next + v * VEC_BYTES, load_vector(part, 0, v * cols_per_load(form), form));
        }
    }
    for (int64_t col = whole; col < from.cols; col += cols_per_load(form))
        copy_column(to + col / cols_per_load(form) * VEC_BYTES, stride,
                    part_of(from, 0, from.rows, col, cols_per_load(form)), ahead, form);
}

/* A vector of a square. It prefetches the same of the square below. */
GXI_INLINE vec load_ahead(lines part, int64_t row, pack_form form) {
    const int64_t height = lanes_of(form.read.terms) * rows_per_load(form);
    UNROLLED for (int i = 0; i < rows_per_load(form); i++)
        prefetch(part.view.data, (height + row + i) * part.view.row_stride);
    return load_vector(part, row, 0, form);
}

/* Transposes up to a square of lanes, into vectors that are `stride` bytes apart. */
GXI_INLINE void transpose_square(uint8_t *to, int64_t stride, lines part, pack_form form) {
    const gx_dtype terms = form.read.terms;
    const int64_t height = lanes_of(terms) * rows_per_load(form);
    const int64_t width = cols_per_load(form);
    vec v[VEC_WORDS];
    if (is_whole(part, height, width, form)) {
        UNROLLED for (int i = 0; i < lanes_of(terms); i++) v[i] =
            load_ahead(as_whole(part, height, width, form), i * rows_per_load(form), form);
        vec_transpose(v, lane_bytes(terms));
        UNROLLED for (int i = 0; i < lanes_of(terms); i++) vec_store(to + i * stride, v[i]);
        return;
    }
    if (form.read.source == terms && part.view.col_stride == gxi_cpu_size_of(terms)) {
        const lines plain = as_whole(part, part.rows, part.cols, form);
        UNROLLED for (int i = 0; i < lanes_of(terms); i++) v[i] =
            i * rows_per_load(form) < part.rows ? load_ahead(plain, i * rows_per_load(form), form)
                                                : vec_splat(0);
    } else {
        vec loaded[VEC_WORDS];
        UNROLLED for (int i = 0; i < lanes_of(terms); i++) loaded[i] = vec_splat(0);
        _Pragma("GCC unroll 1") for (int64_t i = 0; i * rows_per_load(form) < part.rows; i++)
            loaded[i] = load_ahead(part, i * rows_per_load(form), form);
        UNROLLED for (int i = 0; i < lanes_of(terms); i++) v[i] = loaded[i];
    }
    vec_transpose(v, lane_bytes(terms));
    UNROLLED for (int i = 0; i < lanes_of(terms);
                  i++) if (i * (width / lanes_of(terms)) < part.cols)
        vec_store(to + i * stride, v[i]);
}

/* Stores each column's lanes side by side, and the columns `stride` bytes apart. */
GXI_INLINE void transpose_lines(uint8_t *to, int64_t stride, lines from, pack_form form) {
    const int64_t lanes = lanes_of(form.read.terms);
    const int64_t height = lanes * rows_per_load(form);
    const int64_t width = cols_per_load(form);
    for (int64_t row = 0; row < from.rows; row += height, to += VEC_BYTES)
        for (int64_t col = 0; col < from.cols; col += width)
            transpose_square(to + col / width * lanes * stride, stride,
                             part_of(from, row, height, col, width), form);
}

GXI_INLINE bool reads_by_rows(const gxi_cpu_view *view, int64_t rows, int64_t cols, reading read) {
    const int64_t size = gxi_cpu_size_of(read.source);
    return gxi_cpu_by_rows(view->row_stride / size, view->col_stride / size, rows, cols);
}

GXI_INLINE void pack_rows(uint8_t *packed, int64_t stride, const gxi_cpu_view *a, int64_t rows,
                          int64_t k, reading read) {
    if (!reads_by_rows(a, rows, k, read)) {
        transpose_lines(packed, stride, (lines){gxi_cpu_view_transposed(a), k, rows},
                        (pack_form){read, true});
        return;
    }
    const int64_t height = k < PANEL_VECTORS * terms_per_vector(read.terms) ? NARROW_PACK_ROWS : 1;
    for (int64_t row = 0; row < rows; row += height)
        copy_lines(packed + row * stride, stride, part_of((lines){*a, rows, k}, row, height, 0, k),
                   2 * height, (pack_form){read, false});
}

/* For each lane, the sum of the i16 in `count` vectors that are `stride` bytes apart. */
GXI_INLINE vec sum_pairs(const uint8_t *from, int64_t stride, int64_t count) {
    vec sums = vec_splat(0);
    for (int64_t i = 0; i < count; i++)
        sums = vec_multiply_add(sums, ones_of(GX_I16), vec_load(from + i * stride), GX_I16);
    return sums;
}

GXI_INLINE void append_column_sums(uint8_t *panel, int64_t steps, int64_t cols) {
    for (; cols > 0; cols -= PANEL_WORDS, panel += (steps + 1) * PANEL_WORDS * WORD) {
        const int64_t stride = gxi_round_up(gxi_min(PANEL_WORDS, cols), VEC_WORDS) * WORD;
        for (int64_t byte = 0; byte < stride; byte += VEC_BYTES)
            vec_store(panel + steps * stride + byte, sum_pairs(panel + byte, stride, steps));
    }
}

GXI_INLINE void pack_panels(uint8_t *packed, const gxi_cpu_view *b, int64_t k, int64_t cols,
                            reading read) {
    const int64_t lanes = lanes_of(read.terms);
    const int64_t width = PANEL_VECTORS * lanes;
    const int64_t per_step = terms_per_step(read.terms);
    const int64_t column_bytes =
        (gxi_ceil_div(k, per_step) + is_integer(read.terms)) * lane_bytes(read.terms);
    const lines rows = {*b, k, cols};
    const lines columns = {gxi_cpu_view_transposed(b), cols, k};
    const bool by_rows = reads_by_rows(b, k, cols, read);
    /* Rows are walked across all panels, so that B is read in long runs. */
    const int64_t depth = !by_rows ? k : cols < width ? NARROW_PACK_ROWS : PACK_ROWS;
    for (int64_t p = 0; p < k; p += depth) {
        for (int64_t col = 0; col < cols; col += width) {
            const int64_t stride = gxi_ceil_div(gxi_min(width, cols - col), lanes) * VEC_BYTES;
            uint8_t *to = packed + col * column_bytes + p / per_step * stride;
            if (by_rows)
                copy_lines(to, stride, part_of(rows, p, depth, col, width), 2 * depth,
                           (pack_form){read, true});
            else
                transpose_lines(to, stride, part_of(columns, col, width, 0, k),
                                (pack_form){read, false});
        }
    }
    if (is_integer(read.terms))
        append_column_sums(packed, gxi_ceil_div(k, per_step), cols);
}

#endif
