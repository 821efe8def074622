/* The vector operations of avx512/vec.h that the essential rows need, for any CPU:
 * 128 bits of the compiler's own vectors. */
#ifndef GXI_CPU_PORTABLE_VEC_H
#define GXI_CPU_PORTABLE_VEC_H

#define VEC_BYTES INT64_C(16)
#define VEC_REGISTERS 16
#define VEC_SLOWNESS 2

#include "cpu/generic/vec_types.h"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

typedef uint8_t vec_u8 __attribute__((vector_size(VEC_BYTES)));

typedef union vec_items {
    vec whole;
    uint8_t bytes[VEC_BYTES];
    uint16_t halves[2 * VEC_WORDS];

} vec_items;

GXI_INLINE vec vec_load_part(const void *from, int64_t count) {
    vec v = {0};
    memcpy(&v, from, (size_t)gxi_min(gxi_max(count, 0), VEC_BYTES));
    return v;
}

GXI_INLINE vec vec_load_bytes(const void *from, int64_t count) {
    return count == VEC_BYTES ? vec_load(from) : vec_load_part(from, count);
}

GXI_INLINE vec vec_load_words(const void *from, int64_t count) {
    return vec_load_bytes(from, count * WORD);
}

GXI_INLINE void vec_store_bytes(void *to, vec v, int64_t count) {
    if (count == VEC_BYTES)
        vec_store(to, v);
    else
        memcpy(to, (vec_items){v}.bytes, (size_t)count);
}

GXI_INLINE void vec_store_words(void *to, vec v, int64_t count) {
    vec_store_bytes(to, v, count * WORD);
}

GXI_INLINE vec multiply_pairs(vec a, vec b) {
#ifdef __SSE2__
    return (vec)_mm_madd_epi16((__m128i)a, (__m128i)b);
#else
    return (vec)(((vec_i32)(a << 16) >> 16) * ((vec_i32)(b << 16) >> 16) +
                 ((vec_i32)a >> 16) * ((vec_i32)b >> 16));
#endif
}

GXI_INLINE vec vec_multiply_add(vec sums, vec a, vec b, gx_dtype terms) {
    if (terms == GX_I16)
        return sums + multiply_pairs(a, b);
    return has_f64_parts(terms) ? (vec)((vec_f64)sums + (vec_f64)a * (vec_f64)b)
                                : (vec)((vec_f32)sums + (vec_f32)a * (vec_f32)b);
}

GXI_INLINE vec_f32 vec_fuse_f32(vec_f32 a, vec_f32 b, vec_f32 c) {
    return a * b + c;
}

GXI_INLINE vec_f32 vec_look_up(const float *table, vec indices) {
    indices &= 31;
    return (vec_f32){table[indices[0]], table[indices[1]], table[indices[2]], table[indices[3]]};
}

GXI_INLINE vec_f32 vec_min_f32(vec_f32 a, vec_f32 b) {
    return (vec_f32)vec_select(a < b, (vec)a, (vec)b);
}

GXI_INLINE vec_f32 vec_max_f32(vec_f32 a, vec_f32 b) {
    return (vec_f32)vec_select(a > b, (vec)a, (vec)b);
}

GXI_INLINE vec vec_max_i32(vec a, vec b) {
    return vec_select((vec_i32)a > (vec_i32)b, a, b);
}

GXI_INLINE vec vec_min_u32(vec a, vec b) {
    return vec_select(a < b, a, b);
}

GXI_INLINE vec vec_max_u32(vec a, vec b) {
    return vec_select(a > b, a, b);
}

GXI_INLINE uint32_t vec_greatest_u32(vec v) {
    v = vec_max_u32(v, (vec){v[2], v[3], v[0], v[1]});
    return v[0] > v[1] ? v[0] : v[1];
}

GXI_INLINE uint32_t vec_sum(vec v) {
    return v[0] + v[1] + v[2] + v[3];
}

GXI_INLINE vec vec_swap_parts(vec v, gx_dtype terms) {
    return has_f64_parts(terms) ? (vec){v[2], v[3], v[0], v[1]} : (vec){v[1], v[0], v[3], v[2]};
}

GXI_INLINE vec vec_widen_bytes(vec v, bool is_signed) {
    const vec_items from = {v};
    const uint32_t sign = is_signed ? 0x80 : 0;
    return ((vec){from.bytes[0], from.bytes[1], from.bytes[2], from.bytes[3]} ^ sign) - sign;
}

GXI_INLINE vec vec_widen_halves(vec v) {
    const vec_u16 from = (vec_u16)v;
    return (vec){from[0], from[1], from[2], from[3]};
}

GXI_INLINE vec vec_narrow(vec v, int64_t size) {
    return size == 1 ? (vec_items){.bytes = {v[0], v[1], v[2], v[3]}}.whole
                     : (vec_items){.halves = {v[0], v[1], v[2], v[3]}}.whole;
}

GXI_INLINE vec vec_zip_bytes(vec even, vec odd) {
    const vec_u8 a = (vec_u8)even, b = (vec_u8)odd;
    return (vec)(vec_u8){a[0], b[0], a[1], b[1], a[2], b[2], a[3], b[3],
                         a[4], b[4], a[5], b[5], a[6], b[6], a[7], b[7]};
}

GXI_INLINE vec_u16 vec_bytes_to_halves(vec v, bool is_signed) {
    const vec_u16 doubled = (vec_u16)vec_zip_bytes(v, v);
    return is_signed ? (vec_u16)((vec_i16)doubled >> 8) : doubled >> 8;
}

GXI_INLINE vec vec_from_f16(vec v) {
    const vec half = vec_widen_halves(v);
    const vec_i32 magnitude = (vec_i32)(half & 0x7fff);
    const vec normal = ((vec)magnitude << 13) + (112U << 23);
    const vec subnormal = (vec)(__builtin_convertvector(magnitude, vec_f32) * 0x1p-24F);
    return vec_select(magnitude < 0x400, subnormal, normal) |
           ((vec)(magnitude >= 0x7c00) & 0x7f800000) | half >> 15 << 31;
}

/* For items of 4 or 8 bytes. */
GXI_INLINE vec vec_interleave(vec even, vec odd, int half, int64_t size) {
    const int i = 2 * half;
    return size == WORD ? (vec){even[i], odd[i], even[i + 1], odd[i + 1]}
                        : (vec){even[i], even[i + 1], odd[i], odd[i + 1]};
}

/* With one lane, there is nothing to move. */
GXI_INLINE void vec_transpose_lanes(const vec v[4]) {
    (void)v;
}

#endif
