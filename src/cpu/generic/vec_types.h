/* What every vec.h starts from, once it has defined VEC_BYTES and VEC_REGISTERS. A vector is
 * VEC_WORDS 32-bit words, with C's operators, and is cast to the other types where its bits mean
 * something else. */
#ifndef GXI_CPU_GENERIC_VEC_TYPES_H
#define GXI_CPU_GENERIC_VEC_TYPES_H

#include "cpu/product.h"

#include <string.h>

#define WORD INT64_C(4)
#define VEC_WORDS (VEC_BYTES / WORD)
#define VEC_LANES (VEC_BYTES / 16) /* of 128 bits */
#ifndef VEC_SLOWNESS
#define VEC_SLOWNESS 1 /* against two multiply-adds in each cycle */
#endif
#define UNROLLED _Pragma("GCC unroll 32")

typedef uint32_t vec __attribute__((vector_size(VEC_BYTES)));
typedef uint32_t vec_anywhere __attribute__((vector_size(VEC_BYTES), aligned(1), may_alias));
typedef int32_t vec_i32 __attribute__((vector_size(VEC_BYTES)));
typedef int64_t vec_i64 __attribute__((vector_size(VEC_BYTES)));
typedef uint64_t vec_u64 __attribute__((vector_size(VEC_BYTES)));
typedef int16_t vec_i16 __attribute__((vector_size(VEC_BYTES)));
typedef uint16_t vec_u16 __attribute__((vector_size(VEC_BYTES)));
typedef float vec_f32 __attribute__((vector_size(VEC_BYTES)));
typedef double vec_f64 __attribute__((vector_size(VEC_BYTES)));

GXI_INLINE bool has_f64_parts(gx_dtype dtype) {
    return dtype == GX_F64 || dtype == GX_C128;
}

GXI_INLINE vec vec_splat(uint32_t word) {
    return (vec){0} + word;
}

GXI_INLINE vec vec_splat_wide(uint64_t two_words) {
    return (vec)((vec_u64){0} + two_words);
}

GXI_INLINE vec vec_load(const void *from) {
    return *(const vec_anywhere *)from;
}

GXI_INLINE void vec_store(void *to, vec v) {
    *(vec_anywhere *)to = v;
}

/* GCC passes a load that two shuffles share through the stack, unless it is pinned. */
GXI_INLINE vec vec_in_register(vec v) {
#ifdef __AVX2__
    __asm__("" : "+v"(v));
#endif
    return v;
}

GXI_INLINE vec vec_word_indices(void) {
    static const uint32_t indices[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    return vec_load(indices);
}

/* `mask` is the result of a comparison. */
GXI_INLINE vec vec_select(vec_i32 mask, vec if_set, vec if_clear) {
    return ((vec)mask & if_set) | (~(vec)mask & if_clear);
}

#endif
