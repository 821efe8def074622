/* Transposes in registers, made of a vec.h's interleaves. */
#ifndef GXI_CPU_GENERIC_TRANSPOSES_H
#define GXI_CPU_GENERIC_TRANSPOSES_H

#include "cpu/product.h"

/* Within each 128-bit lane, interleaves the items of four vectors. */
GXI_INLINE void interleave_four(vec v[4], int64_t size) {
    const vec low01 = vec_interleave(v[0], v[1], 0, size),
              high01 = vec_interleave(v[0], v[1], 1, size);
    const vec low23 = vec_interleave(v[2], v[3], 0, size),
              high23 = vec_interleave(v[2], v[3], 1, size);
    v[0] = vec_interleave(low01, low23, 0, 2 * size);
    v[1] = vec_interleave(low01, low23, 1, 2 * size);
    v[2] = vec_interleave(high01, high23, 0, 2 * size);
    v[3] = vec_interleave(high01, high23, 1, 2 * size);
}

/* Turns four rows of bytes into one quad for each column. The columns come out shuffled, until
 * vec_transpose_lanes puts them, or sums made from them, in order. */
GXI_INLINE void vec_zip_quads(vec v[4]) {
    interleave_four(v, 1);
}

/* Transposes the 4 x 4 words in each 128-bit lane of four vectors. */
GXI_INLINE void vec_transpose_words(vec v[4]) {
    interleave_four(v, WORD);
}

/* Transposes the 2 x 2 double words in each 128-bit lane of two vectors. */
GXI_INLINE void vec_transpose_wide(vec v[2]) {
    const vec low = vec_interleave(v[0], v[1], 0, 8);
    v[1] = vec_interleave(v[0], v[1], 1, 8);
    v[0] = low;
}

/* Transposes a square of items of 4, 8 or 16 bytes, with a vector for each row. */
GXI_INLINE void vec_transpose(vec *v, int64_t size) {
    const int64_t per_lane = 16 / size;
    UNROLLED for (int i = 0; i < VEC_LANES; i++) {
        if (size == 4)
            vec_transpose_words(v + 4 * i);
        else if (size == 8)
            vec_transpose_wide(v + 2 * i);
    }
    UNROLLED for (int i = 0; i < per_lane; i++) {
        vec lanes[4];
        UNROLLED for (int j = 0; j < 4; j++) lanes[j] = v[i + per_lane * (j % VEC_LANES)];
        vec_transpose_lanes(lanes);
        UNROLLED for (int j = 0; j < VEC_LANES; j++) v[i + per_lane * j] =
            lanes[j * (4 / VEC_LANES)];
    }
}

#endif
