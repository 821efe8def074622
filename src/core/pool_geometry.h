/* Where pooling's windows lie, and what their indices are. Kernels of every device read this. */
#ifndef GXI_CORE_POOL_GEOMETRY_H
#define GXI_CORE_POOL_GEOMETRY_H

#include "core/divisor.h"

/* The carried indices are those of an earlier pass: i32, and laid out as x is. */
enum { GXI_POOL_X, GXI_POOL_Y, GXI_POOL_INDICES, GXI_POOL_CARRIED, GXI_POOL_OPERANDS };

/* N and C have a window of 1, and so have the first spatial axes of a problem with fewer. */
enum { GXI_AXIS_N, GXI_AXIS_C, GXI_AXIS_D, GXI_AXIS_H, GXI_AXIS_W, GXI_POOL_AXES };

typedef struct gxi_pool_axis {
    int64_t in, out, window, stride, dilation, before;
    int64_t step[GXI_POOL_CARRIED]; /* in elements; 0 along a length of 1 */
    /* An index is the origin plus these for each axis, modulo 2^64. */
    uint64_t per_output, per_tap;
} gxi_pool_axis;

typedef struct gxi_pool_geometry {
    gxi_pool_axis axes[GXI_POOL_AXES];
    uint64_t origin;
} gxi_pool_geometry;

/* Empty if `end` is not past `first`. */
typedef struct gxi_range {
    int64_t first, end;
} gxi_range;

GXI_SHARED int64_t gxi_pool_extent(const gxi_pool_axis *axis) {
    return (axis->window - 1) * axis->dilation + 1;
}

GXI_SHARED int64_t gxi_pool_start(const gxi_pool_axis *axis, int64_t output) {
    return output * axis->stride - axis->before;
}

/* How many of the first `most` multiples of `unit` are under `limit`. It divides only at edges. */
GXI_SHARED int64_t gxi_multiples_under(int64_t limit, int64_t unit, int64_t most) {
    return limit <= 0                  ? 0
           : limit > (most - 1) * unit ? most
           : unit == 1                 ? limit
                                       : (limit - 1) / unit + 1;
}

/* The taps of an output's window that are not padding. */
GXI_SHARED gxi_range gxi_pool_taps(const gxi_pool_axis *axis, int64_t output) {
    const int64_t start = gxi_pool_start(axis, output);
    const gxi_range taps = {gxi_multiples_under(-start, axis->dilation, axis->window),
                            gxi_multiples_under(axis->in - start, axis->dilation, axis->window)};
    return taps;
}

/* The outputs whose windows reach across any of these inputs. */
GXI_SHARED gxi_range gxi_pool_covering(const gxi_pool_axis *axis, int64_t first, int64_t end) {
    const gxi_range outputs = {gxi_multiples_under(first + axis->before - gxi_pool_extent(axis) + 1,
                                                   axis->stride, axis->out),
                               gxi_multiples_under(end + axis->before, axis->stride, axis->out)};
    return outputs;
}

/* The tap that lies `offset` past the start of a window, within its extent; -1 if none does. */
GXI_SHARED int64_t gxi_pool_tap_at(const gxi_pool_axis *axis, int64_t offset) {
    return axis->dilation == 1            ? offset
           : offset % axis->dilation == 0 ? offset / axis->dilation
                                          : -1;
}

GXI_SHARED int64_t gxi_pool_offset(const gxi_pool_geometry *shape, int operand, const int64_t *at) {
    int64_t offset = 0;
    GXI_UNROLLED for (int axis = 0; axis < GXI_POOL_AXES; axis++) offset +=
        at[axis] * shape->axes[axis].step[operand];
    return offset;
}

/* That of an output's tap 0, even if it is padding. */
GXI_SHARED uint64_t gxi_pool_first_index(const gxi_pool_geometry *shape, const int64_t *output) {
    uint64_t index = shape->origin;
    GXI_UNROLLED for (int axis = 0; axis < GXI_POOL_AXES; axis++) index +=
        (uint64_t)output[axis] * shape->axes[axis].per_output;
    return index;
}

/* Visits a window's taps in scan order, less the padding. */
typedef struct gxi_pool_cursor {
    gxi_range taps[GXI_POOL_AXES];
    int64_t tap[GXI_POOL_AXES];
} gxi_pool_cursor;

GXI_SHARED bool gxi_pool_first_tap(const gxi_pool_geometry *shape, const int64_t *output,
                                   gxi_pool_cursor *at) {
    bool any = true;
    GXI_UNROLLED for (int axis = 0; axis < GXI_POOL_AXES; axis++) {
        at->taps[axis] = gxi_pool_taps(&shape->axes[axis], output[axis]);
        at->tap[axis] = at->taps[axis].first;
        any &= at->taps[axis].first < at->taps[axis].end;
    }
    return any;
}

/* Moves on along `last` and the axes before it. */
GXI_SHARED bool gxi_pool_next_tap(gxi_pool_cursor *at, int last) {
    GXI_UNROLLED for (int axis = last; axis >= GXI_AXIS_D; axis--) {
        if (++at->tap[axis] < at->taps[axis].end)
            return true;
        at->tap[axis] = at->taps[axis].first;
    }
    return false;
}

/* Finds the cursor's input, and returns what its tap adds to the window's first index. */
GXI_SHARED uint64_t gxi_pool_locate(const gxi_pool_geometry *shape, const int64_t *output,
                                    const gxi_pool_cursor *at, int64_t *input) {
    uint64_t added = 0;
    GXI_UNROLLED for (int axis = 0; axis < GXI_POOL_AXES; axis++) {
        const gxi_pool_axis *along = &shape->axes[axis];
        input[axis] = gxi_pool_start(along, output[axis]) + at->tap[axis] * along->dilation;
        added += (uint64_t)at->tap[axis] * along->per_tap;
    }
    return added;
}

/* Boxes of `unit` elements that cover a tensor, numbered in the order of its memory. */
typedef struct gxi_pool_grid {
    int64_t unit[GXI_POOL_AXES];
    gxi_divisor boxes[GXI_POOL_AXES];
    int64_t count;
} gxi_pool_grid;

/* The axis that is `place` from the fastest. */
GXI_SHARED int gxi_pool_axis_at(int place, bool channels_last) {
    return place == GXI_POOL_AXES - 1 ? GXI_AXIS_N
           : !channels_last           ? GXI_AXIS_W - place
           : place == 0               ? GXI_AXIS_C
                                      : GXI_AXIS_W + 1 - place;
}

GXI_SHARED void gxi_pool_digits(const gxi_divisor *radices, uint64_t number, bool channels_last,
                                int64_t *digits) {
    GXI_UNROLLED for (int place = 0; place < GXI_POOL_AXES - 1; place++) {
        const int axis = gxi_pool_axis_at(place, channels_last);
        digits[axis] = gxi_take_digit(&number, &radices[axis]);
    }
    digits[GXI_AXIS_N] = (int64_t)number;
}

GXI_SHARED void gxi_pool_corner(const gxi_pool_grid *grid, uint64_t box, bool channels_last,
                                int64_t *corner) {
    gxi_pool_digits(grid->boxes, box, channels_last, corner);
    GXI_UNROLLED for (int axis = 0; axis < GXI_POOL_AXES; axis++) corner[axis] *= grid->unit[axis];
}

#endif
