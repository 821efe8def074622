/* Loads and stores of fewer than 16 bytes, for little-endian sets that have no masks. Two accesses
 * that overlap cover any length, and touch nothing beyond it. */
#ifndef GXI_CPU_GENERIC_PIECES_H
#define GXI_CPU_GENERIC_PIECES_H

#include "cpu/product.h"

#include <string.h>

typedef uint64_t vec_piece __attribute__((vector_size(16)));

GXI_INLINE uint64_t load_number(const uint8_t *from, size_t size) {
    uint64_t number = 0;
    memcpy(&number, from, size);
    return number;
}

GXI_INLINE vec_piece load_piece(const uint8_t *from, int64_t count) {
    if (count > 8)
        return (vec_piece){load_number(from, 8),
                           load_number(from + count - 8, 8) >> 8 * (16 - count)};
    if (count >= 4)
        return (vec_piece){load_number(from, 4) | load_number(from + count - 4, 4)
                                                      << 8 * (count - 4)};
    if (count >= 2)
        return (vec_piece){load_number(from, 2) | (uint64_t)from[count - 1] << 8 * (count - 1)};
    return (vec_piece){count == 1 ? *from : 0};
}

GXI_INLINE void store_piece(uint8_t *to, vec_piece bytes, int64_t count) {
    uint64_t rest = bytes[0];
    if (count & 8) {
        memcpy(to, &rest, 8);
        to += 8;
        rest = bytes[1];
    }
    _Pragma("GCC unroll 3") for (int size = 4; size > 0; size /= 2) {
        if (count & size) {
            memcpy(to, &rest, (size_t)size);
            to += size;
            rest >>= 8 * size;
        }
    }
}

#endif
