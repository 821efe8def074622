/* The quantization rule, on a vector. */
#ifndef GXI_CPU_GENERIC_QUANTIZE_H
#define GXI_CPU_GENERIC_QUANTIZE_H

#include "cpu/generic/convert.h"

/* Adding this rounds an f32 to an integer, which the low bits of the sum then hold. */
#define UNITS 0x1.8p23F

GXI_INLINE vec_f32 to_f32(vec integers) {
    return __builtin_convertvector((vec_i32)integers, vec_f32);
}

/* `count` zero points, or quantized integers, that are `stride` bytes apart. */
GXI_INLINE vec load_int8(const uint8_t *from, int64_t stride, int64_t count, gx_dtype dtype) {
    return vec_widen_bytes(load_items(from, stride, 1, count, VEC_WORDS), dtype == GX_I8);
}

/* The low byte of each word is the code, of an i8 or a u8. It needs the default rounding mode. */
GXI_INLINE vec round_to_int8(vec_f32 quotient, vec_f32 zero, gx_dtype dtype) {
    const vec_i32 is_number = quotient == quotient; // NOLINT(*-redundant-expression)
    const vec_f32 lowest = (dtype == GX_I8 ? (float)INT8_MIN : 0) - zero;
    const vec_f32 clamped =
        vec_min_f32(vec_max_f32((vec_f32)((vec)quotient & (vec)is_number), lowest), lowest + 255);
    return (vec)(clamped + UNITS + zero);
}

/* The codes for a quotient, in the first bytes. */
GXI_INLINE vec quantize_quotient(vec_f32 quotient, vec zero, gx_dtype dtype) {
    const vec_i32 is_number = quotient == quotient; // NOLINT(*-redundant-expression)
    return is_integer(dtype)
               ? vec_narrow(round_to_int8(quotient, to_f32(zero), dtype), 1)
               : narrow(vec_select(is_number, (vec)quotient, vec_splat(0x7fc00000)), dtype);
}

#endif
