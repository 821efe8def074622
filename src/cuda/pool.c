/* What the rows for max pooling share, and those that take any problem. */
#include "cuda/pool.h"

#include "core/arithmetic.h"
#include "core/status.h"
#include "cuda/epilogue.h"

#include <inttypes.h>
#include <math.h>

_Static_assert(sizeof(gxi_cuda_pool_state) <= sizeof((gxi_pool_schedule){0}.state), "it must fit");

enum { WARP = 32, TILE_BYTES = 8192, SECTOR_BYTES = 32, RESIDENT_THREADS = 768 };

/* Nanoseconds, on an H100. The first two are a multiprocessor's, for a warp. */
#define INSTRUCTION_NS 0.2
#define SECTOR_NS 0.2
#define LONE_INSTRUCTION_NS 2.0
#define WAIT_NS 500.0
#define LAUNCH_NS 1500.0
#define MEMORY_EFFICIENCY 0.92

/* Near the greater, but more where they are close. */
static double overlapped(double one, double other) {
    return sqrt(hypot(one * one, other * other));
}

double gxi_cuda_pool_throughput(const gx_context *context, const gxi_pool_problem *problem,
                                gxi_cuda_pool_work work) {
    const gxi_cuda_device *device = context->device;
    const double moving = gxi_pool_bytes(problem) / device->bytes_per_ns / MEMORY_EFFICIENCY;
    const double issuing =
        work.threads / WARP / device->processors *
        hypot(work.instructions * INSTRUCTION_NS, work.loads * work.sectors * SECTOR_NS);
    return overlapped(moving, issuing) * (1 + work.crowding);
}

double gxi_cuda_pool_seconds(const gx_context *context, const gxi_pool_problem *problem,
                             gxi_cuda_pool_work work) {
    const double rounds = fmax(work.threads / context->info.processors / RESIDENT_THREADS, 1);
    const double waiting = rounds * work.waits * WAIT_NS + work.instructions * LONE_INSTRUCTION_NS;
    return 1e-9 *
           (LAUNCH_NS + overlapped(gxi_cuda_pool_throughput(context, problem, work), waiting));
}

gxi_kernel_source gxi_cuda_pool_source(const gx_context *context, const char *name,
                                       const gxi_pool_problem *problem,
                                       const gxi_cuda_pool_state *state) {
    const gxi_pool_format format = gxi_pool_format_of(problem);
    gxi_kernel_source source = gxi_cuda_source(context->device, name, GXI_POOL_THREADS);
    gxi_kernel_option(&source,
                      "-DTYPE=%s -DLOWEST=0x%" PRIx64
                      "ull -DINDEX_TYPE=%s -DINDEX_SIZE=%d -DCHANNELS_LAST=%d",
                      gxi_cuda_type_name(problem->dtype), format.lowest,
                      gxi_cuda_type_name(format.index_size ? problem->index_dtype : GX_I32),
                      format.index_size, state->channels_last);
    const gxi_pool_axis *axes = problem->shape.axes;
    gxi_kernel_option(
        &source, "-DDEEP=%d -DDILATED=%d", gxi_pool_changes(&axes[GXI_AXIS_D]),
        (axes[GXI_AXIS_D].dilation | axes[GXI_AXIS_H].dilation | axes[GXI_AXIS_W].dilation) > 1);
    if (problem->pass == GX_POOL_FORWARD)
        gxi_kernel_option(&source, "-DIGNORES_NAN=%d", format.ignores_nan && format.size > 1);
    return source;
}

gx_status gxi_cuda_load_pool(gx_context *context, const gxi_kernel_source *source,
                             gxi_cuda_pool_state *state) {
    GXI_CUDA_RETURN_WITHIN(context->device,
                           gxi_cuda_load_kernel(context->device, source, &state->kernel));
}

static gx_status check_and_launch(const gx_context *context, gx_pool_pass pass,
                                  const gxi_cuda_kernel *kernel, int64_t blocks, gx_stream stream,
                                  const gxi_kernel_pool *job) {
    for (int operand = 0; operand < GXI_POOL_CARRIED; operand++)
        if (job->data[operand])
            GXI_TRY(gxi_cuda_check_address(context->device, gxi_pool_operand_name(pass, operand),
                                           job->data[operand], stream));
    return gxi_cuda_launch(kernel, blocks, stream, job);
}

gx_status gxi_cuda_launch_pool(const gx_context *context, const gxi_pool_problem *problem,
                               const gxi_pool_schedule *schedule, const gxi_pool_args *args,
                               int64_t threads, gxi_kernel_pool *job) {
    job->shape = problem->shape;
    for (int operand = 0; operand < GXI_POOL_OPERANDS; operand++)
        job->data[operand] = args->data[operand];
    const gxi_cuda_kernel *kernel = ((const gxi_cuda_pool_state *)schedule->state)->kernel;
    const int64_t blocks = gxi_min(gxi_ceil_div(threads, GXI_POOL_THREADS), INT32_MAX);
    GXI_CUDA_RETURN_WITHIN(context->device, check_and_launch(context, problem->pass, kernel, blocks,
                                                             args->stream, job));
}

static const char *schedule_plain(const gx_context *context, const gxi_pool_problem *problem,
                                  gxi_pool_schedule *schedule) {
    ((gxi_cuda_pool_state *)schedule->state)->channels_last =
        gxi_pool_channels_last(problem, GXI_POOL_X);
    const double taps = gxi_pool_window_taps(problem);
    schedule->seconds =
        gxi_cuda_pool_seconds(context, problem,
                              (gxi_cuda_pool_work){gxi_pool_elements(problem, GXI_POOL_Y),
                                                   500 + 40 * taps, taps, 1 + taps / 4, 8, 0});
    return NULL;
}

static gx_status prepare_plain(gx_context *context, const gxi_pool_problem *problem,
                               gxi_pool_schedule *schedule) {
    gxi_cuda_pool_state *state = (gxi_cuda_pool_state *)schedule->state;
    const gxi_kernel_source source = gxi_cuda_pool_source(context, "pool_plain", problem, state);
    return gxi_cuda_load_pool(context, &source, state);
}

static gx_status run_plain(const gx_context *context, const gxi_pool_problem *problem,
                           const gxi_pool_schedule *schedule, const gxi_pool_args *args) {
    gxi_kernel_pool job = {.tiles.grid =
                               gxi_pool_grid_of(problem, (const int64_t[]){1, 1, 1, 1, 1})};
    return gxi_cuda_launch_pool(context, problem, schedule, args, job.tiles.grid.count, &job);
}

static gxi_pool_tiles tiles_of(const gx_context *context, const gxi_pool_problem *problem) {
    return gxi_pool_cut_tiles(
        problem, (gxi_tile_limits){.least_slots = 256,
                                   .most_slots = TILE_BYTES / gxi_pool_sum_size(problem),
                                   .wanted = context->info.processors * RESIDENT_THREADS / WARP,
                                   .line_bytes = SECTOR_BYTES});
}

static const char *schedule_tiles(const gx_context *context, const gxi_pool_problem *problem,
                                  gxi_pool_schedule *schedule) {
    const gxi_pool_tiles tiles = tiles_of(context, problem);
    ((gxi_cuda_pool_state *)schedule->state)->channels_last = tiles.channels_last;
    const double sources = (double)tiles.source_count / WARP, slots = (double)tiles.slots / WARP;
    const double per_source =
        220 + (tiles.decoder.searches ? 40 * gxi_pool_window_taps(problem) : 0);
    schedule->seconds =
        gxi_cuda_pool_seconds(context, problem,
                              (gxi_cuda_pool_work){WARP * (double)tiles.grid.count,
                                                   300 + per_source * sources + 70 * slots,
                                                   2 * sources + slots, 1 + sources / 4, 8, 0});
    return NULL;
}

/* With room for what lies past the last tile. */
static bool is_small(const gxi_pool_problem *problem) {
    double greatest = gxi_pool_elements(problem, GXI_POOL_Y);
    for (int operand = 0; operand < GXI_POOL_CARRIED; operand++) {
        double span = 0;
        for (const gxi_pool_axis *axis = problem->shape.axes;
             axis < problem->shape.axes + GXI_POOL_AXES; axis++)
            span += (double)gxi_pool_length(axis, operand) * fabs((double)axis->step[operand]);
        greatest = fmax(greatest, span);
    }
    return greatest < INT32_MAX / 2;
}

static gx_status prepare_tiles(gx_context *context, const gxi_pool_problem *problem,
                               gxi_pool_schedule *schedule) {
    gxi_cuda_pool_state *state = (gxi_cuda_pool_state *)schedule->state;
    gxi_kernel_source source = gxi_cuda_pool_source(context, "pool_tiles", problem, state);
    gxi_kernel_option(&source, "-DTILE_BYTES=%d -DOFFSET=%s -DSEARCHES=%d -DCOUNTS_TAPS=%d",
                      TILE_BYTES, is_small(problem) ? "s32" : "s64",
                      tiles_of(context, problem).decoder.searches, problem->counts_taps);
    return gxi_cuda_load_pool(context, &source, state);
}

static gx_status run_tiles(const gx_context *context, const gxi_pool_problem *problem,
                           const gxi_pool_schedule *schedule, const gxi_pool_args *args) {
    gxi_kernel_pool job = {.tiles = tiles_of(context, problem)};
    return gxi_cuda_launch_pool(context, problem, schedule, args, job.tiles.grid.count * WARP,
                                &job);
}

static int64_t bytes_between_passes(const gx_context *context) {
    return context->info.cache_bytes / 2;
}

void gxi_cuda_list_pool_rows(gx_context *context) {
    static const gxi_pool_algorithm plain = {.info.name = "cuda.pool.plain",
                                             .schedule = schedule_plain,
                                             .prepare = prepare_plain,
                                             .run = run_plain};
    static const gxi_pool_algorithm passes = {.info.name = "cuda.pool.passes",
                                              .bytes_between_passes = bytes_between_passes};
    static const gxi_pool_algorithm tiles = {.info.name = "cuda.pool.tiles",
                                             .pass = GX_POOL_BACKWARD,
                                             .schedule = schedule_tiles,
                                             .prepare = prepare_tiles,
                                             .run = run_tiles};
    const gxi_pool_algorithm **next = context->pool_algorithms;
    for (int i = 0; i < GXI_CUDA_POOL_BOX_ROWS; i++)
        *next++ = &gxi_cuda_pool_boxes[i];
    *next++ = &plain;
    *next++ = &passes;
    *next = &tiles;
}
