/* The host's side of pool_windows.cu and pool_gather.cu: the box that each thread writes. A row's
 * box never depends on the batch, so no batch compiles more than a kernel for each row. */
#include "core/arithmetic.h"
#include "cuda/pool.h"

#include <math.h>

enum {
    VECTOR_BYTES = 16,
    SECTOR_BYTES = 32,
    MOST_FLAT_CHANNELS = 8,
    MOST_STRIDE = 4, /* backward, as is the next */
    MOST_AREA = 121,
    MOST_SIDE = 4, /* in outputs */
    MOST_SLOTS = 48,
    /* These bound a thread's registers, shared memory and code. */
    MOST_RESULT_WORDS = 64,
    MOST_ROW_BYTES = 256,
    MOST_COMPARISONS = 1700
};

static bool is_forward(const gxi_pool_problem *problem) {
    return problem->pass == GX_POOL_FORWARD;
}

/* One axis of a box, and the rows or pixels that it reads, as slots. */
typedef struct side {
    int64_t pitch, stride, dilation, slots;
    int64_t first; /* slot 0 of the first box */
} side;

static side side_of(const gxi_pool_problem *problem, int axis, const gxi_cuda_pool_box *box) {
    const gxi_pool_axis *along = &problem->shape.axes[axis];
    const int64_t length = axis == GXI_AXIS_H ? box->rows : box->pixels;
    if (!is_forward(problem)) {
        const int64_t phase = along->before % along->stride;
        const int64_t back = gxi_max(gxi_pool_extent(along) - 1 - phase, 0) / along->stride;
        return (side){1, along->stride, along->dilation,
                      back + (length - 1 + phase) / along->stride + 1,
                      along->before / along->stride - back};
    }
    const int64_t stride = length > 1 ? along->stride : 0,
                  dilation = along->window > 1 ? along->dilation : 0;
    const int64_t pitch =
        axis == GXI_AXIS_W && box->flat ? 1 : gxi_max(gxi_gcd(stride, dilation), 1);
    return (side){pitch, stride / pitch, gxi_max(dilation / pitch, 1),
                  ((length - 1) * stride + (along->window - 1) * dilation) / pitch + 1,
                  -along->before};
}

/* The most elements that can move as one, along C or, if `channels` is not 0, along rows of dense
 * pixels with so many. */
static int widest_piece(const gxi_pool_problem *problem, int64_t channels) {
    const gxi_pool_axis *axes = problem->shape.axes;
    int64_t divides =
        problem->aligned ? VECTOR_BYTES / gxi_max(gxi_pool_size(problem, GXI_POOL_X), 2) : 1;
    for (int operand = 0; operand < GXI_POOL_CARRIED && gxi_pool_size(problem, operand) > 0;
         operand++) {
        for (int axis = 0; axis < GXI_POOL_AXES; axis++) {
            const int64_t length = gxi_pool_length(&axes[axis], operand),
                          step = axes[axis].step[operand];
            const int64_t dense = axis == GXI_AXIS_C   ? channels != 1
                                  : axis == GXI_AXIS_W ? channels
                                                       : 0;
            if (dense != 0 && length > 1 && step != dense)
                return 1;
            divides = gxi_gcd(divides, dense == 0                            ? step
                                       : axis == GXI_AXIS_W || channels == 0 ? length * dense
                                                                             : 0);
        }
    }
    return (int)divides;
}

static double comparisons(const gxi_pool_problem *problem, const gxi_cuda_pool_box *box) {
    const gxi_pool_axis *high = &problem->shape.axes[GXI_AXIS_H],
                        *wide = &problem->shape.axes[GXI_AXIS_W];
    const double elements = box->pixels * box->channels;
    if (!is_forward(problem))
        return elements * box->rows * (double)(high->window * wide->window) /
               (double)(high->stride * wide->stride);
    const int64_t rows_read =
        gxi_min(side_of(problem, GXI_AXIS_H, box).slots, box->rows * high->window);
    return (double)(rows_read * (wide->window - 1) + box->rows * high->window) *
           (gxi_pool_size(problem, GXI_POOL_X) <= 2 ? 2 * ceil(elements / 2) : elements);
}

static bool fits(const gxi_pool_problem *problem, const gxi_cuda_pool_box *box) {
    const int size = gxi_pool_size(problem, GXI_POOL_X);
    const int words = is_forward(problem) ? (size + 3) / 4 + (size > 2) : (size + 3) / 4;
    const int64_t pixel_slots = side_of(problem, GXI_AXIS_W, box).slots;
    const int index_size = is_forward(problem) ? gxi_pool_size(problem, GXI_POOL_INDICES) : 0;
    return box->rows * box->pixels * box->channels * words <= MOST_RESULT_WORDS &&
           box->pixels * box->channels * (size + index_size) <= MOST_ROW_BYTES &&
           comparisons(problem, box) <= MOST_COMPARISONS &&
           side_of(problem, GXI_AXIS_H, box).slots <= MOST_SLOTS && pixel_slots <= MOST_SLOTS &&
           pixel_slots * box->channels <= 4 * MOST_SLOTS;
}

/* The counts are read off the kernels' machine code, and the crowding is a fit to an H100's times.
 */
static gxi_cuda_pool_work work_of(const gxi_pool_problem *problem, const gxi_cuda_pool_box *box) {
    const gxi_pool_axis *axes = problem->shape.axes;
    const int64_t unit[] = {1, box->channels, 1, box->rows, box->pixels};
    const double size = gxi_pool_size(problem, GXI_POOL_X),
                 index_size = gxi_pool_size(problem, GXI_POOL_INDICES);
    const double planes = (double)axes[GXI_AXIS_D].window /
                          (double)(is_forward(problem) ? 1 : axes[GXI_AXIS_D].stride);
    const double rows = (double)gxi_min(side_of(problem, GXI_AXIS_H, box).slots,
                                        box->rows * axes[GXI_AXIS_H].window);
    const int64_t slots = side_of(problem, GXI_AXIS_W, box).slots;
    const double pieces =
        planes * rows *
        (double)(box->flat ? gxi_ceil_div(slots * box->channels, box->piece) + 1
                           : gxi_min(slots, box->pixels * axes[GXI_AXIS_W].window));
    const double written = box->rows * box->pixels * box->channels, stored = written / box->piece;
    /* Threads that are neighbours along W are a whole box apart. */
    const bool by_pixels = !box->flat && gxi_pool_channels_last(problem, GXI_POOL_X);
    const bool along_channels = by_pixels && (double)axes[GXI_AXIS_C].in * size >= SECTOR_BYTES;
    const double apart = along_channels
                             ? box->piece
                             : (double)(box->pixels * box->channels *
                                        (is_forward(problem) ? axes[GXI_AXIS_W].stride : 1));
    const double sectors = fmax(fmin(apart * size, SECTOR_BYTES), 4);
    gxi_cuda_pool_work work = {
        .threads = (double)gxi_pool_grid_of(problem, unit).count,
        .waits = ceil(planes) + pieces / 16 + problem->carries,
        .sectors = sectors,
        .crowding = written *
                    (is_forward(problem) ? 0.002 * fmax(size / 2, 1) * sqrt(planes) : 0.001) *
                    (box->piece == 1 ? 4 : 1 + box->flat)};
    if (is_forward(problem)) {
        work.instructions = 100 + 6 * pieces +
                            (size <= 2 ? 1.5 + (index_size > 0) : 3 + (index_size > 0)) * planes *
                                comparisons(problem, box) +
                            written * (index_size > 0 ? 7 + 8 * problem->carries : 1);
        work.loads = pieces + 2 * problem->carries * written;
    } else {
        work.instructions = 100 + pieces * (12 + 3 * box->piece) +
                            2 * planes * comparisons(problem, box) + 2 * written;
        work.loads = pieces * (1 + index_size / size);
    }
    work.instructions +=
        stored * (by_pixels ? 3 : 14) *
        (is_forward(problem) ? 1 + ceil(index_size * box->piece / VECTOR_BYTES) : 1);
    /* A store to a part of a sector costs as much as several loads. */
    work.loads += by_pixels && !along_channels ? 4 * stored : 0;
    return work;
}

/* A row's `kernel`. */
typedef struct box_row {
    double (*cost)(const gx_context *context, const gxi_pool_problem *one_sample,
                   gxi_cuda_pool_work work);
} box_row;

/* A large box takes fewer instructions for each element, but a small batch then waits for a few
 * long threads. */
static const box_row for_any_batch = {gxi_cuda_pool_throughput},
                     for_one_sample = {gxi_cuda_pool_seconds};

/* Grows a box from its least sides, and keeps it if it costs less than `best`. */
static void try_sides(const gx_context *context, const box_row *row,
                      const gxi_pool_problem *one_sample, gxi_cuda_pool_box least,
                      gxi_cuda_pool_box *best, double *lowest) {
    for (int rows = 1; rows <= MOST_SIDE; rows *= 2) {
        for (int pixels = 1; pixels <= (least.flat ? 1 : MOST_SIDE); pixels *= 2) {
            gxi_cuda_pool_box box = least;
            box.rows *= rows;
            box.pixels *= pixels;
            if (!fits(one_sample, &box))
                continue;
            const double cost = row->cost(context, one_sample, work_of(one_sample, &box));
            if (cost < *lowest) {
                *lowest = cost;
                *best = box;
            }
        }
    }
}

static bool choose_box(const gx_context *context, const box_row *row, gxi_pool_problem problem,
                       gxi_cuda_pool_box *best) {
    gxi_pool_axis *axes = problem.shape.axes;
    axes[GXI_AXIS_N].in = axes[GXI_AXIS_N].out = 1;
    const int rows = is_forward(&problem) ? 1 : (int)axes[GXI_AXIS_H].stride,
              pixels = is_forward(&problem) ? 1 : (int)axes[GXI_AXIS_W].stride;
    const int64_t channels = gxi_pool_channels_last(&problem, GXI_POOL_X) ? axes[GXI_AXIS_C].in : 1;
    double lowest = INFINITY;
    for (int piece = widest_piece(&problem, 0); piece >= 1; piece /= 2)
        try_sides(context, row, &problem, (gxi_cuda_pool_box){rows, pixels, piece, piece, false},
                  best, &lowest);
    for (int piece = channels <= MOST_FLAT_CHANNELS ? widest_piece(&problem, channels) : 1;
         piece > 1; piece /= 2)
        try_sides(context, row, &problem,
                  (gxi_cuda_pool_box){rows, pixels * piece / (int)gxi_gcd(piece, channels),
                                      (int)channels, piece, true},
                  best, &lowest);
    return lowest < INFINITY;
}

/* The kernels keep coordinates, and offsets from a box's corner, in an int. */
static bool fits_int(const gxi_pool_problem *problem, int axis) {
    const gxi_pool_axis *along = &problem->shape.axes[axis];
    const int64_t reach =
        gxi_pool_extent(along) + (axis > GXI_AXIS_D ? MOST_SLOTS * along->stride : 0);
    double step = 0;
    for (int operand = 0; operand < GXI_POOL_CARRIED; operand++)
        step =
            fmax(step,
                 axis > GXI_AXIS_D || problem->carries ? (double)gxi_abs(along->step[operand]) : 0);
    return (double)reach * step * GXI_POOL_AXES < INT32_MAX &&
           along->in + along->before + along->out * along->stride + reach <
               INT32_MAX / MOST_FLAT_CHANNELS;
}

static const char *refusal_of(const gxi_pool_problem *problem) {
    const gxi_pool_axis *axes = problem->shape.axes, *high = &axes[GXI_AXIS_H],
                        *wide = &axes[GXI_AXIS_W];
    for (int axis = GXI_AXIS_C; axis < GXI_POOL_AXES; axis++) {
        if (axes[axis].window > 1 << GXI_POOL_TAP_BITS)
            return "its window is too large";
        if (!fits_int(problem, axis))
            return "an axis is too long, or its steps are";
    }
    if (!is_forward(problem) && (high->window * wide->window > MOST_AREA ||
                                 gxi_max(high->stride, wide->stride) > MOST_STRIDE))
        return "its window or its stride is too large";
    return NULL;
}

static const char *schedule_boxes(const gx_context *context, const gxi_pool_problem *problem,
                                  gxi_pool_schedule *schedule) {
    const char *refusal = refusal_of(problem);
    if (refusal)
        return refusal;
    gxi_cuda_pool_state *state = (gxi_cuda_pool_state *)schedule->state;
    state->channels_last = gxi_pool_channels_last(problem, GXI_POOL_X);
    if (!choose_box(context, schedule->algorithm->kernel, *problem, &state->box))
        return "its window is too large";
    const gxi_cuda_pool_work work = work_of(problem, &state->box);
    if (work.threads > INT32_MAX - GXI_POOL_THREADS)
        return "it would need more than 2^31 threads";
    schedule->seconds = gxi_cuda_pool_seconds(context, problem, work);
    return NULL;
}

static gx_status prepare_boxes(gx_context *context, const gxi_pool_problem *problem,
                               gxi_pool_schedule *schedule) {
    gxi_cuda_pool_state *state = (gxi_cuda_pool_state *)schedule->state;
    const gxi_cuda_pool_box *box = &state->box;
    const gxi_pool_axis *axes = problem->shape.axes;
    gxi_kernel_source source = gxi_cuda_pool_source(
        context, is_forward(problem) ? "pool_windows" : "pool_gather", problem, state);
    const int64_t lead =
        box->flat ? side_of(problem, GXI_AXIS_W, box).first * box->channels & (box->piece - 1) : 0;
    gxi_kernel_option(
        &source, "-DROWS=%d -DPIXELS=%d -DCHANNELS=%d -DPIECE=%d -DFLAT=%d -DLEAD=%d -DCARRIES=%d",
        box->rows, box->pixels, box->channels, box->piece, box->flat, (int)lead, problem->carries);
    for (int axis = GXI_AXIS_H; axis <= GXI_AXIS_W; axis++) {
        const side along = side_of(problem, axis, box);
        const char name = axis == GXI_AXIS_H ? 'H' : 'W';
        gxi_kernel_option(&source, "-DWINDOW_%c=%d -DSTRIDE_%c=%d -DDILATION_%c=%d", name,
                          (int)axes[axis].window, name, (int)along.stride, name,
                          (int)along.dilation);
        if (!is_forward(problem))
            gxi_kernel_option(&source, "-DPHASE_%c=%d", name,
                              (int)(axes[axis].before % axes[axis].stride));
    }
    return gxi_cuda_load_pool(context, &source, state);
}

static gx_status run_boxes(const gx_context *context, const gxi_pool_problem *problem,
                           const gxi_pool_schedule *schedule, const gxi_pool_args *args) {
    const gxi_cuda_pool_box *box = &((const gxi_cuda_pool_state *)schedule->state)->box;
    gxi_kernel_pool job = {
        .tiles.grid = gxi_pool_grid_of(
            problem, (const int64_t[]){1, box->channels, 1, box->rows, box->pixels})};
    for (int axis = GXI_AXIS_H; axis <= GXI_AXIS_W; axis++)
        job.pitch[axis] = (int)side_of(problem, axis, box).pitch;
    return gxi_cuda_launch_pool(context, problem, schedule, args, job.tiles.grid.count, &job);
}

#define ROW(name, pass, row)                                                                       \
    { {"cuda.pool." name, 0, 0, 0}, pass, schedule_boxes, prepare_boxes, run_boxes, NULL, &(row) }

const gxi_pool_algorithm gxi_cuda_pool_boxes[GXI_CUDA_POOL_BOX_ROWS] = {
    ROW("windows", GX_POOL_FORWARD, for_any_batch),
    ROW("windows.small", GX_POOL_FORWARD, for_one_sample),
    ROW("gather", GX_POOL_BACKWARD, for_any_batch),
    ROW("gather.small", GX_POOL_BACKWARD, for_one_sample)};
