/* What lets one body serve every type. Include a vec.h before any body.
 *
 * `terms` is the dtype that the instructions multiply, and always a constant. A lane of a vector
 * holds one sum, or one step along k: a quad of bytes, a pair of bf16 or i16, or one wider number.
 */
#ifndef GXI_CPU_GENERIC_TERMS_H
#define GXI_CPU_GENERIC_TERMS_H

#include "cpu/generic/transposes.h"
#include "cpu/kernel.h"

/* One vector of bytes along n makes this many vectors of quads: the width of a panel of B. */
#define PANEL_VECTORS INT64_C(4)
#define PANEL_WORDS (PANEL_VECTORS * VEC_WORDS)

/* A tile of sums takes 24 of 32 registers, or 12 of 16. */
#define MAX_TILE_ROWS 6
#define TILE_VECTORS (VEC_REGISTERS / 8)

#define QUAD_OF_ONES 0x01010101U
#define QUAD_OF_TOP_BITS 0x80808080U

GXI_INLINE bool is_int8(gx_dtype dtype) {
    return dtype == GX_I8 || dtype == GX_U8;
}

GXI_INLINE bool is_integer(gx_dtype terms) {
    return is_int8(terms) || terms == GX_I16;
}

/* A step of integers that are all 1. */
GXI_INLINE vec ones_of(gx_dtype terms) {
    return vec_splat(terms == GX_I16 ? 0x10001 : QUAD_OF_ONES);
}

GXI_INLINE bool is_complex(gx_dtype terms) {
    return terms == GX_C64 || terms == GX_C128;
}

GXI_INLINE int parts_of(gx_dtype terms) {
    return is_complex(terms) ? 2 : 1;
}

GXI_INLINE int64_t lane_bytes(gx_dtype terms) {
    return gxi_max(gxi_cpu_size_of(terms), WORD);
}

GXI_INLINE int64_t lanes_of(gx_dtype terms) {
    return VEC_BYTES / lane_bytes(terms);
}

GXI_INLINE int64_t terms_per_step(gx_dtype terms) {
    return lane_bytes(terms) / gxi_cpu_size_of(terms);
}

GXI_INLINE int64_t terms_per_vector(gx_dtype terms) {
    return VEC_BYTES / gxi_cpu_size_of(terms);
}

/* In one row of the strip's sums. */
GXI_INLINE int64_t words_of(const gxi_cpu_strip *strip, gx_dtype terms) {
    return strip->cols * (lane_bytes(terms) / WORD);
}

/* The bytes of one step of the panel that starts at `word`. */
GXI_INLINE int64_t panel_step(const gxi_cpu_strip *strip, int64_t word, gx_dtype terms) {
    return gxi_round_up(gxi_min(PANEL_WORDS, words_of(strip, terms) - word), VEC_WORDS) * WORD;
}

/* Or GCC would keep a pointer for each row of an unrolled loop, and spill them all. */
#define OPAQUE(variable) __asm__("" : "+r"(variable))

GXI_INLINE vec vec_load_splat(const void *from) {
    uint32_t word;
    memcpy(&word, from, sizeof word);
    return vec_splat(word);
}

/* One step of a real row, in every lane. */
GXI_INLINE vec splat_step(const void *from, gx_dtype terms) {
    if (!has_f64_parts(terms))
        return vec_load_splat(from);
    uint64_t wide;
    memcpy(&wide, from, sizeof wide);
    return vec_splat_wide(wide);
}

/* A complex row of A is multiplied as two real ones: its real parts, and its imaginary parts. */
GXI_INLINE const uint8_t *real_row(const uint8_t *a, int64_t stride, int64_t row, gx_dtype terms) {
    return is_complex(terms) ? a + (row >> 1) * stride + (row & 1) * (lane_bytes(terms) / 2)
                             : a + row * stride;
}

/* Adds sums. */
GXI_INLINE vec add(vec a, vec b, gx_dtype terms) {
    if (is_integer(terms))
        return a + b;
    return has_f64_parts(terms) ? (vec)((vec_f64)a + (vec_f64)b) : (vec)((vec_f32)a + (vec_f32)b);
}

GXI_INLINE vec multiply_parts(vec a, vec b, gx_dtype sum) {
    return has_f64_parts(sum) ? (vec)((vec_f64)a * (vec_f64)b) : (vec)((vec_f32)a * (vec_f32)b);
}

GXI_INLINE vec_i32 imaginary_words(gx_dtype terms) {
    return (vec_word_indices() & (has_f64_parts(terms) ? 2 : 1)) != 0;
}

GXI_INLINE vec negative_zeros(gx_dtype terms) {
    if (has_f64_parts(terms))
        return vec_splat_wide(1ULL << 63);
    return vec_splat(terms == GX_BF16 ? 0x80008000U : 0x80000000U);
}

/* The complex a * b, from b times the real part of a and b times its imaginary part. */
GXI_INLINE vec join_parts(vec by_real, vec by_imaginary, bool conjugate_a, bool conjugate_b,
                          gx_dtype terms) {
    const vec signs = negative_zeros(terms);
    const vec imaginary = signs & (vec)imaginary_words(terms);
    const vec real = signs ^ imaginary;
    const vec negated =
        (real & -(uint32_t)(conjugate_a == conjugate_b)) | (imaginary & -(uint32_t)conjugate_a);
    return add(by_real ^ (imaginary & -(uint32_t)conjugate_b),
               vec_swap_parts(by_imaginary, terms) ^ negated, terms);
}

GXI_INLINE void copy_sized(uint8_t *to, int64_t to_stride, const uint8_t *from, int64_t from_stride,
                           int64_t size, int64_t count) {
    for (int64_t i = 0; i < count; i++)
        memcpy(to + i * to_stride, from + i * from_stride, (size_t)size);
}

GXI_INLINE void copy_items(uint8_t *to, int64_t to_stride, const uint8_t *from, int64_t from_stride,
                           int64_t size, int64_t count) {
    UNROLLED for (int power = 0; power <= 4; power++) if (size == 1 << power)
        copy_sized(to, to_stride, from, from_stride, 1 << power, count);
}

/* Not copy_items: without a bound for each size, GCC warns that `bytes` may overflow. */
static __attribute__((noinline, unused)) vec gather(const uint8_t *from, int64_t stride,
                                                    int64_t size, int64_t count) {
    uint8_t bytes[VEC_BYTES] = {0};
    UNROLLED for (int power = 0; power <= 4; power++) if (size == 1 << power)
        copy_sized(bytes, size, from, stride, 1 << power, gxi_min(count, VEC_BYTES >> power));
    return vec_load(bytes);
}

/* `count` items that are `stride` bytes apart, then zeros up to `most`. */
GXI_INLINE vec load_items(const uint8_t *from, int64_t stride, int64_t size, int64_t count,
                          int64_t most) {
    if (stride != size)
        return gather(from, stride, size, count);
    return __builtin_constant_p(count) && count == most ? vec_load_part(from, most * size)
                                                        : vec_load_bytes(from, count * size);
}

static __attribute__((noinline, unused)) void scatter(uint8_t *to, int64_t stride, vec v,
                                                      int64_t size, int64_t count) {
    copy_items(to, stride, (const uint8_t *)&v, size, size, count);
}

GXI_INLINE void store_items(uint8_t *to, int64_t stride, vec v, int64_t size, int64_t count) {
    if (stride == size)
        vec_store_bytes(to, v, count * size);
    else
        scatter(to, stride, v, size, count);
}

/* Completes the strip's sums in `row`, from `word` on, from their dot products and, for integers,
 * B's column sums. */
GXI_INLINE void store_sums(const gxi_cpu_strip *strip, int64_t row, int64_t word, vec dots,
                           vec col_sums, gx_dtype terms) {
    const int64_t count = gxi_min(VEC_WORDS, words_of(strip, terms) - word);
    if (is_integer(terms) && strip->a_zero)
        dots -= col_sums * (uint32_t)strip->a_zero[row];
    if (strip->start)
        dots = add(dots, vec_load_words(strip->start + row * strip->start_stride + word, count),
                   terms);
    vec_store_words(strip->sums + row * strip->sums_stride + word, dots, count);
}

#endif
