/* What the bodies for 8-bit dot-product instructions share. Include a vec.h before any body. */
#ifndef GXI_CPU_GENERIC_QUADS_H
#define GXI_CPU_GENERIC_QUADS_H

#include "cpu/kernel.h"

#define QUAD INT64_C(4)
/* One vector of bytes along n makes this many vectors of quads: the width of a panel of B. */
#define PANEL_VECTORS INT64_C(4)
#define PANEL_COLS (PANEL_VECTORS * VEC_WORDS)

#define QUAD_OF_ONES 0x01010101U
#define QUAD_OF_TOP_BITS 0x80808080U

/* The address is made from integers because it may lie outside every object. */
GXI_INLINE void prefetch(const void *base, int64_t offset) {
    __builtin_prefetch((const void *)((uintptr_t)base + offset), 0, 2); // NOLINT(*-int-to-ptr)
}

static __attribute__((noinline, unused)) vec gather_bytes(const uint8_t *from, int64_t stride,
                                                          int64_t count) {
    uint8_t bytes[VEC_BYTES] = {0};
    for (int64_t i = 0; i < count; i++)
        bytes[i] = from[i * stride];
    return vec_load(bytes);
}

/* Up to a vector of bytes that are `stride` apart, then zeros. */
GXI_INLINE vec load_line(const uint8_t *from, int64_t stride, int64_t count) {
    if (stride != 1)
        return gather_bytes(from, stride, count);
    return __builtin_constant_p(count) && count == VEC_BYTES ? vec_load(from)
                                                             : vec_load_bytes(from, count);
}

/* Loads `cols` columns of rows `first` to `first` + 3, of which those below `rows` exist, as quads
 * in the order of vec_zip_quads. */
GXI_INLINE void load_quads(vec quads[PANEL_VECTORS], const gxi_cpu_view *from, int64_t first,
                           int64_t rows, int64_t cols) {
    UNROLLED for (int i = 0; i < QUAD; i++) quads[i] =
        first + i < rows ? load_line(gxi_cpu_at(from, first + i, 0), from->col_stride, cols)
                         : vec_splat(0);
    vec_zip_quads(quads);
}

/* Completes the strip's sums at (row, col) from their dot products and B's column sums. */
GXI_INLINE void store_sums(const gxi_cpu_strip *strip, int64_t row, int64_t col, vec dots,
                           vec col_sums) {
    const int64_t count = gxi_min(VEC_WORDS, strip->cols - col);
    if (strip->a_zero)
        dots -= col_sums * (uint32_t)strip->a_zero[row];
    if (strip->start)
        dots += vec_load_words(strip->start + row * strip->start_stride + col, count);
    vec_store_words(strip->sums + row * strip->sums_stride + col, dots, count);
}

#endif
