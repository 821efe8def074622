/* The vector operations that the bodies in generic/ are written in, for AVX-512 VNNI. A vector is
 * VEC_WORDS 32-bit words, with C's operators. A word holds a sum, or a quad: four steps of k. */
#ifndef GXI_CPU_AVX512VNNI_VEC_H
#define GXI_CPU_AVX512VNNI_VEC_H

#include "cpu/product.h"

#include <immintrin.h>
#include <string.h>

#define VEC_BYTES INT64_C(64)
#define VEC_WORDS INT64_C(16)
#define UNROLLED _Pragma("GCC unroll 32")

typedef uint32_t vec __attribute__((vector_size(VEC_BYTES)));

GXI_INLINE vec vec_splat(uint32_t word) {
    return (vec)_mm512_set1_epi32((int)word);
}

GXI_INLINE vec vec_load(const void *from) {
    return (vec)_mm512_loadu_si512(from);
}

GXI_INLINE vec vec_load_splat(const void *from) {
    uint32_t word;
    memcpy(&word, from, sizeof word);
    return vec_splat(word);
}

GXI_INLINE void vec_store(void *to, vec v) {
    _mm512_storeu_si512(to, (__m512i)v);
}

/* Partial loads and stores touch only the first `count` items, and loads zero the rest. */
GXI_INLINE vec vec_load_bytes(const void *from, int64_t count) {
    return (vec)_mm512_maskz_loadu_epi8(_bzhi_u64(~0ULL, count), from);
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

/* The first VEC_WORDS bytes, each zero-extended to a word. */
GXI_INLINE vec vec_widen_bytes(vec v) {
    return (vec)_mm512_cvtepu8_epi32(_mm512_castsi512_si128((__m512i)v));
}

GXI_INLINE uint32_t vec_sum(vec v) {
    return (uint32_t)_mm512_reduce_add_epi32((__m512i)v);
}

/* Transposes the 4 x 4 words in each 128-bit lane of four vectors. */
GXI_INLINE void vec_transpose_words(vec v[4]) {
    const __m512i low01 = _mm512_unpacklo_epi32((__m512i)v[0], (__m512i)v[1]);
    const __m512i high01 = _mm512_unpackhi_epi32((__m512i)v[0], (__m512i)v[1]);
    const __m512i low23 = _mm512_unpacklo_epi32((__m512i)v[2], (__m512i)v[3]);
    const __m512i high23 = _mm512_unpackhi_epi32((__m512i)v[2], (__m512i)v[3]);
    v[0] = (vec)_mm512_unpacklo_epi64(low01, low23);
    v[1] = (vec)_mm512_unpackhi_epi64(low01, low23);
    v[2] = (vec)_mm512_unpacklo_epi64(high01, high23);
    v[3] = (vec)_mm512_unpackhi_epi64(high01, high23);
}

/* Transposes the 4 x 4 lanes of four vectors. */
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

/* Turns four rows of bytes into one quad for each column. The columns come out shuffled, until
 * vec_transpose_lanes puts them, or sums made from them, in order. */
GXI_INLINE void vec_zip_quads(vec v[4]) {
    const __m512i low01 = _mm512_unpacklo_epi8((__m512i)v[0], (__m512i)v[1]);
    const __m512i high01 = _mm512_unpackhi_epi8((__m512i)v[0], (__m512i)v[1]);
    const __m512i low23 = _mm512_unpacklo_epi8((__m512i)v[2], (__m512i)v[3]);
    const __m512i high23 = _mm512_unpackhi_epi8((__m512i)v[2], (__m512i)v[3]);
    v[0] = (vec)_mm512_unpacklo_epi16(low01, low23);
    v[1] = (vec)_mm512_unpackhi_epi16(low01, low23);
    v[2] = (vec)_mm512_unpacklo_epi16(high01, high23);
    v[3] = (vec)_mm512_unpackhi_epi16(high01, high23);
}

/* Transposes VEC_WORDS x VEC_WORDS words. */
GXI_INLINE void vec_transpose(vec v[VEC_WORDS]) {
    UNROLLED for (int i = 0; i < VEC_WORDS; i += 4) vec_transpose_words(v + i);
    UNROLLED for (int i = 0; i < 4; i++) {
        vec lanes[4] = {v[i], v[i + 4], v[i + 8], v[i + 12]};
        vec_transpose_lanes(lanes);
        UNROLLED for (int j = 0; j < 4; j++) v[i + 4 * j] = lanes[j];
    }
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
