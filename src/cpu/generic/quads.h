/* What the bodies for 8-bit dot-product instructions share. Include a vec.h before any body. */
#ifndef GXI_CPU_GENERIC_QUADS_H
#define GXI_CPU_GENERIC_QUADS_H

#include "cpu/generic/terms.h"

#define QUAD INT64_C(4)
#define PANEL_COLS PANEL_WORDS

/* Up to a vector of bytes that are `stride` apart, then zeros. */
GXI_INLINE vec load_line(const uint8_t *from, int64_t stride, int64_t count) {
    return load_items(from, stride, 1, count, VEC_BYTES);
}

/* Loads `cols` columns of rows `first` to `first` + 3, of which those below `rows` exist, as quads
 * in the order of vec_zip_quads. */
GXI_INLINE void load_quads(vec quads[PANEL_VECTORS], const gxi_cpu_view *from, int64_t first,
                           int64_t rows, int64_t cols) {
    UNROLLED for (int i = 0; i < QUAD; i++) quads[i] =
        first + i < rows ? load_line(gxi_cpu_at(from, first + i, 0), from->col_stride, cols)
                         : vec_splat(0);
    UNROLLED for (int i = 0; i < QUAD; i++) quads[i] = vec_in_register(quads[i]);
    vec_zip_quads(quads);
}

#endif
