/* Max pooling, a vector of outputs at a time. Beside its best value so far, each lane keeps a code:
 * what that tap adds to the index, or to the place of its carried index. */
#ifndef GXI_CPU_GENERIC_POOL_FORWARD_H
#define GXI_CPU_GENERIC_POOL_FORWARD_H

#include "cpu/generic/pool_lines.h"

#define MAGNITUDES 0x7fff7fff /* of two 16-bit floats */

enum { INNER_LINES = -2 };

/* Constants. */
typedef struct pooling {
    gx_dtype dtype;
    gxi_cpu_pool_form form;
    bool has_codes;
    int copies;
    bool is_full; /* of channels, so that its loads need no mask */
} pooling;

/* What one tap along W loads for a vector of pixels, and which lanes it is not padding for. */
typedef struct tap_masks {
    lane_mask loaded[2], valid;
} tap_masks;

typedef struct forward {
    vec lowest, picks;
    vec lane_indices[COPIES][2], lane_places[COPIES][2]; /* what each adds to the first lane's */
    const gxi_cpu_pool_job *job;
    gxi_pool_axis row;
    pool_operand x, y, indices;
    const int32_t *carried;
    int64_t tap_bytes[GXI_POOL_AXES];
    uint32_t tap_code[GXI_POOL_AXES];
    uint64_t index_per_channel;
    bool propagates; /* NaN */
    int index_size;
    int64_t masked_for; /* the output at which lines with these masks start, or INNER_LINES */
    tap_masks masks[GXI_CPU_POOL_LINE_TAPS];
} forward;

typedef struct best {
    vec value, key; /* the latter orders 16-bit floats as integers */
    vec codes[2];   /* -1 before the first tap that is not padding */
} best;

/* Where a vector of outputs lies. Its taps are those that are not padding for every lane. */
typedef struct spot {
    const uint8_t *x; /* of the first tap */
    uint32_t code;    /* likewise */
    int64_t taps[GXI_POOL_AXES];
    const tap_masks *masks;
    bool starts_in_padding;
    uint8_t *y, *indices;
    uint64_t index;
    lanes_in_use used;
} spot;

GXI_INLINE int64_t lane_size(gx_dtype dtype) {
    return gxi_max(gxi_cpu_size_of(dtype), 2);
}

GXI_INLINE bool is_half(gx_dtype dtype) {
    return dtype == GX_F16 || dtype == GX_BF16;
}

GXI_INLINE vec key_of(vec halves) {
    const vec_u16 negative = (vec_u16)((vec_i16)halves >> 15);
    return (vec)((((vec_u16)halves & INT16_MAX) ^ negative) - negative);
}

GXI_INLINE vec load_values(const uint8_t *from, lane_mask mask, pooling how) {
    const int64_t size = gxi_cpu_size_of(how.dtype);
    const vec loaded = how.is_full ? vec_load_part(from, VEC_BYTES / lane_size(how.dtype) * size)
                                   : lanes_load(from, mask, size);
    return is_integer(how.dtype) ? (vec)vec_bytes_to_halves(loaded, how.dtype == GX_I8) : loaded;
}

GXI_INLINE void set_codes(best *so_far, lane_flags flags, vec code, gx_dtype dtype) {
    const int64_t size = lane_size(dtype);
    so_far->codes[0] = lanes_select(size == 2   ? lanes_half(flags, 0)
                                    : size == 8 ? lanes_as_words(flags)
                                                : flags,
                                    code, so_far->codes[0], WORD);
    if (size == 2)
        so_far->codes[1] = lanes_select(lanes_half(flags, 1), code, so_far->codes[1], WORD);
}

/* Numbers come first, so that only a maximum lies between one tap and the next. If there was a NaN,
 * a second turn lets the last one win. */
GXI_INLINE void meet_tap(best *so_far, vec value, lane_flags numbers, vec code, pooling how) {
    const vec key = is_half(how.dtype) ? key_of(value) : value;
    const lane_flags wins = lanes_greater(numbers, key, so_far->key, how.dtype);
    so_far->key = lanes_max(numbers, key, so_far->key, how.dtype);
    so_far->value = is_half(how.dtype) ? lanes_select(wins, value, so_far->value, 2) : so_far->key;
    if (how.has_codes)
        set_codes(so_far, wins, code, how.dtype);
}

GXI_INLINE lane_flags nans_in(const forward *self, lane_flags within, vec value, gx_dtype dtype) {
    if (!is_half(dtype))
        return lanes_nan(within, value, dtype);
    return lanes_greater(within, value & MAGNITUDES, self->lowest & MAGNITUDES, dtype);
}

/* NaN if either is, which is cheaper to keep than flags. It may also be for vast numbers, at the
 * cost of a second turn that changes nothing. Halves come as magnitudes. */
GXI_INLINE vec keep_nans(vec one, vec other, gx_dtype dtype) {
    return is_half(dtype) ? lanes_max(ALL_LANES, one, other, dtype) : add(one, other, dtype);
}

GXI_INLINE void meet_nans(const forward *self, best *so_far, vec value, lane_flags valid, vec code,
                          pooling how) {
    const lane_flags nans = nans_in(self, valid, value, how.dtype);
    so_far->value = lanes_select(nans, value, so_far->value, lane_size(how.dtype));
    if (how.has_codes)
        set_codes(so_far, nans, code, how.dtype);
}

GXI_INLINE void meet_row(const forward *self, const spot *at, const uint8_t *from, vec code,
                         best *so_far, vec *nans, pooling how) {
    const int64_t size = lane_size(how.dtype),
                  load_bytes = VEC_BYTES / size * gxi_cpu_size_of(how.dtype);
    int64_t tap = 0;
    do {
        const tap_masks masks =
            how.form == GXI_CPU_CHANNELS
                ? (tap_masks){{(lane_mask)bits_between(0, at->used.channels)}, ~0U}
                : at->masks[tap];
        const lane_flags valid = lanes_flags(masks.valid, size);
        vec values[COPIES];
        UNROLLED for (int copy = 0; copy < how.copies; copy++) {
            const uint8_t *own = from + copy * self->x.per_copy;
            vec value =
                load_values(own, how.form == GXI_CPU_PIXELS ? masks.valid : masks.loaded[0], how);
            if (how.form == GXI_CPU_PICKED)
                value = lanes_pick(value, load_values(own + load_bytes, masks.loaded[1], how),
                                   self->picks, size);
            values[copy] = value = vec_in_register(value);
            if (!nans)
                meet_nans(self, &so_far[copy], value, valid, code, how);
            else
                meet_tap(&so_far[copy], value,
                         is_half(how.dtype)
                             ? lanes_greater(valid, (self->lowest & MAGNITUDES) + 0x10001,
                                             value & MAGNITUDES, how.dtype)
                             : valid,
                         code, how);
        }
        if (nans && !is_integer(how.dtype)) {
            UNROLLED for (int copy = 0; copy < how.copies; copy++) values[copy] &=
                is_half(how.dtype) ? MAGNITUDES : ~0U;
            UNROLLED for (int copy = 1; copy < how.copies; copy++) values[0] =
                keep_nans(values[0], values[copy], how.dtype);
            *nans = keep_nans(*nans, values[0], how.dtype);
        }
        from += self->tap_bytes[GXI_AXIS_W];
        code += self->tap_code[GXI_AXIS_W];
    } while (++tap < at->taps[GXI_AXIS_W]);
}

/* With no `nans` to gather, it is the second turn. */
GXI_INLINE void meet_rows(const forward *self, const spot *at, best *so_far, vec *nans,
                          pooling how) {
    const uint8_t *from = at->x;
    vec code = vec_splat(at->code);
    for (int64_t d = 0, h = 0;;) {
        meet_row(self, at, from, code, so_far, nans, how);
        from += self->tap_bytes[GXI_AXIS_H];
        code += self->tap_code[GXI_AXIS_H];
        if (++h < at->taps[GXI_AXIS_H])
            continue;
        if (++d == at->taps[GXI_AXIS_D])
            return;
        h = 0;
        from = at->x + d * self->tap_bytes[GXI_AXIS_D];
        code = vec_splat(at->code + (uint32_t)d * self->tap_code[GXI_AXIS_D]);
    }
}

/* Where nothing exceeds the lowest value, the first tap that is not padding wins. */
GXI_INLINE void meet_window(const forward *self, const spot *at, best *so_far, pooling how) {
    best first = {self->lowest,
                  is_half(how.dtype) ? key_of(self->lowest) : self->lowest,
                  {vec_splat(~0U), vec_splat(~0U)}};
    const bool has_taps = at->taps[GXI_AXIS_D] > 0 && at->taps[GXI_AXIS_W] > 0;
    for (int64_t tap = at->starts_in_padding ? at->taps[GXI_AXIS_W] - 1 : 0; has_taps && tap >= 0;
         tap--)
        set_codes(&first,
                  how.form == GXI_CPU_CHANNELS
                      ? ALL_LANES
                      : lanes_flags(at->masks[tap].valid, lane_size(how.dtype)),
                  vec_splat(at->code + (uint32_t)tap * self->tap_code[GXI_AXIS_W]), how.dtype);
    UNROLLED for (int copy = 0; copy < how.copies; copy++) so_far[copy] = first;
    vec nans = vec_splat(0);
    if (has_taps)
        meet_rows(self, at, so_far, &nans, how);
    if (!is_integer(how.dtype) &&
        __builtin_expect(lanes_any(nans_in(self, ALL_LANES, nans, how.dtype)), 0) &&
        self->propagates)
        meet_rows(self, at, so_far, NULL, how);
}

GXI_INLINE void store_indices(const forward *self, const spot *at, const best *found, int64_t size,
                              pooling how) {
    const int64_t lanes = VEC_BYTES / lane_size(how.dtype);
    const int halves = 1 + (lanes > VEC_WORDS), all = how.copies * halves;
    stored_parts parts;
    UNROLLED for (int i = 0; i < all; i++) {
        const int copy = i / halves, half = i % halves;
        const vec code = found[copy].codes[half], added = self->lane_indices[copy][half];
        UNROLLED for (int quarter = 0; quarter < 2; quarter++) {
            const vec_i64 wide = words_to_wide(code, quarter);
            parts[copy][2 * half + quarter] =
                (vec)(((vec_u64)(wide + words_to_wide(added, quarter)) + at->index) |
                      (vec_u64)(wide >> 63));
        }
        const vec index = (code + added + (uint32_t)at->index) | (vec)((vec_i32)code >> 31);
        if (size < 8)
            parts[copy][half] = size == 1 ? vec_narrow(index, 1) : index;
    }
    store_lanes(
        &self->indices, at->indices, parts, at->used,
        (storing){how.copies, lanes, size, gxi_min(gxi_min(lanes, VEC_WORDS) * size, VEC_BYTES)});
}

/* Where there are carried indices, no window holds only padding. */
GXI_INLINE void take_carried(const forward *self, const spot *at, best *found, pooling how) {
    const int halves = 1 + (lane_size(how.dtype) == 2), all = how.copies * halves;
    const int32_t *carried = self->carried + (at->x - self->x.data) / gxi_cpu_size_of(how.dtype);
    const lane_mask used = (lane_mask)bits_between(0, at->used.pixels * at->used.channels);
    UNROLLED for (int i = 0; i < all; i++) {
        vec *codes = &found[i / halves].codes[i % halves];
        *codes =
            words_gather(carried, *codes - at->code + self->lane_places[i / halves][i % halves],
                         used >> i % halves * VEC_WORDS);
    }
}

GXI_INLINE void pool_vectors(const forward *self, const spot *at, prefetcher *ahead, pooling how) {
    const int64_t lanes = VEC_BYTES / lane_size(how.dtype), size = gxi_cpu_size_of(how.dtype);
    prefetch_for(ahead, how.copies);
    best found[COPIES];
    meet_window(self, at, found, how);
    stored_parts values;
    UNROLLED for (int copy = 0; copy < how.copies; copy++) values[copy][0] =
        is_integer(how.dtype) ? halves_to_bytes(found[copy].value) : found[copy].value;
    store_lanes(&self->y, at->y, values, at->used,
                (storing){how.copies, lanes, size, lanes * size});
    if (!how.has_codes)
        return;
    if (self->carried)
        take_carried(self, at, found, how);
    if (self->index_size == 4)
        store_indices(self, at, found, 4, how);
    else if (self->index_size == 1)
        store_indices(self, at, found, 1, how);
    else
        store_indices(self, at, found, 8, how);
}

/* The spot of a line's first output, with every tap along W. */
GXI_INLINE spot open_line(const forward *self, const int64_t *output, int64_t size) {
    const gxi_pool_geometry *shape = &self->job->problem->shape;
    int64_t input[GXI_POOL_AXES] = {output[GXI_AXIS_N], output[GXI_AXIS_C], 0, 0,
                                    gxi_pool_start(&self->row, output[GXI_AXIS_W])};
    spot at = {.taps[GXI_AXIS_W] = self->row.window, .masks = self->masks};
    UNROLLED for (int axis = GXI_AXIS_D; axis <= GXI_AXIS_H; axis++) {
        const gxi_range taps = gxi_pool_taps(&shape->axes[axis], output[axis]);
        at.taps[axis] = taps.end - taps.first;
        input[axis] = gxi_pool_start(&shape->axes[axis], output[axis]) +
                      taps.first * shape->axes[axis].dilation;
        at.code += (uint32_t)taps.first * self->tap_code[axis];
    }
    if (at.taps[GXI_AXIS_H] <= 0)
        at.taps[GXI_AXIS_D] = 0;
    at.x = self->x.data + gxi_pool_offset(shape, GXI_POOL_X, input) * size;
    at.y = self->y.data + gxi_pool_offset(shape, GXI_POOL_Y, output) * size;
    at.indices =
        self->indices.data + gxi_pool_offset(shape, GXI_POOL_INDICES, output) * self->index_size;
    at.index = gxi_pool_first_index(shape, output);
    return at;
}

static __attribute__((noinline)) void find_masks(forward *self, int64_t first, int64_t end) {
    const gxi_cpu_pool_layout *layout = &self->job->layout;
    const gxi_pool_axis *row = &self->row;
    const int64_t lanes = VEC_BYTES / lane_size(self->job->problem->dtype),
                  step = row->step[GXI_POOL_X];
    const int64_t span = (layout->pixels - 1) * row->stride * step + layout->channels;
    tap_masks *next = self->masks;
    for (int64_t output = first; output < end; output += layout->pixels) {
        for (int64_t tap = 0; tap < row->window; tap++) {
            const int64_t pixel = gxi_pool_start(row, output) + tap * row->dilation;
            const uint64_t loaded = elements_between(
                -pixel * step, (row->in - 1 - pixel) * step + layout->channels, span);
            const uint64_t valid = bits_between(
                gxi_multiples_under(-pixel, row->stride, layout->pixels) * layout->channels,
                gxi_multiples_under(row->in - pixel, row->stride, layout->pixels) *
                    layout->channels);
            *next++ =
                (tap_masks){{(lane_mask)loaded, (lane_mask)(loaded >> lanes)}, (lane_mask)valid};
        }
    }
}

GXI_INLINE void move_along_row(const forward *self, spot *at, int64_t pixels) {
    at->x += pixels * self->row.stride * self->x.per_pixel;
    at->y += pixels * self->y.per_pixel;
    at->indices += pixels * self->indices.per_pixel;
    at->index += (uint64_t)pixels * self->row.per_output;
}

GXI_INLINE void sweep_pixels(forward *self, sweep *now, pooling how) {
    const int64_t pixels = self->job->layout.pixels, first = now->at[GXI_AXIS_W], end = now->end;
    /* All lines of full length that meet no padding have the same masks. */
    const bool is_inner =
        end - first == self->job->lines.unit[GXI_AXIS_W] &&
        gxi_pool_start(&self->row, first) >= 0 &&
        gxi_pool_start(&self->row, end + pixels) + gxi_pool_extent(&self->row) <= self->row.in;
    const int64_t kind = is_inner ? INNER_LINES : first;
    if (self->masked_for != kind)
        find_masks(self, first, end);
    self->masked_for = kind;
    spot at = open_line(self, now->at, gxi_cpu_size_of(how.dtype));
    at.used.channels = now->channels;
    for (int64_t output = first; output < end; output += pixels, at.masks += self->row.window) {
        at.used.pixels = gxi_min(pixels, end - output);
        at.starts_in_padding = gxi_pool_start(&self->row, output) < 0;
        pool_vectors(self, &at, &now->ahead, how);
        move_along_row(self, &at, pixels);
    }
}

/* All of the sweep's channels at one output, or at neighbours that are its copies. */
GXI_INLINE void pool_channels(const forward *self, spot at, sweep *now, pooling how) {
    const int64_t lanes =
        how.is_full ? VEC_BYTES / lane_size(how.dtype) : self->job->layout.channels;
    const int64_t step = how.is_full ? COPIES * lanes : lanes;
    at.used.pixels = 1;
    for (int64_t left = now->channels;;) {
        at.used.channels = how.is_full ? lanes : gxi_min(lanes, left);
        pool_vectors(self, &at, &now->ahead, how);
        if ((left -= step) <= 0)
            return;
        at.x += step * self->x.per_channel;
        at.y += step * self->y.per_channel;
        at.indices += step * self->indices.per_channel;
        at.index += (uint64_t)step * self->index_per_channel;
    }
}

/* It goes through memory in order. Full vectors have their copies along C, and the others along W,
 * wherever no window meets the padding. */
GXI_INLINE void sweep_channels(const forward *self, sweep *now, pooling how) {
    const gxi_pool_axis *row = &self->row;
    const pooling together = {how.dtype, how.form, how.has_codes, COPIES, how.is_full};
    const int64_t starts_within = gxi_max(row->in - gxi_pool_extent(row) + 1, 0);
    spot next = open_line(self, now->at, gxi_cpu_size_of(how.dtype));
    for (int64_t output = now->at[GXI_AXIS_W], end = now->end; output < end;) {
        const int64_t start = gxi_pool_start(row, output);
        if (!how.is_full && start >= 0 && start + (COPIES - 1) * row->stride < starts_within &&
            output + COPIES <= end) {
            pool_channels(self, next, now, together);
            move_along_row(self, &next, COPIES);
            output += COPIES;
            continue;
        }
        spot at = next;
        if (__builtin_expect((uint64_t)start >= (uint64_t)starts_within, 0)) {
            const gxi_range taps = gxi_pool_taps(row, output);
            at.taps[GXI_AXIS_W] = taps.end - taps.first;
            at.x += taps.first * self->tap_bytes[GXI_AXIS_W];
            at.code += (uint32_t)taps.first * self->tap_code[GXI_AXIS_W];
        }
        pool_channels(self, at, now, how);
        move_along_row(self, &next, 1);
        output++;
    }
}

/* `states` has one for the layout's copies, and for vectors of channels one for those along W. */
GXI_INLINE void pool_sweep(forward *states, sweep *now, pooling how) {
    how.is_full = how.form == GXI_CPU_CHANNELS && how.copies > 1;
    if (how.form == GXI_CPU_CHANNELS)
        sweep_channels(&states[!how.is_full], now, how);
    else
        sweep_pixels(states, now, how);
}

static inline void weigh_lanes(forward *self) {
    const gxi_pool_problem *problem = self->job->problem;
    const gxi_cpu_pool_layout *layout = &self->job->layout;
    const int64_t size = lane_size(problem->dtype),
                  per_pixel = self->row.stride * self->row.step[GXI_POOL_X];
    vec indices[2] = {0}, places[2] = {0};
    self->picks = vec_splat(0);
    for (int64_t pixel = 0, lane = 0; pixel < layout->pixels; pixel++) {
        for (int64_t channel = 0; channel < layout->channels; channel++, lane++) {
            set_lane(&self->picks, lane, size, (uint64_t)(pixel * per_pixel + channel));
            set_lane(places, lane, WORD, (uint64_t)(pixel * per_pixel + channel));
            set_lane(indices, lane, WORD,
                     pixel * self->row.per_output +
                         channel * problem->shape.axes[GXI_AXIS_C].per_output);
        }
    }
    for (uint32_t copy = 0; copy < COPIES; copy++) {
        for (int half = 0; half < 2; half++) {
            self->lane_indices[copy][half] = indices[half] + copy * index_per_copy(self->job);
            self->lane_places[copy][half] =
                places[half] +
                copy * (uint32_t)(self->x.per_copy / gxi_cpu_size_of(problem->dtype));
        }
    }
}

static inline void start_forward(const gxi_cpu_pool_job *job, forward *self) {
    const gxi_pool_problem *problem = job->problem;
    const gxi_pool_axis *axes = problem->shape.axes;
    const gxi_pool_format format = gxi_pool_format_of(problem);
    const int64_t size = lane_size(problem->dtype);
    self->job = job;
    self->row = axes[GXI_AXIS_W];

    self->x = pool_operand_of(job, GXI_POOL_X);
    self->y = pool_operand_of(job, GXI_POOL_Y);
    self->indices = pool_operand_of(job, GXI_POOL_INDICES);
    self->carried = job->data[GXI_POOL_CARRIED];
    self->propagates = !problem->ignores_nan;
    self->index_size = format.index_size;
    self->masked_for = -1;
    self->index_per_channel = axes[GXI_AXIS_C].per_output;
    for (int axis = GXI_AXIS_D; axis < GXI_POOL_AXES; axis++) {
        const int64_t step = axes[axis].dilation * axes[axis].step[GXI_POOL_X];
        self->tap_bytes[axis] = step * format.size;
        self->tap_code[axis] = problem->carries ? (uint32_t)step : (uint32_t)axes[axis].per_tap;
    }
    for (int64_t lane = 0; lane < VEC_BYTES / size; lane++)
        set_lane(&self->lowest, lane, size,
                 problem->dtype == GX_I8 ? (uint64_t)INT8_MIN : format.lowest);
    weigh_lanes(self);
}

/* clang-format off */
#define EACH_POOLING(X, dtype)                                                                     \
    X(dtype, GXI_CPU_CHANNELS, 0) X(dtype, GXI_CPU_PIXELS, 0) X(dtype, GXI_CPU_PICKED, 0)          \
    X(dtype, GXI_CPU_CHANNELS, 1) X(dtype, GXI_CPU_PIXELS, 1) X(dtype, GXI_CPU_PICKED, 1)
/* bf16 differs from f16 only in its lowest value, which is data. */
#define EACH_POOLED_DTYPE(X)                                                                       \
    EACH_POOLING(X, GX_I8) EACH_POOLING(X, GX_U8) EACH_POOLING(X, GX_F16)                          \
    EACH_POOLING(X, GX_F32) EACH_POOLING(X, GX_F64)
/* clang-format on */
#define DEFINE_POOLING(dtype, form, has_codes)                                                     \
    static void pool_one_##dtype##_##form##_##has_codes(void *self, sweep *now) {                  \
        pool_sweep(self, now, (pooling){dtype, form, has_codes, 1, false});                        \
    }                                                                                              \
    static void pool_all_##dtype##_##form##_##has_codes(void *self, sweep *now) {                  \
        pool_sweep(self, now, (pooling){dtype, form, has_codes, COPIES, false});                   \
    }
#define LIST_POOLING(dtype, form, has_codes)                                                       \
    [dtype][form][has_codes] = {pool_one_##dtype##_##form##_##has_codes,                           \
                                pool_all_##dtype##_##form##_##has_codes},
EACH_POOLED_DTYPE(DEFINE_POOLING)

static void run_forward_lines(const gxi_cpu_pool_job *job, int64_t first, int64_t end) {
    static sweepers instances[GX_F64 + 1][GXI_CPU_PICKED + 1][2] = {
        EACH_POOLED_DTYPE(LIST_POOLING)};
    const gx_dtype dtype = is_half(job->problem->dtype) ? GX_F16 : job->problem->dtype;
    const bool by_channels = job->layout.form == GXI_CPU_CHANNELS;
    forward states[2];
    gxi_cpu_pool_job along_row;
    if (!by_channels || job->layout.copies_apart)
        start_forward(job, &states[0]);
    if (by_channels) {
        along_row = *job;
        along_row.layout.copy_axis = GXI_AXIS_W;
        along_row.layout.copies_apart = 1;
        start_forward(&along_row, &states[1]);
    }
    for_each_line(job, first, end,
                  instances[dtype][job->layout.form][job->problem->index_dtype != GX_NO_DTYPE],
                  states);
}

#endif
