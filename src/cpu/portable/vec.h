/* The vector operations of avx512/vec.h that the float and quantization bodies need, for any CPU:
 * 128 bits of the compiler's own vectors. */
#ifndef GXI_CPU_PORTABLE_VEC_H
#define GXI_CPU_PORTABLE_VEC_H

#define VEC_BYTES INT64_C(16)

#include "cpu/generic/vec_types.h"

typedef union vec_items {
    vec whole;
    uint8_t bytes[VEC_BYTES];
    uint16_t halves[2 * VEC_WORDS];
    uint64_t wide[VEC_WORDS / 2];
} vec_items;

GXI_INLINE vec vec_splat(uint32_t word) {
    return (vec){word, word, word, word};
}

GXI_INLINE vec vec_splat_wide(uint64_t two_words) {
    return (vec_items){.wide = {two_words, two_words}}.whole;
}

GXI_INLINE vec vec_word_indices(void) {
    return (vec){0, 1, 2, 3};
}

GXI_INLINE vec vec_load_part(const void *from, int64_t count) {
    vec v = {0};
    memcpy(&v, from, (size_t)count);
    return v;
}

GXI_INLINE vec vec_load(const void *from) {
    return vec_load_part(from, VEC_BYTES);
}

GXI_INLINE vec vec_load_bytes(const void *from, int64_t count) {
    return count == VEC_BYTES ? vec_load(from) : vec_load_part(from, count);
}

GXI_INLINE vec vec_load_words(const void *from, int64_t count) {
    return vec_load_bytes(from, count * WORD);
}

GXI_INLINE void vec_store(void *to, vec v) {
    memcpy(to, &v, sizeof v);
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

GXI_INLINE vec vec_multiply_add(vec sums, vec a, vec b, gx_dtype terms) {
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

GXI_INLINE vec_u16 vec_bytes_to_halves(vec v) {
    return (vec_u16)vec_narrow(vec_widen_bytes(v, true), 2);
}

GXI_INLINE vec vec_from_f16(vec v) {
    const vec half = vec_widen_halves(v);
    const vec_i32 magnitude = (vec_i32)(half & 0x7fff);
    const vec normal = ((vec)magnitude << 13) + (112U << 23);
    const vec subnormal = (vec)(__builtin_convertvector(magnitude, vec_f32) * 0x1p-24F);
    return vec_select(magnitude < 0x400, subnormal, normal) |
           ((vec)(magnitude >= 0x7c00) & 0x7f800000) | half >> 15 << 31;
}

GXI_INLINE vec vec_pick_halves(vec first, vec second, vec_u16 picks) {
    const vec_items from[2] = {{first}, {second}};
    for (int i = 0; i < 2 * VEC_WORDS; i++)
        picks[i] = from[picks[i] / (2 * VEC_WORDS)].halves[picks[i] % (2 * VEC_WORDS)];
    return (vec)picks;
}

GXI_INLINE void vec_transpose(vec *v, int64_t size) {
    if (size == 4) {
        const vec from[4] = {v[0], v[1], v[2], v[3]};
        UNROLLED for (int i = 0; i < 4; i++) v[i] =
            (vec){from[0][i], from[1][i], from[2][i], from[3][i]};
    } else if (size == 8) {
        const vec first = v[0];
        v[0] = (vec){first[0], first[1], v[1][0], v[1][1]};
        v[1] = (vec){first[2], first[3], v[1][2], v[1][3]};
    }
}

#endif
