/* The integer epilogue, as plain loops that the compiler vectorises for the including file's
 * target. */
#ifndef GXI_CPU_GENERIC_EPILOGUE_H
#define GXI_CPU_GENERIC_EPILOGUE_H

#include "cpu/kernel.h"

GXI_INLINE void subtract_b_zero_with(const gxi_cpu_strip *strip, const uint32_t *row_sums,
                                     const gxi_cpu_view *b_zero, int64_t zero_stride) {
    const uint8_t *zeros = b_zero->data;
    const gx_dtype dtype = b_zero->dtype;
    const int64_t cols = strip->cols;
    for (int64_t i = 0; i < strip->rows; i++) {
        const uint32_t *start = strip->start ? strip->start + i * strip->start_stride : NULL;
        uint32_t *sums = strip->sums + i * strip->sums_stride;
        const uint32_t factor = -row_sums[i];
#pragma omp simd
        for (int64_t j = 0; j < cols; j++)
            sums[j] = factor * (uint32_t)gxi_cpu_byte_value(zeros[j * zero_stride], dtype);
        for (int64_t j = 0; start && j < cols; j++)
            sums[j] += start[j];
    }
}

static inline void subtract_b_zero(const gxi_cpu_strip *strip, const uint32_t *row_sums,
                                   const gxi_cpu_view *b_zero) {
    if (b_zero->col_stride == 0)
        subtract_b_zero_with(strip, row_sums, b_zero, 0);
    else if (b_zero->col_stride == 1)
        subtract_b_zero_with(strip, row_sums, b_zero, 1);
    else
        subtract_b_zero_with(strip, row_sums, b_zero, b_zero->col_stride);
}

GXI_INLINE uint64_t load_integer(const uint8_t *address, gx_dtype dtype) {
    if (dtype == GX_NO_DTYPE)
        return 0;
    return (uint64_t)(dtype == GX_I32 ? *(const int32_t *)address : *(const int64_t *)address);
}

/* Views are passed by value so that a caller can make their types and column strides constant. */
GXI_INLINE void finish_rows(gxi_cpu_view d, uint64_t alpha, gxi_cpu_view sums, uint64_t beta,
                            gxi_cpu_view c, int64_t rows, int64_t cols) {
    for (int64_t i = 0; i < rows; i++) {
        const uint8_t *sums_row = gxi_cpu_at(&sums, i, 0);
        const uint8_t *c_row = gxi_cpu_at(&c, i, 0);
        uint8_t *d_row = gxi_cpu_at(&d, i, 0);
#pragma omp simd
        for (int64_t j = 0; j < cols; j++) {
            const uint64_t sum = load_integer(sums_row + j * sums.col_stride, sums.dtype);
            const uint64_t addend = load_integer(c_row + j * c.col_stride, c.dtype);
            uint8_t *out = d_row + j * d.col_stride;
            if (d.dtype == GX_I32)
                *(uint32_t *)out =
                    (uint32_t)alpha * (uint32_t)sum + (uint32_t)beta * (uint32_t)addend;
            else
                *(uint64_t *)out = alpha * sum + beta * addend;
        }
    }
}

GXI_INLINE gxi_cpu_view known_view(const gxi_cpu_view *view, gx_dtype dtype, bool contiguous) {
    return (gxi_cpu_view){view->data, view->row_stride,
                          contiguous ? gxi_cpu_size_of(dtype) : view->col_stride, dtype};
}

GXI_INLINE void finish_for_each_c(gxi_cpu_view d, int64_t alpha, gxi_cpu_view sums, int64_t beta,
                                  const gxi_cpu_view *c, int64_t rows, int64_t cols,
                                  bool contiguous) {
    if (c->dtype == GX_NO_DTYPE)
        finish_rows(d, alpha, sums, 0, known_view(c, GX_NO_DTYPE, false), rows, cols);
    else if (c->dtype == GX_I32)
        finish_rows(d, alpha, sums, beta, known_view(c, GX_I32, contiguous), rows, cols);
    else
        finish_rows(d, alpha, sums, beta, known_view(c, GX_I64, contiguous), rows, cols);
}

GXI_INLINE void finish_for_each_d(const gxi_cpu_view *d, int64_t alpha, gxi_cpu_view sums,
                                  int64_t beta, const gxi_cpu_view *c, int64_t rows, int64_t cols,
                                  bool contiguous) {
    if (d->dtype == GX_I32)
        finish_for_each_c(known_view(d, GX_I32, contiguous), alpha, sums, beta, c, rows, cols,
                          contiguous);
    else
        finish_for_each_c(known_view(d, GX_I64, contiguous), alpha, sums, beta, c, rows, cols,
                          contiguous);
}

GXI_INLINE bool has_contiguous_rows(const gxi_cpu_view *view) {
    return view->dtype == GX_NO_DTYPE || view->col_stride == gxi_cpu_size_of(view->dtype);
}

/* Follows D's closer dimension: far-apart elements may all fall in one set of the cache. */
static inline void finish_scattered(gxi_cpu_view d, int64_t alpha, gxi_cpu_view sums, int64_t beta,
                                    gxi_cpu_view c, int64_t rows, int64_t cols) {
    const bool by_rows = gxi_cpu_by_rows(d.row_stride, d.col_stride, rows, cols);
    if (!by_rows) {
        d = gxi_cpu_view_transposed(&d);
        sums = gxi_cpu_view_transposed(&sums);
        c = gxi_cpu_view_transposed(&c);
    }
    finish_for_each_d(&d, alpha, sums, beta, &c, by_rows ? rows : cols, by_rows ? cols : rows,
                      false);
}

static inline void finish(const gxi_cpu_view *d, const gxi_scalar *alpha_scalar,
                          const gxi_cpu_view *sums, const gxi_scalar *beta_scalar,
                          const gxi_cpu_view *c, int64_t rows, int64_t cols) {
    const int64_t alpha = alpha_scalar->integer;
    const int64_t beta = beta_scalar->integer;
    if (!has_contiguous_rows(d) || !has_contiguous_rows(c))
        finish_scattered(*d, alpha, *sums, beta, *c, rows, cols);
    else if (sums->dtype == GX_I32)
        finish_for_each_d(d, alpha, known_view(sums, GX_I32, true), beta, c, rows, cols, true);
    else
        finish_for_each_d(d, alpha, known_view(sums, GX_I64, true), beta, c, rows, cols, true);
}

#endif
