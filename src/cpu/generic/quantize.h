/* The quantization rule, on a vector. */
#ifndef GXI_CPU_GENERIC_QUANTIZE_H
#define GXI_CPU_GENERIC_QUANTIZE_H

#include "cpu/generic/convert.h"

GXI_INLINE vec_f32 to_f32(vec integers) {
    return __builtin_convertvector((vec_i32)integers, vec_f32);
}

/* `count` zero points, or quantized integers, that are `stride` bytes apart. */
GXI_INLINE vec load_int8(const uint8_t *from, int64_t stride, int64_t count, gx_dtype dtype) {
    return vec_widen_bytes(load_items(from, stride, 1, count, VEC_WORDS), dtype == GX_I8);
}

/* The codes for a quotient, in the first bytes. It needs the default rounding mode. */
GXI_INLINE vec quantize_quotient(vec_f32 quotient, vec zero, gx_dtype dtype) {
    const vec_i32 is_number = quotient == quotient; // NOLINT(*-redundant-expression)
    if (!is_integer(dtype))
        return narrow(vec_select(is_number, (vec)quotient, vec_splat(0x7fc00000)), dtype);
    const vec lowest = vec_splat(dtype == GX_I8 ? (uint32_t)INT8_MIN : 0) - zero;
    const vec_f32 clamped =
        vec_min_f32(vec_max_f32((vec_f32)((vec)quotient & (vec)is_number), to_f32(lowest)),
                    to_f32(lowest + 255));
    /* At this size the last bit of an f32 is worth 1, and the low byte is the integer's. */
    return vec_narrow((vec)(clamped + 0x1.8p23F) + zero, 1);
}

#endif
