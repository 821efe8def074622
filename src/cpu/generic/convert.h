/* Loads that turn an operand's dtype into a kernel's terms, which is always exact, and stores that
 * round f32 to a narrower float. Neither depends on the caller's floating-point modes. */
#ifndef GXI_CPU_GENERIC_CONVERT_H
#define GXI_CPU_GENERIC_CONVERT_H

#include "cpu/generic/terms.h"

/* Constants: what is in memory, and what it becomes. */
typedef struct reading {
    gx_dtype source, terms;
} reading;

/* For a B that is read in place. Where little is done with each line, the loads themselves run far
 * enough ahead, and prefetches would only compete with the hardware's. */
GXI_INLINE bool prefetching_pays(int64_t rows, reading read) {
    return rows > 2 || gxi_cpu_size_of(read.source) == 1;
}

/* The first VEC_WORDS elements as f32. */
GXI_INLINE vec widen(vec raw, gx_dtype source) {
    switch (source) {
    case GX_I8:
        return (vec) __builtin_convertvector((vec_i32)vec_widen_bytes(raw, true), vec_f32);
    case GX_E4M3: {
        /* As an f16 it is 256 times too small. Only the code of NaN carries into bit 14. */
        const vec_u16 half = vec_bytes_to_halves(raw, true) << 7 & 0xbf80;
        return (vec)((vec_f32)vec_from_f16((vec)(half | ((half + 0x80) & 0x4000))) * 256.0F);
    }
    case GX_E5M2:
        return vec_from_f16((vec)(vec_bytes_to_halves(raw, true) << 8));
    case GX_F16:
        return vec_from_f16(raw);
    case GX_BF16:
        return vec_widen_halves(raw) << 16;
    default:
        return raw;
    }
}

GXI_INLINE vec load_f32(const uint8_t *from, int64_t stride, int64_t count, gx_dtype source) {
    return widen(load_items(from, stride, gxi_cpu_size_of(source), count, VEC_WORDS), source);
}

#ifdef VEC_HAS_BF16
#define VECTORS_PER_STORE(stored) ((stored) == GX_BF16 ? 2 : 1)

/* Those of the words of `first`, then of `second`. */
GXI_INLINE vec high_halves(vec first, vec second) {
    return vec_pick_halves(first, second, (vec_u16)(vec_word_indices() * 0x40004 + 0x30001));
}

GXI_INLINE vec zip_halves(vec even, vec odd) {
    const vec zipped = vec_word_indices() * 0x10001 + (uint32_t)(2 * VEC_WORDS << 16);
    return vec_pick_halves(even, odd, (vec_u16)zipped);
}

/* As load_step on two contiguous rows of bf16, for two vectors with half the loads. */
GXI_INLINE void load_two_steps(vec steps[2], gxi_cpu_view from, int64_t count) {
    const vec even = vec_in_register(load_items(from.data, 2, 2, count, 2 * VEC_WORDS));
    const vec odd =
        vec_in_register(load_items(gxi_cpu_at(&from, 1, 0), 2, 2, count, 2 * VEC_WORDS));
    const vec zipped = vec_word_indices() * 0x10001 + (uint32_t)(2 * VEC_WORDS << 16);
    steps[0] = zip_halves(even, odd);
    steps[1] = vec_pick_halves(even, odd, (vec_u16)(zipped + (uint32_t)(VEC_WORDS * 0x10001)));
}
#else
#define VECTORS_PER_STORE(stored) 1

/* These sets have no bf16 terms, and so need only the halves of `first`. */
GXI_INLINE vec high_halves(vec first, vec second) {
    (void)second;
    return vec_narrow(first >> 16, 2);
}

GXI_INLINE vec zip_halves(vec even, vec odd) {
    return vec_widen_halves(even) | vec_widen_halves(odd) << 16;
}
#endif

/* A vector of terms from `count` elements that are `stride` bytes apart, then zeros. */
GXI_INLINE vec load_terms(const uint8_t *from, int64_t stride, int64_t count, reading read) {
    if (read.source == read.terms)
        return load_items(from, stride, gxi_cpu_size_of(read.terms), count,
                          terms_per_vector(read.terms));
    if (read.terms == GX_I16)
        return (vec)vec_bytes_to_halves(load_items(from, stride, 1, count, 2 * VEC_WORDS),
                                        read.source == GX_I8);
    const vec first = load_f32(from, stride, gxi_min(count, VEC_WORDS), read.source);
    if (read.terms == GX_F32)
        return first;
    const vec second = count > VEC_WORDS ? load_f32(from + VEC_WORDS * stride, stride,
                                                    count - VEC_WORDS, read.source)
                                         : vec_splat(0);
    return high_halves(first, second);
}

/* One step of k for each of `count` columns, then zeros. `rows` of `from` are left, at least 1. */
GXI_INLINE vec load_step(gxi_cpu_view from, int64_t rows, int64_t count, reading read) {
    if (terms_per_step(read.terms) != 2)
        return load_terms(from.data, from.col_stride, count, read);
    vec pair[2];
    UNROLLED for (int i = 0; i < 2; i++) pair[i] =
        i < rows ? load_items(gxi_cpu_at(&from, i, 0), from.col_stride,
                              gxi_cpu_size_of(read.source), count, VEC_WORDS)
                 : vec_splat(0);
    if (read.terms == GX_I16)
        return (vec)vec_bytes_to_halves(vec_zip_bytes(pair[0], pair[1]), read.source == GX_I8);
    if (read.source != GX_BF16)
        return widen(pair[0], read.source) >> 16 | (widen(pair[1], read.source) & 0xffff0000);
    return zip_halves(pair[0], pair[1]);
}

/* Drops the low `bits` of each word, rounding to nearest and ties to even. */
GXI_INLINE vec round_off(vec value, vec bits) {
    return (value + (vec_splat(1) << (bits - 1)) - 1 + (value >> bits & 1)) >> bits;
}

GXI_INLINE vec at_most(vec value, uint32_t limit) {
    return vec_min_u32(value, vec_splat(limit));
}

/* Rounds f32 to a float of `size` bytes with fewer exponent bits. Whatever is too large gets the
 * code `highest`. */
GXI_INLINE vec round_to_format(vec v, int size, int fraction_bits, uint32_t highest) {
    const int sign_bit = 8 * size - 1;
    const uint32_t least_normal = 129 - (1U << (sign_bit - fraction_bits - 1)); /* f32's exponent */
    const vec magnitude = v & 0x7fffffff;
    /* A normal number keeps its exponent, less the difference in bias. A subnormal one keeps only
     * its leading 1, and loses more bits. */
    const vec exponent = at_most(magnitude >> 23, least_normal);
    const vec unrounded = magnitude - ((exponent - 1) << 23);
    const vec bits = at_most(least_normal + (uint32_t)(23 - fraction_bits) - exponent, 31);
    const vec code = vec_select((vec_i32)magnitude > 0x7f800000, vec_splat((1U << sign_bit) - 1),
                                at_most(round_off(unrounded, bits), highest));
    return vec_narrow(code | v >> 31 << sign_bit, size);
}

/* In the high halves. A sum's NaN is quiet, so its high half is NaN too. */
GXI_INLINE vec round_to_bf16(vec v) {
    const vec_i32 is_number = (vec_f32)v == (vec_f32)v; // NOLINT(*-redundant-expression)
    return vec_select(is_number, v + 0x7fff + (v >> 16 & 1), v);
}

/* f32 as `dtype`, in the first bytes. fp8 saturates. Sums of any other dtype are left alone. */
GXI_INLINE vec narrow(vec v, gx_dtype dtype) {
    switch (dtype) {
    case GX_E4M3:
        return round_to_format(v, 1, 3, 0x7e);
    case GX_E5M2:
        return round_to_format(v, 1, 2, 0x7b);
    case GX_F16:
#ifdef VEC_CONVERTS_TO_F16
        return vec_to_f16(v);
#else
        return round_to_format(v, 2, 10, 0x7c00);
#endif
    case GX_BF16:
        return high_halves(round_to_bf16(v), round_to_bf16(v));
    default:
        return v;
    }
}

/* What one instruction rounds the sums of these terms to, if anything. */
#ifdef VEC_CONVERTS_TO_F16
#define NARROWED_DTYPE(terms)                                                                      \
    ((terms) == GX_BF16 ? GX_BF16 : (terms) == GX_F32 ? GX_F16 : GX_NO_DTYPE)
#else
#define NARROWED_DTYPE(terms) ((terms) == GX_BF16 ? GX_BF16 : GX_NO_DTYPE)
#endif

/* An integer keeps the low byte of its word. */
GXI_INLINE vec narrow_word(vec v, gx_dtype stored) {
    return is_integer(stored) ? vec_narrow(v, 1) : narrow(v, stored);
}

/* Constants. */
typedef struct row_form {
    int vectors;
    gx_dtype stored;
    bool flushes; /* subnormal bf16, for which the CPU must have the instruction */
} row_form;

GXI_INLINE vec narrow_to_bf16(vec first, vec second, bool flushes) {
#ifdef VEC_HAS_BF16
    if (flushes)
        return vec_flush_to_bf16(first, second);
#endif
    (void)flushes;
    return high_halves(round_to_bf16(first), round_to_bf16(second));
}

/* Rounds a row, and stores the first `counts[v]` of each vector. Two vectors of bf16 take no longer
 * than one. */
GXI_INLINE void store_row(uint8_t *to, const vec *row, row_form form, const int64_t *counts) {
    const int64_t size = gxi_cpu_size_of(form.stored);
    const int together = VECTORS_PER_STORE(form.stored);
    UNROLLED for (int v = 0; v < form.vectors; v += together) {
        const int end = (int)gxi_min(v + together, form.vectors) - 1;
        const int64_t count = counts[v] + (end - v) * counts[end];
        vec_store_bytes(to + v * VEC_WORDS * size,
                        form.stored == GX_BF16 ? narrow_to_bf16(row[v], row[end], form.flushes)
                                               : narrow_word(row[v], form.stored),
                        count * size);
    }
}

/* The same, where only the last vector may be partial. */
GXI_INLINE void store_ragged_row(uint8_t *to, const vec *row, row_form form, int64_t last_words) {
    int64_t counts[PANEL_VECTORS] = {VEC_WORDS, VEC_WORDS, VEC_WORDS, VEC_WORDS};
    counts[form.vectors - 1] = last_words;
    store_row(to, row, form, counts);
}

GXI_INLINE void store_narrowed(uint8_t *to, const vec *sums, int vectors, int64_t last_words,
                               gx_dtype terms) {
    store_ragged_row(to, sums, (row_form){vectors, NARROWED_DTYPE(terms), true}, last_words);
}

#endif
