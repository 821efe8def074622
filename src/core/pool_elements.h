/* Pooling an element at a time, for any problem. Kernels of every device read this. */
#ifndef GXI_CORE_POOL_ELEMENTS_H
#define GXI_CORE_POOL_ELEMENTS_H

#include "core/pool_geometry.h"

/* Values are compared as bits, so no floating-point mode can touch them. */
typedef struct gxi_pool_format {
    uint64_t lowest;
    int size, index_size; /* the latter is 0 without indices */
    bool ignores_nan;
} gxi_pool_format;

/* An i32 keeps its sign. */
GXI_SHARED uint64_t gxi_pool_load(const void *from, int64_t at, int size) {
    return size == 1   ? ((const uint8_t *)from)[at]
           : size == 2 ? ((const uint16_t *)from)[at]
           : size == 4 ? (uint64_t)((const int32_t *)from)[at]
                       : ((const uint64_t *)from)[at];
}

GXI_SHARED void gxi_pool_store(void *to, int64_t at, int size, uint64_t bits) {
    if (size == 1)
        ((uint8_t *)to)[at] = (uint8_t)bits;
    else if (size == 2)
        ((uint16_t *)to)[at] = (uint16_t)bits;
    else if (size == 4)
        ((uint32_t *)to)[at] = (uint32_t)bits;
    else if (size == 8)
        ((uint64_t *)to)[at] = bits;
}

/* How far a value lies above the lowest. Every NaN has the same rank. */
GXI_SHARED uint64_t gxi_pool_rank(uint64_t bits, gxi_pool_format format) {
    if (format.size == 1)
        return bits ^ format.lowest;
    const uint64_t sign = (uint64_t)1 << (8 * format.size - 1);
    const uint64_t magnitude = bits & (sign - 1), infinity = format.lowest & (sign - 1);
    if (magnitude > infinity)
        return format.ignores_nan ? 0 : ~(uint64_t)0;
    return bits & sign ? infinity - magnitude : infinity + magnitude;
}

GXI_SHARED void gxi_pool_one_output(const gxi_pool_geometry *shape, gxi_pool_format format,
                                    void *const *data, const int64_t *output) {
    const gxi_pool_axis *row = &shape->axes[GXI_AXIS_W];
    uint64_t best = format.lowest, best_rank = 0, index = ~(uint64_t)0;
    gxi_pool_cursor at;
    if (gxi_pool_first_tap(shape, output, &at)) {
        int64_t input[GXI_POOL_AXES];
        uint64_t best_added = gxi_pool_locate(shape, output, &at, input);
        int64_t best_offset = gxi_pool_offset(shape, GXI_POOL_X, input);
        do {
            uint64_t added = gxi_pool_locate(shape, output, &at, input);
            const int64_t first = gxi_pool_offset(shape, GXI_POOL_X, input);
            for (int64_t tap = 0; tap < at.taps[GXI_AXIS_W].end - at.taps[GXI_AXIS_W].first;
                 tap++, added += row->per_tap) {
                const int64_t offset = first + tap * row->dilation * row->step[GXI_POOL_X];
                const uint64_t bits = gxi_pool_load(data[GXI_POOL_X], offset, format.size);
                const uint64_t rank = gxi_pool_rank(bits, format);
                const bool wins = rank > best_rank || rank == ~(uint64_t)0;
                best = wins ? bits : best;
                best_rank = wins ? rank : best_rank;
                best_added = wins ? added : best_added;
                best_offset = wins ? offset : best_offset;
            }
        } while (gxi_pool_next_tap(&at, GXI_AXIS_H));
        index = gxi_pool_first_index(shape, output) +
                (data[GXI_POOL_CARRIED] ? gxi_pool_load(data[GXI_POOL_CARRIED], best_offset, 4)
                                        : best_added);
    }
    gxi_pool_store(data[GXI_POOL_Y], gxi_pool_offset(shape, GXI_POOL_Y, output), format.size, best);
    gxi_pool_store(data[GXI_POOL_INDICES], gxi_pool_offset(shape, GXI_POOL_INDICES, output),
                   format.index_size, index);
}

/* How to turn an index back into a place. */
typedef struct gxi_pool_decoder {
    /* What a step along each spatial axis adds to an index; 0 where there is no choice. */
    gxi_divisor weights[GXI_POOL_AXES];
    bool counts_taps; /* rather than inputs */
    bool searches;    /* the weights do not nest, so the window's taps must be tried in turn */
} gxi_pool_decoder;

GXI_SHARED bool gxi_pool_search(const gxi_pool_geometry *shape, const int64_t *output,
                                uint64_t index, int64_t *input) {
    const uint64_t added = index - gxi_pool_first_index(shape, output);
    gxi_pool_cursor at;
    bool more = gxi_pool_first_tap(shape, output, &at);
    while (more && gxi_pool_locate(shape, output, &at, input) != added)
        more = gxi_pool_next_tap(&at, GXI_AXIS_W);
    return more;
}

/* Says whether an index names a tap of its window, and which place that is. It may be padding. */
GXI_SHARED bool gxi_pool_decode(const gxi_pool_geometry *shape, const gxi_pool_decoder *decoder,
                                const int64_t *output, uint64_t index, int64_t *input) {
    if (decoder->searches)
        return gxi_pool_search(shape, output, index, input);
    GXI_UNROLLED for (int axis = 0; axis < GXI_AXIS_D; axis++) {
        input[axis] = output[axis];
        index -= (uint64_t)output[axis] * shape->axes[axis].per_output;
    }
    bool named = true;
    GXI_UNROLLED for (int axis = GXI_AXIS_D; axis < GXI_POOL_AXES; axis++) {
        const gxi_pool_axis *along = &shape->axes[axis];
        const uint64_t start = (uint64_t)gxi_pool_start(along, output[axis]);
        uint64_t digit = 0;
        if (decoder->weights[axis].radix != 0) {
            digit = index;
            index = (uint64_t)gxi_take_digit(&digit, &decoder->weights[axis]);
        }
        const uint64_t offset =
            decoder->counts_taps ? digit * (uint64_t)along->dilation : digit - start;
        named &= offset < (uint64_t)gxi_pool_extent(along) &&
                 gxi_pool_tap_at(along, (int64_t)offset) >= 0;
        input[axis] = (int64_t)(start + offset);
    }
    return named && index == 0;
}

/* A backward pass in which each worker sums one tile of dx at a time. */
typedef struct gxi_pool_tiles {
    gxi_pool_grid grid;
    gxi_divisor sides[GXI_POOL_AXES];   /* of a tile */
    gxi_divisor sources[GXI_POOL_AXES]; /* the most outputs that reach one */
    int64_t slot_step[GXI_POOL_AXES];   /* among a tile's sums */
    int64_t slots, source_count;
    gxi_pool_decoder decoder;
    bool channels_last;
} gxi_pool_tiles;

/* The sum that an output adds to, in the tile at `corner`; -1 if it adds to none there. Sums past
 * the end of dx are never stored. */
GXI_SHARED int64_t gxi_pool_slot(const gxi_pool_geometry *shape, const gxi_pool_tiles *tiles,
                                 const int64_t *corner, const int64_t *output, uint64_t index) {
    int64_t input[GXI_POOL_AXES] = {0};
    bool inside = gxi_pool_decode(shape, &tiles->decoder, output, index, input);
    uint64_t slot = 0;
    GXI_UNROLLED for (int axis = GXI_AXIS_C; axis < GXI_POOL_AXES; axis++) {
        const uint64_t within = (uint64_t)input[axis] - (uint64_t)corner[axis];
        inside &= within < (uint64_t)tiles->grid.unit[axis];
        slot += within * (uint64_t)tiles->slot_step[axis];
    }
    return inside ? (int64_t)slot : -1;
}

#endif
