/* Cuts dx into tiles, for the backward rows that sum one at a time. */
#include "core/arithmetic.h"
#include "core/pool_problem.h"

#include <math.h>

static int64_t sources_of(const gxi_pool_axis *axis, int64_t side) {
    return gxi_min(gxi_ceil_div(side + gxi_pool_extent(axis) - 1, axis->stride), axis->out);
}

static int64_t slots_of(const int64_t *sides) {
    int64_t slots = 1;
    for (int axis = 0; axis < GXI_POOL_AXES; axis++)
        slots *= sides[axis];
    return slots;
}

/* The elements that all tiles read and write, counting those that merely share their lines. */
static double traffic(const gxi_pool_problem *problem, const int64_t *sides, bool channels_last,
                      int64_t line_bytes) {
    double read = 1, written = 1, run_bytes = gxi_pool_size(problem, GXI_POOL_X);
    bool runs_on = true;
    for (int place = 0; place < GXI_POOL_AXES; place++) {
        const int axis = gxi_pool_axis_at(place, channels_last);
        const gxi_pool_axis *along = &problem->shape.axes[axis];
        const double tiles = (double)gxi_ceil_div(along->in, sides[axis]);
        read *= tiles * (double)sources_of(along, sides[axis]);
        written *= tiles * (double)sides[axis];
        run_bytes *= runs_on ? (double)sides[axis] : 1;
        runs_on &= sides[axis] == along->in;
    }
    return (read + written) * (1 + (double)line_bytes / 2 / run_bytes);
}

static void halve_one_side(const gxi_pool_problem *problem, int64_t *sides, bool channels_last,
                           int64_t line_bytes) {
    int best = GXI_AXIS_C;
    double least = INFINITY;
    for (int axis = GXI_AXIS_C; axis < GXI_POOL_AXES; axis++) {
        const int64_t whole = sides[axis];
        sides[axis] = gxi_ceil_div(whole, 2);
        const double cost =
            whole == 1 ? INFINITY : traffic(problem, sides, channels_last, line_bytes);
        sides[axis] = whole;
        if (cost < least) {
            least = cost;
            best = axis;
        }
    }
    sides[best] = gxi_ceil_div(sides[best], 2);
}

static gxi_pool_decoder decoder_of(const gxi_pool_problem *problem) {
    gxi_pool_decoder decoder = {.counts_taps = problem->counts_taps};
    int64_t span = 0;
    for (int axis = GXI_AXIS_W; axis >= GXI_AXIS_D; axis--) {
        const gxi_pool_axis *along = &problem->shape.axes[axis];
        const int64_t choices = problem->counts_taps ? along->window : along->in;
        if (choices == 1)
            continue;
        decoder.weights[axis] = gxi_divisor_of(problem->weights[axis]);
        decoder.searches |= problem->weights[axis] <= span;
        span += (choices - 1) * problem->weights[axis];
    }
    return decoder;
}

gxi_pool_tiles gxi_pool_cut_tiles(const gxi_pool_problem *problem, gxi_tile_limits limits) {
    const gxi_pool_axis *axes = problem->shape.axes;
    gxi_pool_tiles tiles = {.decoder = decoder_of(problem),
                            .slots = 1,
                            .source_count = 1,
                            .channels_last = gxi_pool_channels_last(problem, GXI_POOL_X)};
    int64_t sides[GXI_POOL_AXES] = {1};
    for (int axis = GXI_AXIS_C; axis < GXI_POOL_AXES; axis++)
        sides[axis] = axis == GXI_AXIS_D && !gxi_pool_changes(&axes[axis]) ? 1 : axes[axis].in;
    const int64_t even_share =
        (int64_t)(gxi_pool_elements(problem, GXI_POOL_X) / (double)limits.wanted);
    const int64_t most = gxi_min(gxi_max(even_share, limits.least_slots), limits.most_slots);
    while (slots_of(sides) > most)
        halve_one_side(problem, sides, tiles.channels_last, limits.line_bytes);
    tiles.grid = gxi_pool_grid_of(problem, sides);
    for (int place = 0; place < GXI_POOL_AXES; place++) {
        const int axis = gxi_pool_axis_at(place, tiles.channels_last);
        tiles.sides[axis] = gxi_divisor_of(sides[axis]);
        tiles.sources[axis] = gxi_divisor_of(sources_of(&axes[axis], sides[axis]));
        tiles.slot_step[axis] = tiles.slots;
        tiles.slots *= sides[axis];
        tiles.source_count *= tiles.sources[axis].radix;
    }
    return tiles;
}
