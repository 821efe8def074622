// Pooling's backward pass in registers. A thread's box of dx is a whole number of strides, so the
// compiler knows which taps of which windows land in it. Each dy is read once, in order, and added
// where its index names such a tap.
//
// Defines: PHASE_H and PHASE_W, the padding before modulo the stride; and those of pool_rows.cuh.
#include "pool_rows.cuh"

typedef Either<IS<Value, f64>, f64, f32> Sum;

struct Landing {
    bool exists;
    int tap, at;
};

// The outputs that reach a box along one axis, as slots.
template <int LENGTH, int WINDOW, int STRIDE, int DILATION, int PHASE> struct Sources {
    static constexpr int REACH = (WINDOW - 1) * DILATION - PHASE,
                         BACK = REACH > 0 ? REACH / STRIDE : 0;
    static constexpr int SLOTS = BACK + (LENGTH - 1 + PHASE) / STRIDE + 1;

    DEVICE static int first(const gxi_pool_axis &axis, int corner) {
        return (int)(((u32)corner + (u32)axis.before) / STRIDE) - BACK;
    }
    // The taps of a slot that may land in the box. The compiler unrolls only so much, so they are
    // counted in the shorter way.
    static constexpr int LANDINGS = WINDOW < LENGTH ? WINDOW : LENGTH;
    DEVICE static Landing landing(int slot, int i) {
        const int start = (slot - BACK) * STRIDE - PHASE;
        const int at = WINDOW < LENGTH ? start + i * DILATION : i, tap = (at - start) / DILATION;
        return {at >= max(start, 0) && at < LENGTH && tap < WINDOW && (at - start) % DILATION == 0,
                tap, at};
    }
};
typedef Sources<ROWS, WINDOW_H, STRIDE_H, DILATION_H, PHASE_H> High;
typedef Sources<PIXELS, WINDOW_W, STRIDE_W, DILATION_W, PHASE_W> Wide;

// `index` is that of the row's first slot and channel, with H's and W's tap 0.
template <class Values, class Indices>
DEVICE void add_row(const gxi_pool_axis *axes, int slot, const Values &values,
                    const Indices &indices, IndexBits index, Sum (&sums)[ROWS][ELEMENTS]) {
#pragma unroll
    for (int i = 0; i < Wide::SLOTS * CHANNELS; i++) {
        const int pixel = i / CHANNELS, channel = i % CHANNELS;
        const IndexBits added =
            (IndexBits)indices[i] - index -
            (pixel * (IndexBits)axes[W].per_output + channel * (IndexBits)axes[C].per_output);
        const Sum value = widen(values[i]);
#pragma unroll
        for (int h = 0; h < High::LANDINGS; h++) {
#pragma unroll
            for (int w = 0; w < Wide::LANDINGS; w++) {
                const Landing high = High::landing(slot, h), wide = Wide::landing(pixel, w);
                if (high.exists && wide.exists &&
                    added == high.tap * (IndexBits)axes[H].per_tap +
                                 wide.tap * (IndexBits)axes[W].per_tap)
                    sums[high.at][wide.at * CHANNELS + channel] += value;
            }
        }
    }
}

// What is not loaded is 0, so it adds nothing even if its index seems to match.
DEVICE void add_plane(const gxi_kernel_pool &job, const Point &output, int deep_tap,
                      Sum (&sums)[ROWS][ELEMENTS]) {
    const gxi_pool_axis *axes = job.shape.axes;
    const Patch<Value> dy(job, Y, output, LEAD);
    const Patch<Index> indices(job, INDICES, output, LEAD);
    const IndexBits index = first_index(job, output) + deep_tap * (IndexBits)axes[D].per_tap;
#pragma unroll
    for (int slot = 0; slot < High::SLOTS; slot++)
        add_row(axes, slot, Row<Value, Wide::SLOTS>(dy, slot, 0),
                Row<Index, Wide::SLOTS>(indices, slot, 0),
                index + slot * (IndexBits)axes[H].per_output, sums);
}

POOL_KERNEL(pool_gather) {
    const gxi_pool_axis *axes = job.shape.axes;
    Point input;
    find_box(job, input);
    Sum sums[ROWS][ELEMENTS] = {};
    const gxi_range planes = DEEP ? gxi_pool_covering(&axes[D], input[D], input[D] + 1)
                                  : gxi_range{input[D], input[D] + 1};
#pragma unroll 1
    for (int d = (int)planes.first; d < (int)planes.end; d++) {
        const int tap =
            DEEP ? (int)gxi_pool_tap_at(&axes[D], input[D] - gxi_pool_start(&axes[D], d)) : 0;
        const Point output = {input[N], input[C], d, High::first(axes[H], input[H]),
                              Wide::first(axes[W], input[W])};
        if (tap >= 0)
            add_plane(job, output, tap, sums);
    }
    const Patch<Value> dx(job, X, input, 0);
#pragma unroll
    for (int r = 0; r < ROWS; r++)
        dx.store_row(r, [&](int i) { return gradient_from(sums[r][i]); });
}
