/* The float epilogue: alpha * sums + beta * C in the sums' precision, then one rounding to D. */
#ifndef GXI_CPU_GENERIC_FLOAT_EPILOGUE_H
#define GXI_CPU_GENERIC_FLOAT_EPILOGUE_H

#include "cpu/generic/convert.h"

typedef struct factor {
    vec real, imaginary;
    bool is_real; /* then an Inf in one part of a number does not make the other NaN */
} factor;

GXI_INLINE vec splat_real(double value, gx_dtype sum) {
    const float single = (float)value;
    return has_f64_parts(sum) ? splat_step(&value, sum) : splat_step(&single, sum);
}

GXI_INLINE factor factor_of(const gxi_scalar *scalar, gx_dtype sum) {
    return (factor){splat_real(scalar->real, sum), splat_real(scalar->imaginary, sum),
                    scalar->imaginary == 0};
}

GXI_INLINE vec scale(factor by, vec v, gx_dtype sum) {
    const vec by_real = multiply_parts(by.real, v, sum);
    if (!is_complex(sum) || by.is_real)
        return by_real;
    return join_parts(by_real, multiply_parts(by.imaginary, v, sum), false, false, sum);
}

/* For a C whose dtype is not D's. */
static __attribute__((noinline)) vec load_any_f32(const uint8_t *from, int64_t stride,
                                                  int64_t count, gx_dtype dtype) {
    return load_f32(from, stride, count, dtype);
}

/* `d` has a constant dtype. */
GXI_INLINE void finish_vector(gxi_cpu_view d, factor alpha, const uint8_t *sums, factor beta,
                              gxi_cpu_view c, int64_t count, gx_dtype sum) {
    const int64_t size = gxi_cpu_size_of(d.dtype);
    vec result = scale(alpha, load_terms(sums, lane_bytes(sum), count, (reading){sum, sum}), sum);
    if (c.dtype != GX_NO_DTYPE) {
        const vec addend = sum != GX_F32 || c.dtype == d.dtype
                               ? load_terms(c.data, c.col_stride, count, (reading){d.dtype, sum})
                               : load_any_f32(c.data, c.col_stride, count, c.dtype);
        result = add(result, scale(beta, addend, sum), sum);
    }
    store_items(d.data, d.col_stride, narrow(result, d.dtype), size, count);
}

GXI_INLINE void finish_as(gxi_cpu_view d, const gxi_scalar *alpha, gxi_cpu_view sums,
                          const gxi_scalar *beta, gxi_cpu_view c, int64_t rows, int64_t cols,
                          gx_dtype dtype, gx_dtype sum) {
    const factor sums_by = factor_of(alpha, sum);
    const factor c_by = factor_of(beta, sum);
    const int64_t lanes = lanes_of(sum);
    const int64_t size = gxi_cpu_size_of(dtype);
    const bool is_plain = d.col_stride == size &&
                          (c.dtype == GX_NO_DTYPE || (c.dtype == dtype && c.col_stride == size));
    const int64_t whole = is_plain ? cols - cols % lanes : 0;
    d.dtype = dtype;
    /* This loop makes no calls, so the constants stay in registers. */
    const gxi_cpu_view plain_d = {d.data, d.row_stride, size, dtype};
    const gxi_cpu_view plain_c = {c.data, c.row_stride, size, dtype};
    for (int64_t i = 0; i < rows; i++) {
        for (int64_t j = 0; j < whole; j += lanes) {
            const gxi_cpu_view to = gxi_cpu_view_from(&plain_d, i, j);
            if (c.dtype == GX_NO_DTYPE)
                finish_vector(to, sums_by, gxi_cpu_at(&sums, i, j), c_by, (gxi_cpu_view){0}, lanes,
                              sum);
            else
                finish_vector(to, sums_by, gxi_cpu_at(&sums, i, j), c_by,
                              gxi_cpu_view_from(&plain_c, i, j), lanes, sum);
        }
    }
    /* Down the columns, as far-apart elements of a row may all fall in one set of the cache. */
    for (int64_t j = whole; j < cols; j += lanes)
        for (int64_t i = 0; i < rows; i++)
            finish_vector(gxi_cpu_view_from(&d, i, j), sums_by, gxi_cpu_at(&sums, i, j), c_by,
                          gxi_cpu_view_from(&c, i, j), gxi_min(lanes, cols - j), sum);
}

#define EACH_OUTPUT(X)                                                                             \
    X(F32, F32)                                                                                    \
    X(F16, F32) X(BF16, F32) X(E4M3, F32) X(E5M2, F32) X(F64, F64) X(C64, C64) X(C128, C128)

static inline void finish_floats(const gxi_cpu_view *d, const gxi_scalar *alpha,
                                 const gxi_cpu_view *sums, const gxi_scalar *beta,
                                 const gxi_cpu_view *c, int64_t rows, int64_t cols) {
    /* An alpha of 0 that was read at run time must still hide Inf and NaN in the sums. */
    vec zeros = vec_splat(0);
    const gxi_cpu_view terms =
        gxi_scalar_is(*alpha, 0) ? (gxi_cpu_view){.data = (uint8_t *)&zeros} : *sums;
#define FINISH(output, sum)                                                                        \
    if (d->dtype == GX_##output)                                                                   \
        finish_as(*d, alpha, terms, beta, *c, rows, cols, GX_##output, GX_##sum);
    EACH_OUTPUT(FINISH)
#undef FINISH
}

#endif
