/* The vector operations that the bodies in generic/ are written in, for AVX-512. Only a dot product
 * of quads needs VNNI, and only one of bf16 or a rounding to it needs BF16. The other sets have the
 * same, and are described here. */
#ifndef GXI_CPU_AVX512_VEC_H
#define GXI_CPU_AVX512_VEC_H

#define VEC_BYTES INT64_C(64)
#define VEC_CONVERTS_TO_F16
#define VEC_REGISTERS 32
#define VEC_HAS_BF16
#define VEC_HAS_MASKS
#define VEC_STREAMS_LINES
#define VEC_DOT_SIGNS GXI_CPU_OPPOSITE_SIGNS

#include "cpu/generic/vec_types.h"

#include <immintrin.h>

/* Partial loads and stores touch only the first `count` items, and loads zero the rest. */
GXI_INLINE vec vec_load_bytes(const void *from, int64_t count) {
    return (vec)_mm512_maskz_loadu_epi8(_bzhi_u64(~0ULL, count), from);
}

/* For a `count` that fills a vector, a half or a quarter of one. The rest is unspecified. */
GXI_INLINE vec vec_load_part(const void *from, int64_t count) {
    return count == 16   ? (vec)_mm512_castsi128_si512(_mm_loadu_si128(from))
           : count == 32 ? (vec)_mm512_castsi256_si512(_mm256_loadu_si256(from))
                         : vec_load(from);
}

GXI_INLINE void vec_store_bytes(void *to, vec v, int64_t count) {
    if (__builtin_constant_p(count) && count == 16)
        _mm_storeu_si128(to, _mm512_castsi512_si128((__m512i)v));
    else if (__builtin_constant_p(count) && count == 32)
        _mm256_storeu_si256(to, _mm512_castsi512_si256((__m512i)v));
    else if (__builtin_constant_p(count) && count == VEC_BYTES)
        vec_store(to, v);
    else
        _mm512_mask_storeu_epi8(to, _bzhi_u64(~0ULL, count), (__m512i)v);
}

GXI_INLINE vec vec_load_words(const void *from, int64_t count) {
    return (vec)_mm512_maskz_loadu_epi32(_bzhi_u32(~0U, count), from);
}

GXI_INLINE void vec_store_words(void *to, vec v, int64_t count) {
    _mm512_mask_storeu_epi32(to, _bzhi_u32(~0U, count), (__m512i)v);
}

/* `to` is aligned to a vector. */
GXI_INLINE void vec_stream(void *to, vec v) {
    _mm512_stream_si512(to, (__m512i)v);
}

GXI_INLINE void vec_end_streaming(void) {
    _mm_sfence();
}

/* The last `count` words of `before`, then the first words of `after`. */
GXI_INLINE vec vec_straddle(vec before, vec after, int64_t count) {
    const vec from = (vec){16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31};
    return (vec)_mm512_permutex2var_epi32((__m512i)before, (__m512i)(from - (uint32_t)count),
                                          (__m512i)after);
}

/* Adds to each sum the dot product of a quad of A and a quad of B, whose signs are opposite. It is
 * assembly because GCC copies the sums from register to register around the intrinsic. */
GXI_INLINE vec vec_dot(vec sums, vec a, vec b, bool b_signed) {
    __asm__("vpdpbusd %2, %1, %0" : "+v"(sums) : "v"(b_signed ? a : b), "v"(b_signed ? b : a));
    return sums;
}

/* sums + a * b, for a B of dtype `terms`. Complex numbers count as their parts. */
GXI_INLINE vec vec_multiply_add(vec sums, vec a, vec b, gx_dtype terms) {
    if (terms == GX_I8 || terms == GX_U8)
        return vec_dot(sums, a, b, terms == GX_I8);
    if (terms == GX_I16) {
        vec pairs;
        __asm__("vpmaddwd %3, %2, %1\n\tvpaddd %1, %0, %0"
                : "+v"(sums), "=&v"(pairs)
                : "v"(a), "v"(b));
    } else if (terms == GX_BF16)
        __asm__("vdpbf16ps %2, %1, %0" : "+v"(sums) : "v"(a), "v"(b));
    else if (has_f64_parts(terms))
        __asm__("vfmadd231pd %2, %1, %0" : "+v"(sums) : "v"(a), "v"(b));
    else
        __asm__("vfmadd231ps %2, %1, %0" : "+v"(sums) : "v"(a), "v"(b));
    return sums;
}

/* a * b + c, with one rounding where the instruction set can. */
GXI_INLINE vec_f32 vec_fuse_f32(vec_f32 a, vec_f32 b, vec_f32 c) {
    return (vec_f32)_mm512_fmadd_ps((__m512)a, (__m512)b, (__m512)c);
}

/* In a table of 32, by the low five bits of each word. */
GXI_INLINE vec_f32 vec_look_up(const float *table, vec indices) {
    return (vec_f32)_mm512_permutex2var_ps(_mm512_loadu_ps(table), (__m512i)indices,
                                           _mm512_loadu_ps(table + VEC_WORDS));
}

/* These two give `b` if either is NaN, and if they are equal. */
GXI_INLINE vec_f32 vec_min_f32(vec_f32 a, vec_f32 b) {
    return (vec_f32)_mm512_min_ps((__m512)a, (__m512)b);
}

GXI_INLINE vec_f32 vec_max_f32(vec_f32 a, vec_f32 b) {
    return (vec_f32)_mm512_max_ps((__m512)a, (__m512)b);
}

GXI_INLINE vec vec_max_i32(vec a, vec b) {
    return (vec)_mm512_max_epi32((__m512i)a, (__m512i)b);
}

GXI_INLINE vec vec_min_u32(vec a, vec b) {
    return (vec)_mm512_min_epu32((__m512i)a, (__m512i)b);
}

GXI_INLINE vec vec_max_u32(vec a, vec b) {
    return (vec)_mm512_max_epu32((__m512i)a, (__m512i)b);
}

GXI_INLINE uint32_t vec_greatest_u32(vec v) {
    return _mm512_reduce_max_epu32((__m512i)v);
}

/* Exchanges the real and imaginary parts. */
GXI_INLINE vec vec_swap_parts(vec v, gx_dtype terms) {
    return (vec)(has_f64_parts(terms) ? _mm512_shuffle_epi32((__m512i)v, _MM_PERM_BADC)
                                      : _mm512_shuffle_epi32((__m512i)v, _MM_PERM_CDAB));
}

/* Widening takes the first items of a vector, and narrowing leaves its results there. */
GXI_INLINE vec vec_widen_bytes(vec v, bool is_signed) {
    const __m128i bytes = _mm512_castsi512_si128((__m512i)v);
    return (vec)(is_signed ? _mm512_cvtepi8_epi32(bytes) : _mm512_cvtepu8_epi32(bytes));
}

GXI_INLINE vec vec_widen_halves(vec v) {
    return (vec)_mm512_cvtepu16_epi32(_mm512_castsi512_si256((__m512i)v));
}

GXI_INLINE vec_u16 vec_bytes_to_halves(vec v, bool is_signed) {
    const __m256i bytes = _mm512_castsi512_si256((__m512i)v);
    return (vec_u16)(is_signed ? _mm512_cvtepi8_epi16(bytes) : _mm512_cvtepu8_epi16(bytes));
}

/* Interleaves the first VEC_WORDS bytes of each. */
GXI_INLINE vec vec_zip_bytes(vec even, vec odd) {
    const __m256i low = _mm256_cvtepu8_epi16(_mm512_castsi512_si128((__m512i)even));
    const __m256i high = _mm256_cvtepu8_epi16(_mm512_castsi512_si128((__m512i)odd));
    return (vec)_mm512_castsi256_si512(low | _mm256_slli_epi16(high, 8));
}

/* Keeps the low `size` bytes of each word: 1 or 2. */
GXI_INLINE vec vec_narrow(vec v, int64_t size) {
    return (vec)(size == 1 ? _mm512_castsi128_si512(_mm512_cvtepi32_epi8((__m512i)v))
                           : _mm512_castsi256_si512(_mm512_cvtepi32_epi16((__m512i)v)));
}

GXI_INLINE vec vec_from_f16(vec v) {
    return (vec)_mm512_cvtph_ps(_mm512_castsi512_si256((__m512i)v));
}

GXI_INLINE vec vec_to_f16(vec v) {
    return (vec)_mm512_castsi256_si512(
        _mm512_maskz_cvtps_ph(0xffff, (__m512)v, _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC));
}

/* Rounds the f32 of `first`, then of `second`. Subnormals become 0. */
GXI_INLINE vec vec_flush_to_bf16(vec first, vec second) {
    vec halves;
    __asm__("vcvtne2ps2bf16 %1, %2, %0" : "=v"(halves) : "v"(first), "v"(second));
    return halves;
}

/* Half i of the result is half `picks[i]` of `first` followed by `second`. */
GXI_INLINE vec vec_pick_halves(vec first, vec second, vec_u16 picks) {
    return (vec)_mm512_permutex2var_epi16((__m512i)first, (__m512i)picks, (__m512i)second);
}

GXI_INLINE uint32_t vec_sum(vec v) {
    return (uint32_t)_mm512_reduce_add_epi32((__m512i)v);
}

/* Interleaves the items in the first or second half of each 128-bit lane. */
GXI_INLINE vec vec_interleave(vec even, vec odd, int half, int64_t size) {
    const __m512i a = (__m512i)even, b = (__m512i)odd;
    if (half)
        return (vec)(size == 1   ? _mm512_unpackhi_epi8(a, b)
                     : size == 2 ? _mm512_unpackhi_epi16(a, b)
                     : size == 4 ? _mm512_unpackhi_epi32(a, b)
                                 : _mm512_unpackhi_epi64(a, b));
    return (vec)(size == 1   ? _mm512_unpacklo_epi8(a, b)
                 : size == 2 ? _mm512_unpacklo_epi16(a, b)
                 : size == 4 ? _mm512_unpacklo_epi32(a, b)
                             : _mm512_unpacklo_epi64(a, b));
}

/* Lists the first 128-bit lanes of four vectors, then their second ones, and so on. */
GXI_INLINE void vec_transpose_lanes(vec v[4]) {
    const __m512i low01 = _mm512_shuffle_i32x4((__m512i)v[0], (__m512i)v[1], 0x44);
    const __m512i high01 = _mm512_shuffle_i32x4((__m512i)v[0], (__m512i)v[1], 0xee);
    const __m512i low23 = _mm512_shuffle_i32x4((__m512i)v[2], (__m512i)v[3], 0x44);
    const __m512i high23 = _mm512_shuffle_i32x4((__m512i)v[2], (__m512i)v[3], 0xee);
    v[0] = (vec)_mm512_shuffle_i32x4(low01, low23, 0x88);
    v[1] = (vec)_mm512_shuffle_i32x4(low01, low23, 0xdd);
    v[2] = (vec)_mm512_shuffle_i32x4(high01, high23, 0x88);
    v[3] = (vec)_mm512_shuffle_i32x4(high01, high23, 0xdd);
}

/* Loads `lines` lines of `bytes` bytes, both up to 16, and zeros for the rest. Line 4 * i + j goes
 * to lane i of v[j]: the order from which one transpose or zip makes quads. */
GXI_INLINE void vec_load_square(vec v[4], const uint8_t *from, int64_t stride, int64_t lines,
                                int64_t bytes) {
    const __mmask16 mask = _bzhi_u32(~0U, bytes);
    UNROLLED for (int j = 0; j < 4; j++) v[j] = vec_splat(0);
    UNROLLED for (int line = 0; line < 16; line++) {
        if (line >= lines)
            break;
        const uint8_t *address = from + line * stride;
        const __m128i piece = __builtin_constant_p(bytes) && bytes == 16
                                  ? _mm_loadu_si128((const __m128i *)address)
                                  : _mm_maskz_loadu_epi8(mask, address);
        const __m512i old = (__m512i)v[line % 4];
        v[line % 4] = (vec)(line < 4    ? _mm512_zextsi128_si512(piece)
                            : line < 8  ? _mm512_inserti32x4(old, piece, 1)
                            : line < 12 ? _mm512_inserti32x4(old, piece, 2)
                                        : _mm512_inserti32x4(old, piece, 3));
    }
}

#endif
