/* The blocks that a chain works on, and how they come from and go to memory of any dtype and
 * strides. `dtype` is the chain's, and always a constant. */
#ifndef GXI_CPU_GENERIC_CHAIN_BLOCKS_H
#define GXI_CPU_GENERIC_CHAIN_BLOCKS_H

#include "cpu/generic/quantize.h"

enum {
    BLOCK_ROWS = 6,
    BLOCK_VECTORS = 4,
    BLOCK_ROW_BYTES = BLOCK_VECTORS * VEC_BYTES,
    BLOCK_WORDS = BLOCK_VECTORS * VEC_WORDS
};

typedef vec block[BLOCK_ROWS][BLOCK_VECTORS];

/* Rows of a block's width, or of one value for all columns. */
typedef struct block_source {
    const uint8_t *data;
    int64_t row_stride;
    bool splats;
} block_source;

/* One at a time, for conversions that change the width to or from 64 bits. */
GXI_INLINE void convert_each(void *to, const uint8_t *from, int64_t stride, int64_t count,
                             gx_dtype source, gx_dtype dtype) {
    for (int64_t j = 0; j < count; j++, from += stride) {
        if (source == GX_I32 || source == GX_I64) {
            const int64_t value =
                source == GX_I32 ? *(const int32_t *)from : *(const int64_t *)from;
            if (dtype == GX_I64)
                ((int64_t *)to)[j] = value;
            else
                ((float *)to)[j] = (float)value;
            continue;
        }
        const double value = source == GX_F64   ? *(const double *)from
                             : source == GX_F32 ? *(const float *)from
                                                : gxi_load_scalar(from, source).real;
        if (dtype == GX_F64)
            ((double *)to)[j] = value;
        else
            ((float *)to)[j] = (float)value;
    }
}

GXI_INLINE void convert_row(vec *to, const uint8_t *from, int64_t stride, int64_t count,
                            gx_dtype source, gx_dtype dtype) {
    const int64_t size = gxi_cpu_size_of(source);
    const bool by_vectors = dtype == GX_F32 && size <= WORD;
    UNROLLED for (int v = 0; v < BLOCK_VECTORS; v++) {
        const int64_t left = gxi_min(count - v * VEC_WORDS, VEC_WORDS);
        const vec raw = by_vectors && left > 0 ? load_items(from + v * VEC_WORDS * stride, stride,
                                                            size, left, VEC_WORDS)
                                               : vec_splat(0);
        to[v] = source == GX_I32  ? (vec)to_f32(raw)
                : source == GX_U8 ? (vec)to_f32(vec_widen_bytes(raw, false))
                                  : widen(raw, source);
    }
    if (dtype == GX_I64 && source == GX_I32 && stride == WORD)
        convert_each(to, from, WORD, count, GX_I32, dtype);
    else if (!by_vectors)
        convert_each(to, from, stride, count, source, dtype);
}

GXI_INLINE bool is_in_place(const gxi_cpu_view *view, int64_t cols, gx_dtype dtype) {
    return view->dtype == dtype &&
           (view->col_stride == 0 || (view->col_stride == lane_bytes(dtype) &&
                                      cols * lane_bytes(dtype) % BLOCK_ROW_BYTES == 0));
}

/* In place if it can be, else by way of `staged`. A row that all rows share may fill it. */
GXI_INLINE block_source fetch_block(gxi_cpu_view from, int64_t rows, int64_t cols, gx_dtype dtype,
                                    block staged) {
    const bool splats = from.col_stride == 0, is_shared = from.row_stride == 0;
    if (is_in_place(&from, cols, dtype))
        return (block_source){from.data, from.row_stride, splats};
    const int64_t width = BLOCK_ROW_BYTES / lane_bytes(dtype);
    const int64_t count = !is_shared ? rows : splats ? 1 : gxi_ceil_div(cols, width);
    for (int64_t i = 0; i < count; i++) {
        const int64_t col = is_shared ? i * width : 0;
        if (from.dtype == GX_BF16 && from.col_stride == 2 && cols - col >= width)
            convert_row(staged[i], gxi_cpu_at(&from, i, col), 2, width, GX_BF16, dtype);
        else
            convert_row(staged[i], gxi_cpu_at(&from, i, col),
                        splats ? gxi_cpu_size_of(from.dtype) : from.col_stride,
                        splats ? 1 : gxi_min(width, cols - col), from.dtype, dtype);
    }
    return (block_source){(const uint8_t *)staged, is_shared ? 0 : BLOCK_ROW_BYTES, splats};
}

GXI_INLINE void store_words(gxi_cpu_view d, block from, int64_t rows, int64_t cols,
                            gx_dtype stored) {
    const int64_t size = gxi_cpu_size_of(stored);
    for (int64_t j = 0; j < cols; j += VEC_WORDS)
        for (int64_t i = 0; i < rows; i++)
            store_items(gxi_cpu_at(&d, i, j), d.col_stride,
                        narrow_word(from[i][j / VEC_WORDS], stored), size,
                        gxi_min(cols - j, VEC_WORDS));
}

/* An integer D takes the low bytes of each value. */
GXI_INLINE void store_block(gxi_cpu_view d, block from, int64_t rows, int64_t cols,
                            gx_dtype dtype) {
    static const gx_dtype floats[] = {GX_F32, GX_F16, GX_BF16, GX_E4M3, GX_E5M2};
    if (dtype == GX_F32) {
        UNROLLED for (int i = 0; i < GXI_COUNT(floats); i++) if (d.dtype == floats[i])
            store_words(d, from, rows, cols, floats[i]);
        if (is_integer(d.dtype))
            store_words(d, from, rows, cols, GX_I8);
        return;
    }
    const int64_t size = gxi_cpu_size_of(d.dtype);
    for (int64_t i = 0; i < rows; i++) {
        const uint8_t *low =
            (const uint8_t *)from[i] + (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? 8 - size : 0);
        if (d.col_stride == 8 && size == 8)
            memcpy(gxi_cpu_at(&d, i, 0), low, (size_t)cols * 8);
        else
            copy_items(gxi_cpu_at(&d, i, 0), d.col_stride, low, 8, size, cols);
    }
}

#endif
