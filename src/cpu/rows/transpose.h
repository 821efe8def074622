/* Transposes elements of any size, a square at a time. Narrow ones go as words. */
#include "cpu/rows/instances.h"

GXI_INLINE void transpose_square(gxi_cpu_view to, gxi_cpu_view from, int64_t rows, int64_t cols,
                                 int64_t size) {
    const int64_t side = VEC_BYTES / gxi_max(size, WORD);
    vec v[VEC_WORDS];
    UNROLLED for (int i = 0; i < side; i++, from.data = gxi_cpu_moved(from.data, from.row_stride)) {
        OPAQUE(from.data);
        const vec raw = i < rows ? load_items(from.data, size, size, cols, side) : vec_splat(0);
        v[i] = size == 1 ? vec_widen_bytes(raw, false) : size == 2 ? vec_widen_halves(raw) : raw;
    }
    vec_transpose(v, gxi_max(size, WORD));
    UNROLLED for (int i = 0; i < side; i++, to.data = gxi_cpu_moved(to.data, to.row_stride)) {
        OPAQUE(to.data);
        if (i < cols)
            vec_store_bytes(to.data, size < WORD ? vec_narrow(v[i], size) : v[i], rows * size);
    }
}

/* It goes along the rows that lie further apart, which the hardware can then prefetch. */
GXI_INLINE void transpose_as(gxi_cpu_view to, gxi_cpu_view from, int64_t rows, int64_t cols,
                             int64_t size) {
    const int64_t side = VEC_BYTES / gxi_max(size, WORD);
    const bool along_from = gxi_abs(from.row_stride) > gxi_abs(to.row_stride);
    for (int64_t outer = 0; outer < (along_from ? rows : cols); outer += side) {
        for (int64_t inner = 0; inner < (along_from ? cols : rows); inner += side) {
            const int64_t row = along_from ? outer : inner, col = along_from ? inner : outer;
            const gxi_cpu_view target = gxi_cpu_view_from(&to, col, row),
                               source = gxi_cpu_view_from(&from, row, col);
            if (row + side <= rows && col + side <= cols)
                transpose_square(target, source, side, side, size);
            else
                transpose_square(target, source, gxi_min(side, rows - row),
                                 gxi_min(side, cols - col), size);
        }
    }
}

void OWN(transpose)(const gxi_cpu_view *to, const gxi_cpu_view *from, int64_t rows, int64_t cols) {
    if (from->col_stride == 1)
        transpose_as(*to, *from, rows, cols, 1);
    else if (from->col_stride == 2)
        transpose_as(*to, *from, rows, cols, 2);
    else if (from->col_stride == 4)
        transpose_as(*to, *from, rows, cols, 4);
    else
        transpose_as(*to, *from, rows, cols, 8);
}
