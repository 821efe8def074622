/* Pooling's backward pass, a vector of dx at a time. Each lane meets the windows that cover it in
 * the order of dy, and adds those whose index names it. */
#ifndef GXI_CPU_GENERIC_POOL_BACKWARD_H
#define GXI_CPU_GENERIC_POOL_BACKWARD_H

#include "cpu/generic/pool_lines.h"

/* So many go at once, or the loads would wait on the loop. */
enum { TURNS = 4 };

/* Constants. Vectors of channels that have copies are full. */
typedef struct gathering {
    gx_dtype dtype;
    int index_size;
    bool picks;
    int copies;
} gathering;

/* How the lanes of a vector of dx take one load of dy and its indices. */
typedef struct pattern {
    vec index_picks, value_picks;
    vec named[COPIES]; /* the index that names each lane, less the source's */
    int64_t span;
    lane_mask lanes;
} pattern;

/* One such load, for the vector at pixel 0 or another pixel of the first stride. Each stride
 * further, it moves on by an output. */
typedef struct source {
    int64_t values, indices; /* in bytes */
    uint64_t index;
    int64_t output;
} source;

typedef struct backward {
    pattern patterns[GXI_CPU_POOL_ROW_TAPS]; /* one for all vectors of channels */
    const gxi_cpu_pool_job *job;
    pool_operand dx, dy, indices;
    gxi_pool_axis row, across;
    int64_t phases;
    source per_turn; /* a turn is a vector of pixels, or a stride */
    /* Within any row of dy: those of each phase, which is a pixel's place in its stride. Vectors of
     * pixels have one. */
    int first_source[GXI_CPU_POOL_GATHERED + 1];
    source sources[GXI_CPU_POOL_GATHERED];
    int64_t masked_from; /* the pixel at which lines with these masks start */
    lane_mask loaded[GXI_CPU_POOL_LINE_TAPS + TURNS * GXI_CPU_POOL_ROW_TAPS];
} backward;

GXI_INLINE int64_t sum_size(gx_dtype dtype) {
    return dtype == GX_F64 ? 8 : WORD;
}

GXI_INLINE vec load_raw(const uint8_t *from, lane_mask mask, int64_t size, gathering how) {
    const int64_t lanes = VEC_BYTES / sum_size(how.dtype);
    if (!how.picks && how.copies > 1 && lanes * size >= VEC_BYTES / 4)
        return vec_load_part(from, gxi_min(lanes * size, VEC_BYTES));
    return size >= WORD ? lanes_load(from, mask, size) : lanes_load_few(from, mask, size);
}

/* As f32, unless they are f64. */
GXI_INLINE vec load_gradients(const uint8_t *from, lane_mask mask, gathering how) {
    const vec raw = load_raw(from, mask, gxi_cpu_size_of(how.dtype), how);
    return how.dtype == GX_U8 ? (vec)to_f32(vec_widen_bytes(raw, false)) : widen(raw, how.dtype);
}

/* As words, less `first`. */
GXI_INLINE vec load_indices(const uint8_t *from, lane_mask mask, uint64_t first, gathering how) {
    const vec raw = load_raw(from, mask, how.index_size, how);
    if (how.index_size < 8)
        return (how.index_size == 1 ? vec_widen_bytes(raw, false) : raw) - (uint32_t)first;
    const vec more =
        how.dtype == GX_F64 ? raw : load_raw(from + VEC_BYTES, mask >> VEC_WORDS / 2, 8, how);
    return wide_to_words((vec_u64)raw - first, (vec_u64)more - first);
}

/* Where a few turns of dx lie, and what that adds to their sources. */
typedef struct target {
    uint8_t *dx;
    source moved;
    const source *first, *end;
    const lane_mask *loaded; /* for vectors of pixels: by each turn and pattern */
    int64_t pixels_left, pixels_per_turn, channels;
} target;

/* What is not loaded is 0, so it adds nothing even if its index seems to match. */
GXI_INLINE void add_named(const backward *self, vec *sums, source from, lane_mask loaded,
                          const pattern *lanes, gathering how) {
    const int64_t size = sum_size(how.dtype);
    const int64_t indices_apart = self->indices.per_copy, values_apart = self->dy.per_copy;
    UNROLLED for (int copy = 0; copy < how.copies; copy++) {
        vec indices = load_indices(self->indices.data + from.indices + copy * indices_apart, loaded,
                                   from.index, how);
        vec values = load_gradients(self->dy.data + from.values + copy * values_apart, loaded, how);
        if (how.picks) {
            indices = lanes_pick(indices, indices, lanes->index_picks, WORD);
            values = lanes_pick(values, values, lanes->value_picks, size);
        }
        sums[copy] = lanes_add(lanes_equal(how.picks ? lanes_flags(lanes->lanes, WORD) : ALL_LANES,
                                           indices, lanes->named[copy]),
                               sums[copy], values, size);
    }
}

GXI_INLINE source plus(source one, source other) {
    return (source){one.values + other.values, one.indices + other.indices, one.index + other.index,
                    one.output + other.output};
}

GXI_INLINE void store_sums_of(const backward *self, uint8_t *dx, const vec *sums, lanes_in_use used,
                              gathering how) {
    const int64_t lanes = VEC_BYTES / sum_size(how.dtype), size = gxi_cpu_size_of(how.dtype);
    stored_parts parts;
    UNROLLED for (int copy = 0; copy < how.copies; copy++) parts[copy][0] =
        is_integer(how.dtype) ? quantize_quotient((vec_f32)sums[copy], vec_splat(0), how.dtype)
                              : narrow(sums[copy], how.dtype);
    store_lanes(&self->dx, dx, parts, used, (storing){how.copies, lanes, size, lanes * size});
}

GXI_INLINE void gather_turns(const backward *self, const target *at, gathering how) {
    const int patterns = self->first_source[1];
    vec sums[TURNS][COPIES];
    UNROLLED for (int i = 0; i < TURNS * COPIES; i++) sums[i / COPIES][i % COPIES] = vec_splat(0);
    int which = 0;
    for (const source *next = at->first; next < at->end; next++) {
        source from = plus(*next, at->moved);
        UNROLLED for (int turn = 0; turn < TURNS; turn++, from = plus(from, self->per_turn)) {
            if (how.picks)
                add_named(self, sums[turn], from, at->loaded[turn * patterns + which],
                          &self->patterns[which], how);
            else if (__builtin_expect((uint64_t)from.output < (uint64_t)self->row.out, 1))
                add_named(self, sums[turn], from, (lane_mask)bits_between(0, at->channels),
                          self->patterns, how);
        }
        which = which + 1 == patterns ? 0 : which + 1;
    }
    UNROLLED for (int turn = 0; turn < TURNS; turn++) {
        const int64_t left = at->pixels_left - turn * at->pixels_per_turn;
        if (left > 0)
            store_sums_of(
                self, at->dx + turn * at->pixels_per_turn * self->dx.per_pixel, sums[turn],
                (lanes_in_use){how.picks ? gxi_min(left, at->pixels_per_turn) : 1, at->channels},
                how);
    }
}

GXI_INLINE source source_at(const backward *self, int64_t output) {
    return (source){output * self->dy.per_pixel, output * self->indices.per_pixel,
                    output * self->row.per_output, output};
}

/* The rows of dy that cover a line. Returns how many. */
static inline int find_rows(const backward *self, const int64_t *input, source *rows) {
    const gxi_pool_problem *problem = self->job->problem;
    const gxi_pool_axis *deep = &problem->shape.axes[GXI_AXIS_D],
                        *high = &problem->shape.axes[GXI_AXIS_H];
    const gxi_range depths = gxi_pool_covering(deep, input[GXI_AXIS_D], input[GXI_AXIS_D] + 1);
    const gxi_range heights = gxi_pool_covering(high, input[GXI_AXIS_H], input[GXI_AXIS_H] + 1);
    int count = 0;
    for (int64_t d = depths.first; d < depths.end; d++) {
        const int64_t deep_tap = gxi_pool_tap_at(deep, input[GXI_AXIS_D] - gxi_pool_start(deep, d));
        for (int64_t h = heights.first; h < heights.end && deep_tap >= 0; h++) {
            const int64_t tap = gxi_pool_tap_at(high, input[GXI_AXIS_H] - gxi_pool_start(high, h));
            const int64_t output[GXI_POOL_AXES] = {input[GXI_AXIS_N], input[GXI_AXIS_C], d, h};
            if (tap >= 0)
                rows[count++] =
                    (source){gxi_pool_offset(&problem->shape, GXI_POOL_Y, output) *
                                 gxi_cpu_size_of(problem->dtype),
                             gxi_pool_offset(&problem->shape, GXI_POOL_INDICES, output) *
                                 gxi_cpu_size_of(problem->index_dtype),
                             gxi_pool_first_index(&problem->shape, output) +
                                 deep_tap * deep->per_tap + tap * high->per_tap,
                             0};
        }
    }
    return count;
}

static __attribute__((noinline)) void find_masks(backward *self, int64_t first, int64_t end) {
    const gxi_cpu_pool_layout *layout = &self->job->layout;
    lane_mask *next = self->loaded;
    for (int64_t pixel = first, moved = first / self->row.stride;
         pixel < end + (TURNS - 1) * layout->pixels;
         pixel += layout->pixels, moved += self->per_turn.output) {
        for (int i = 0; i < self->first_source[1]; i++) {
            const int64_t output = moved + self->sources[i].output;
            *next++ = (lane_mask)elements_between(-output * layout->channels,
                                                  (self->row.out - output) * layout->channels,
                                                  self->patterns[i].span);
        }
    }
    self->masked_from = first;
}

/* Gives each phase the sources of every row that covers a line, which starts a stride. */
static __attribute__((noinline)) void find_sources(const backward *self, const int64_t *input,
                                                   source *sources, const source **ends) {
    source rows[GXI_CPU_POOL_GATHERED];
    const int count = find_rows(self, input, rows);
    const source start =
        source_at(self, input[GXI_AXIS_W] == 0 ? 0 : input[GXI_AXIS_W] / self->row.stride);
    for (int64_t phase = 0; phase < self->phases; ends[phase++] = sources)
        for (int row = 0; row < count; row++)
            for (int i = self->first_source[phase]; i < self->first_source[phase + 1]; i++)
                *sources++ = plus(plus(rows[row], start), self->sources[i]);
}

GXI_INLINE void gather_sweep(backward *self, sweep *now, gathering how) {
    const int64_t first = now->at[GXI_AXIS_W], end = now->end;
    const int64_t pixels = how.picks ? self->job->layout.pixels : self->phases;
    if (how.picks && self->masked_from != first)
        find_masks(self, first, end);
    source sources[GXI_CPU_POOL_GATHERED];
    const source *ends[GXI_CPU_POOL_GATHERED];
    find_sources(self, now->at, sources, ends);
    uint8_t *const dx =
        self->dx.data + gxi_pool_offset(&self->job->problem->shape, GXI_POOL_X, now->at) *
                            gxi_cpu_size_of(how.dtype);
    target at = {.loaded = self->loaded,
                 .pixels_per_turn = pixels,
                 .channels = !how.picks && how.copies > 1 ? VEC_BYTES / sum_size(how.dtype)
                                                          : now->channels};
    for (int64_t pixel = first; pixel < end; pixel += TURNS * pixels) {
        const int64_t taken = gxi_min(TURNS * pixels, end - pixel);
        prefetch_for(&now->ahead,
                     how.copies * (how.picks ? gxi_multiples_under(taken, pixels, TURNS) : taken));
        at.end = sources;
        for (int64_t phase = 0; phase < (how.picks ? 1 : self->phases); phase++) {
            at.first = at.end;
            at.end = ends[phase];
            at.dx = dx + (pixel + phase - first) * self->dx.per_pixel;
            at.pixels_left = end - pixel - phase;
            gather_turns(self, &at, how);
        }
        UNROLLED for (int turn = 0; turn < TURNS; turn++) at.moved = plus(at.moved, self->per_turn);
        at.loaded += how.picks ? TURNS * self->first_source[1] : 0;
    }
}

/* The first pixel that a tap lands on, and for which output. */
static inline int64_t landing_of(const gxi_pool_axis *row, int64_t tap, int64_t *output) {
    const int64_t reach = tap * row->dilation - row->before;
    const int64_t pixel = (reach % row->stride + row->stride) % row->stride;
    *output = (pixel - reach) / row->stride;
    return pixel;
}

/* In both of these, a later tap belongs to an earlier output. */
static inline void list_taps_by_phase(backward *self) {

    int64_t phases[GXI_CPU_POOL_GATHERED], outputs[GXI_CPU_POOL_GATHERED];
    for (int64_t tap = 0; tap < self->row.window; tap++)
        phases[tap] = landing_of(&self->row, tap, &outputs[tap]);
    int count = 0;
    for (int64_t phase = 0; phase < self->phases; self->first_source[++phase] = count) {
        for (int64_t tap = self->row.window - 1; tap >= 0; tap--)
            if (phases[tap] == phase)
                self->sources[count++] =
                    plus(source_at(self, outputs[tap]), (source){.index = tap * self->row.per_tap});
    }
    self->patterns[0].named[0] = vec_word_indices() * (uint32_t)self->across.per_output;
}

/* Taps share a load if they serve different lanes. */
static inline void list_patterns(backward *self) {
    const gxi_pool_axis *row = &self->row;
    const int64_t channels = self->job->layout.channels, size = sum_size(self->job->problem->dtype);
    int last = -1;
    for (int64_t tap = row->window - 1, output; tap >= 0; tap--) {
        int64_t pixel = landing_of(row, tap, &output);
        if (last < 0 || self->patterns[last].lanes >> pixel * channels & 1 ||
            (output - self->sources[last].output + self->per_turn.output) * channels >
                VEC_BYTES / size) {
            self->patterns[++last] = (pattern){0};
            self->sources[last] = source_at(self, output);
        }
        pattern *lanes = &self->patterns[last];
        for (output -= self->sources[last].output; pixel < self->job->layout.pixels;
             pixel += row->stride, output++) {
            for (int64_t channel = 0; channel < channels; channel++) {
                const int64_t lane = pixel * channels + channel, from = output * channels + channel;
                set_lane(&lanes->index_picks, lane, WORD, (uint64_t)from);
                set_lane(&lanes->value_picks, lane, size, (uint64_t)from);
                set_lane(lanes->named, lane, WORD,
                         output * row->per_output + tap * row->per_tap +
                             channel * self->across.per_output);
                lanes->lanes |= 1U << lane;
                lanes->span = gxi_max(lanes->span, from + 1);
            }
        }
    }
    self->first_source[1] = last + 1;
}

/* clang-format off */
#define EACH_GATHERING(X, dtype)                                                                   \
    X(dtype, 1, 0) X(dtype, 1, 1) X(dtype, 4, 0) X(dtype, 4, 1) X(dtype, 8, 0) X(dtype, 8, 1)
#define EACH_GATHERED_DTYPE(X)                                                                     \
    EACH_GATHERING(X, GX_I8) EACH_GATHERING(X, GX_U8) EACH_GATHERING(X, GX_F16)                    \
    EACH_GATHERING(X, GX_BF16) EACH_GATHERING(X, GX_F32) EACH_GATHERING(X, GX_F64)
/* clang-format on */
#define DEFINE_GATHERING(dtype, index_size, picks)                                                 \
    static void gather_one_##dtype##_##index_size##_##picks(void *self, sweep *now) {              \
        gather_sweep(self, now, (gathering){dtype, index_size, picks, 1});                         \
    }                                                                                              \
    static void gather_all_##dtype##_##index_size##_##picks(void *self, sweep *now) {              \
        gather_sweep(self, now, (gathering){dtype, index_size, picks, COPIES});                    \
    }
#define LIST_GATHERING(dtype, index_size, picks)                                                   \
    [dtype][(index_size) / WORD][picks] = {gather_one_##dtype##_##index_size##_##picks,            \
                                           gather_all_##dtype##_##index_size##_##picks},
EACH_GATHERED_DTYPE(DEFINE_GATHERING)

static void run_backward_lines(const gxi_cpu_pool_job *job, int64_t first, int64_t end) {
    static sweepers instances[GX_F64 + 1][3][2] = {EACH_GATHERED_DTYPE(LIST_GATHERING)};
    const gxi_pool_problem *problem = job->problem;
    const gxi_pool_axis *axes = problem->shape.axes;
    const bool picks = job->layout.form == GXI_CPU_PICKED;
    backward self;
    self.job = job;
    self.dx = pool_operand_of(job, GXI_POOL_X);
    self.dy = pool_operand_of(job, GXI_POOL_Y);
    self.indices = pool_operand_of(job, GXI_POOL_INDICES);
    self.row = axes[GXI_AXIS_W];
    self.across = axes[GXI_AXIS_C];
    self.phases = picks ? 1 : self.row.stride;
    self.per_turn = source_at(&self, picks ? job->layout.pixels / self.row.stride : 1);
    self.masked_from = -1;
    self.first_source[0] = 0;
    (picks ? list_patterns : list_taps_by_phase)(&self);
    for (int i = 0; i < (picks ? self.first_source[1] : 1); i++)
        for (int copy = 1; copy < COPIES; copy++)
            self.patterns[i].named[copy] = self.patterns[i].named[copy - 1] + index_per_copy(job);
    for_each_line(job, first, end,
                  instances[problem->dtype][gxi_pool_size(problem, GXI_POOL_INDICES) / WORD][picks],
                  &self);
}

#endif
