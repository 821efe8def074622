/* What both passes of pooling share: the lanes of a vector, and how they reach memory. */
#ifndef GXI_CPU_GENERIC_POOL_LINES_H
#define GXI_CPU_GENERIC_POOL_LINES_H

#include "cpu/generic/quantize.h"
#include "cpu/pool.h"

#ifdef VEC_HAS_MASKS
#include "cpu/avx512/lanes.h"
#else
#include "cpu/generic/lanes.h"
#endif

enum { COPIES = GXI_CPU_POOL_COPIES, MOST_LANES = VEC_BYTES / 2 };

/* An operand, as vectors meet it. Distances are in bytes. */
typedef struct pool_operand {
    uint8_t *data;
    int64_t per_pixel, per_channel, per_copy;
    bool is_dense; /* a vector's lanes are neighbours */
    bool streams;
} pool_operand;

GXI_INLINE pool_operand pool_operand_of(const gxi_cpu_pool_job *job, int operand) {
    const gxi_cpu_pool_layout *layout = &job->layout;
    const gxi_pool_axis *axes = job->problem->shape.axes, *copied = &axes[layout->copy_axis];
    const int64_t size = gxi_pool_size(job->problem, operand);
    /* An empty or absent operand is never touched, but offsets are added to its address. */
    pool_operand made = {job->data[operand] ? job->data[operand] : (void *)job,
                         axes[GXI_AXIS_W].step[operand] * size,
                         axes[GXI_AXIS_C].step[operand] * size,
                         copied->step[operand] * size * layout->copies_apart *
                             (operand == GXI_POOL_X ? copied->stride : 1),
                         false,
                         job->streams[operand]};
    made.is_dense = (layout->channels == 1 || made.per_channel == size) &&
                    (layout->pixels == 1 || made.per_pixel == layout->channels * size);
    return made;
}

GXI_INLINE uint32_t index_per_copy(const gxi_cpu_pool_job *job) {
    return (uint32_t)job->problem->shape.axes[job->layout.copy_axis].per_output *
           (uint32_t)job->layout.copies_apart;
}

GXI_INLINE void set_lane(vec *v, int64_t lane, int64_t size, uint64_t bits) {
    gxi_pool_store(v, lane, (int)size, bits);
}

/* Elements `first` to `end` - 1 of a load of `span` elements, which may lie beyond it. */
GXI_INLINE uint64_t elements_between(int64_t first, int64_t end, int64_t span) {
    return bits_between(gxi_min(gxi_max(first, 0), span), gxi_min(gxi_max(end, 0), span));
}

/* Some of a vector's first pixels and channels. */
typedef struct lanes_in_use {
    int64_t pixels, channels;
} lanes_in_use;

/* Constants: what is stored from `lanes` lanes of each copy, in parts of `part_bytes`. */
typedef struct storing {
    int copies;
    int64_t lanes, size, part_bytes;
} storing;

enum { MOST_PARTS = MOST_LANES * sizeof(int64_t) / VEC_BYTES };
typedef vec stored_parts[COPIES][MOST_PARTS];

static __attribute__((noinline)) void scatter_lanes(const pool_operand *operand, uint8_t *to,
                                                    const uint8_t *from, int64_t size,
                                                    lanes_in_use used) {
    for (int64_t channel = 0; channel < used.channels; channel++)
        copy_items(to + channel * operand->per_channel, operand->per_pixel, from + channel * size,
                   used.channels * size, size, used.pixels);
}

GXI_INLINE void store_lanes(const pool_operand *operand, uint8_t *to, stored_parts parts,
                            lanes_in_use used, storing how) {
    const int count = (int)(how.lanes * how.size / how.part_bytes), all = how.copies * count;
    const int64_t per_copy = operand->per_copy, bytes = used.pixels * used.channels * how.size;
#define EACH_PART                                                                                  \
    for (int i = 0, copy = 0, part = 0; i < all; i++, copy = i / count, part = i % count)
#define PART_AT (to + copy * per_copy + part * how.part_bytes)
    if (!operand->is_dense) {
        uint8_t staged[COPIES][MOST_PARTS * VEC_BYTES];
        UNROLLED EACH_PART vec_store_bytes(staged[copy] + part * how.part_bytes, parts[copy][part],
                                           how.part_bytes);
        for (int copy = 0; copy < how.copies; copy++)
            scatter_lanes(operand, to + copy * per_copy, staged[copy], how.size, used);
    } else if (operand->streams) {
        UNROLLED EACH_PART lanes_stream(PART_AT, parts[copy][part], how.part_bytes);
    } else if (bytes == how.lanes * how.size) {
        UNROLLED EACH_PART vec_store_bytes(PART_AT, parts[copy][part], how.part_bytes);
    } else {
        UNROLLED EACH_PART vec_store_bytes(
            PART_AT, parts[copy][part],
            gxi_min(gxi_max(bytes - part * how.part_bytes, 0), how.part_bytes));
    }
#undef EACH_PART
#undef PART_AT
}

/* Where the prefetches of a task have got to. */
typedef struct prefetcher {
    int count;
    int64_t owed, batch; /* in vectors */
    struct prefetched {
        const uint8_t *first;
        double next, per_vector; /* fractions of a byte keep it in step */
    } operands[GXI_POOL_OPERANDS];
} prefetcher;

GXI_INLINE void prefetch_for(prefetcher *ahead, int64_t vectors) {
    ahead->owed += vectors;
    if (ahead->owed < ahead->batch)
        return;
    for (struct prefetched *operand = ahead->operands; operand < ahead->operands + ahead->count;
         operand++) {
        int64_t at = (int64_t)operand->next & -GXI_CACHE_LINE;
        operand->next += (double)ahead->owed * operand->per_vector;
        for (const int64_t end = (int64_t)operand->next; at < end; at += GXI_CACHE_LINE)
            __builtin_prefetch(operand->first + at);
    }
    ahead->owed = 0;
}

/* A line, or some of its channels, with all its copies or as one of them. */
typedef struct sweep {
    int64_t at[GXI_POOL_AXES];
    int64_t end, channels; /* the former along W */
    prefetcher ahead;
} sweep;

/* The first takes one copy, and the second all. */
typedef void (*const sweepers[2])(void *state, sweep *now);

GXI_INLINE void sweep_line(const gxi_cpu_pool_job *job, sweep *now, sweepers run, void *state) {
    const gxi_cpu_pool_layout *layout = &job->layout;
    const gxi_pool_axis *copied = &job->problem->shape.axes[layout->copy_axis];
    int64_t *const own = &now->at[layout->copy_axis];
    const int64_t first = *own, last = first + job->lines.unit[layout->copy_axis] - 1;
    const bool within = layout->has_all_channels && layout->copy_axis == GXI_AXIS_C;
    const bool are_alike = last > first && last < copied->out &&
                           gxi_pool_start(copied, first) >= 0 &&
                           gxi_pool_start(copied, last) + gxi_pool_extent(copied) <= copied->in;
    const int64_t together = within ? COPIES * layout->channels : layout->channels;
    for (int64_t left = layout->has_all_channels ? job->problem->shape.axes[GXI_AXIS_C].in : 1;
         left > 0;) {
        const bool is_copied = are_alike && left >= together && layout->fills_lanes;
        int64_t taken = is_copied ? together : layout->channels;
        now->channels = gxi_min(layout->channels, left);
        if (layout->sweeps_channels)
            now->channels = taken = is_copied ? left / together * together : left;
        run[is_copied](state, now);
        if (!is_copied && !within) {
            while (++*own <= gxi_min(last, copied->out - 1))
                run[0](state, now);
            *own = first;
        }
        now->at[GXI_AXIS_C] += taken;
        left -= taken;
    }
}

GXI_INLINE void for_each_line(const gxi_cpu_pool_job *job, int64_t first, int64_t end, sweepers run,
                              void *state) {
    const gxi_pool_axis *row = &job->problem->shape.axes[GXI_AXIS_W];
    const int64_t width = job->problem->pass == GX_POOL_FORWARD ? row->out : row->in;
    sweep now = {.ahead.batch = job->prefetch_batch};
    for (const gxi_cpu_pool_prefetch *of = job->prefetch; of < job->prefetch + GXI_POOL_OPERANDS;
         of++)
        if (of->first)
            now.ahead.operands[now.ahead.count++] =
                (struct prefetched){of->first, of->per_line * (double)first, of->per_vector};
    for (int64_t number = first; number < end; number++) {
        gxi_pool_corner(&job->lines, (uint64_t)number, job->layout.has_all_channels, now.at);
        now.end = gxi_min(now.at[GXI_AXIS_W] + job->lines.unit[GXI_AXIS_W], width);
        sweep_line(job, &now, run, state);
    }
    if (job->layout.outgrows_cache)
        vec_end_streaming();
}

#endif
