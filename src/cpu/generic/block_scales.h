/* Adds the scaled sums of one block of k to totals of f32. */
#ifndef GXI_CPU_GENERIC_BLOCK_SCALES_H
#define GXI_CPU_GENERIC_BLOCK_SCALES_H

#include "cpu/generic/quantize.h"

GXI_INLINE void add_scaled(uint8_t *totals, const uint8_t *sums, vec scales, int64_t count,
                           gx_dtype dtype) {
    const vec raw = load_items(sums, WORD, WORD, count, VEC_WORDS);
    const vec_f32 total = (vec_f32)load_items(totals, WORD, WORD, count, VEC_WORDS);
    vec_store_bytes(totals,
                    (vec)(total + (dtype == GX_I32 ? to_f32(raw) : (vec_f32)raw) * (vec_f32)scales),
                    count * WORD);
}

/* A vector never crosses a block, as parts of a product start on whole panels. */
static void add_block(const gxi_cpu_view *totals, const gxi_cpu_view *sums,
                      const gxi_cpu_product *product, int64_t row, int64_t rows, int64_t col,
                      int64_t cols) {
    const gxi_cpu_view *a = &product->operand[GXI_A_BLOCKS], *b = &product->operand[GXI_B_BLOCKS];
    const int64_t block = product->first_k / GXI_SCALE_BLOCK;
    const int row_bits = product->block_bits[GXI_A], col_bits = product->block_bits[GXI_B];
    float of_rows[GXI_CPU_MAX_STRIP_ROWS];
    for (int64_t i = 0; i < rows; i++)
        of_rows[i] =
            *(const float *)gxi_cpu_at(a, (product->first_row + row + i) >> row_bits, block);
    const gxi_cpu_view to = *totals, from = *sums;
    for (int64_t j = 0; j < cols; j += VEC_WORDS) {
        const int64_t count = gxi_min(VEC_WORDS, cols - j);
        const uint8_t *first = gxi_cpu_at(b, block, (product->first_col + col + j) >> col_bits);
        const vec_f32 of_cols = (vec_f32)(col_bits ? vec_load_splat(first)
                                                   : load_f32(first, b->col_stride, count, GX_F32));
        for (int64_t i = 0; i < rows; i++) {
            const vec scales = (vec)(of_cols * of_rows[i]);
            if (count == VEC_WORDS)
                add_scaled(gxi_cpu_at(&to, i, j), gxi_cpu_at(&from, i, j), scales, VEC_WORDS,
                           from.dtype);
            else
                add_scaled(gxi_cpu_at(&to, i, j), gxi_cpu_at(&from, i, j), scales, count,
                           from.dtype);
        }
    }
}

#endif
