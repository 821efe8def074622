/* Plans the blocked driver: tries each orientation and each way to share the work among threads,
 * and keeps the one that the cost model likes best. */
#include "cpu/plan.h"

#include "cpu/cost.h"
#include "cpu/device.h"
#include "cpu/threads.h"

#include <math.h>
#include <string.h>

_Static_assert(sizeof(gxi_cpu_plan) <= sizeof((gxi_gemm_schedule){0}.state), "the plan must fit");

enum {
    /* The side of the largest task that keeps packed A or sums. At this size packing takes about
     * 1% of the time. */
    MAX_TASK_SIDE = 2048,
    MIN_TASK_SIDE = 128,
    /* Totals that every block of k passes over must stay in the L2. */
    SCALED_TASK_SIDE = 384,

    /* Few enough tasks to hand out cheaply, and enough to make up for a slow thread. */
    BATCH_TASKS_PER_WORKER = 4,
    /* So many that their rows of A still share the L2 with two panels. */
    LOOKING_STRIPS = 16,
    /* Unpacked at a time for a kernel that reads B in place. */
    UNPACKED_PANELS = 2,
    /* A band of sums must stay in the L2 too. */
    TURNED_BLOCK_N = 256,
    STREAMED_CHAIN_PANELS = 8,
    /* The least k whose multiplying outlasts prefetching C and D. */
    PREFETCHING_K = 32,
};

/* The most multiplying for each byte of D that leaves streaming worth while. */
#define STREAMED_CYCLES_PER_BYTE 0.375

typedef struct search {
    const gx_context *context;
    const gxi_cpu_kernel *kernel, *unpacker;
    const gxi_gemm_problem *problem;
    bool transposed;
    double workspace_limit;
    gxi_gemm_schedule *best;
} search;

/* Into how many parts the threads cut each dimension. */
typedef struct split {
    int workers;
    int64_t m, n, k;
} split;

/* The length of equal parts, in whole units: at least `parts` of them, and none over `most`. */
static int64_t part_length(int64_t total, int64_t parts, int64_t most, int64_t unit) {
    if (total == 0 || (parts == 1 && total <= most))
        return gxi_max(total, 1);
    const int64_t units = gxi_ceil_div(total, unit);
    const int64_t count = gxi_round_up(gxi_ceil_div(units, gxi_max(most / unit, 1)), parts);
    return gxi_min(gxi_ceil_div(units, count) * unit, total);
}

const gxi_cpu_kernel *gxi_cpu_order_setter(const gx_context *context,
                                           const gxi_gemm_problem *problem) {
    const gxi_gemm_algorithm *const *row = context->algorithms;
    while ((*row)->schedule != gxi_cpu_schedule_blocked ||
           !gxi_cpu_takes(&((const gxi_cpu_kernel *)(*row)->kernel)->types, problem))
        row++;
    return (*row)->kernel;
}

static bool keeps_order(const gxi_cpu_kernel *kernel, const gxi_cpu_kernel *setter) {
    return !kernel->sums_in_parts && kernel->pack_a == setter->pack_a;
}

static void cut_k(const search *s, int64_t parts, gxi_cpu_plan *plan) {
    const gxi_gemm_problem *problem = s->problem;
    const gxi_cpu_kernel *kernel = s->kernel;
    const int64_t bytes_per_k = kernel->packed_size * gxi_min(problem->m, kernel->strip_rows);
    int64_t most =
        (problem->batch_invariant ? gxi_cpu_order_setter(s->context, problem) : kernel)->block_k;
    while (kernel->strip_bytes > 0 && most > kernel->least_block_k &&
           bytes_per_k * gxi_min(problem->k, most) > kernel->strip_bytes)
        most /= 2;
    const int64_t unit = problem->packed_b || problem->batch_invariant ? most : GXI_CACHE_LINE;
    plan->task_k = part_length(problem->k, parts, INT64_MAX / 2, unit);
    plan->k_tasks = gxi_max(gxi_ceil_div(problem->k, plan->task_k), 1);
    plan->run_k = gxi_gemm_needs_true_sums(problem) ? GXI_EXACT_I32_TERMS : plan->task_k;
    plan->scales_blocks = gxi_gemm_has_block_scales(problem);
    if (plan->scales_blocks)
        plan->run_k = GXI_SCALE_BLOCK;
    plan->block_k = part_length(gxi_min(plan->task_k, plan->run_k), 1, most, unit);
}

/* Few strips would wait for each block of a large packed B in turn, and then leave the memory idle.
 * So they take one panel at a time, and prefetch the next meanwhile. */
static bool looks_ahead(const search *s) {
    const gxi_gemm_problem *problem = s->problem;
    return problem->packed_b && !s->unpacker && problem->sum != GX_I32 &&
           problem->m > s->kernel->strip_rows / 2 &&
           problem->m <= LOOKING_STRIPS * s->kernel->strip_rows &&
           gxi_cpu_panel_bytes(s->kernel, problem->k, problem->n) >
               gxi_cpu_device_of(s->context)->machine.l2_bytes;
}

/* The most columns of B whose panels leave room in the L2 for A and D to pass through. */
static int64_t widest_block(const search *s, int64_t block_k) {
    if (looks_ahead(s) || (s->unpacker && !s->kernel->pack_b))
        return s->kernel->panel_cols * (s->unpacker ? UNPACKED_PANELS : 1);
    if (!s->kernel->pack_b)
        return INT64_MAX / 2;
    const int64_t panel = gxi_cpu_panel_bytes(s->kernel, block_k, s->kernel->panel_cols);
    const int64_t room = gxi_cpu_device_of(s->context)->machine.l2_bytes * 17 / 32;
    return gxi_max(room / panel, 1) * s->kernel->panel_cols;
}

static bool is_plain_float(const gxi_matrix *matrix) {
    return matrix->col_stride == 1 && GXI_ONLY(matrix->dtype) & (GXI_HALVES | GXI_ONLY(GX_F32));
}

/* Adds, multiplies and limits in f32, whose inputs and output need only a conversion. */
static bool has_simple_chain(const gxi_gemm_problem *problem) {
    const gxi_chain *chain = &problem->chain;
    bool is_simple = chain->count > 0 && chain->dtype == GX_F32 &&
                     gxi_cpu_size_of(problem->sum) == 4 &&
                     is_plain_float(&problem->operand[GXI_D]) && gxi_scalar_is(problem->alpha, 1) &&
                     !gxi_gemm_has(problem, GXI_C) && !gxi_gemm_has_b_zero(problem);
    for (const gxi_link *link = chain->links; is_simple && link < chain->links + chain->count;
         link++) {
        const gxi_matrix *input = &problem->operand[link->operand];
        is_simple = (link->op <= GXI_AT_MOST || link->op == GXI_ALPHA_AND_C) &&
                    (!link->operand || link->operand == GXI_A_SCALE || is_plain_float(input) ||
                     (input->dtype == GX_F32 && input->col_stride == 0));
    }
    return is_simple;
}

static void choose_paths(const search *s, int64_t cols, gxi_cpu_plan *plan) {
    const gxi_gemm_problem *problem = s->problem;
    const gxi_cpu_kernel *kernel = s->kernel;
    const gxi_cpu_machine *machine = &gxi_cpu_device_of(s->context)->machine;
    const gxi_matrix *a = &problem->operand[GXI_A];
    const gxi_matrix *d = &problem->operand[GXI_D];

    plan->looks_ahead = looks_ahead(s);
    plan->flip_a =
        kernel->signs ==
        (a->dtype == problem->operand[GXI_B].dtype ? GXI_CPU_OPPOSITE_SIGNS : GXI_CPU_SAME_SIGNS);
    const bool flips_cheaply = machine->spare_vector_pipes || cols <= kernel->n_unit;
    plan->pack_a = !kernel->a_in_place || !(kernel->types.native & GXI_ONLY(a->dtype)) ||
                   a->col_stride != 1 || (plan->flip_a && !flips_cheaply) ||
                   (kernel->rereads_a && cols > kernel->panel_cols) ||
                   (!kernel->pack_b && problem->m > kernel->strip_rows);

    /* Streaming saves reading each line of D before it is written. That pays when D would not stay
     * in the cache anyway, and k is too short to hide the reads. */
    const double size = (double)gxi_cpu_size_of(d->dtype);
    const double d_bytes = size * (double)problem->batch * (double)problem->m * (double)problem->n;
    plan->streamed =
        kernel->epilogue->stream && kernel->pack_b && !gxi_cpu_uses_totals(plan) &&
        d->col_stride == 1 && !gxi_gemm_has(problem, GXI_C) &&
        d_bytes > 0.75 * (double)machine->last_cache_bytes && size >= 4 &&
        (double)problem->k * kernel->costs.product <= STREAMED_CYCLES_PER_BYTE * size &&
        cols >= 256;
    plan->kernel_streams = plan->streamed && kernel->streams && gxi_cpu_has_no_epilogue(problem) &&
                           !gxi_gemm_has_b_zero(problem);
    plan->prefetch_outputs =
        (gxi_gemm_has_chain(problem) ? !plan->streamed && !gxi_cpu_uses_totals(plan)
                                     : problem->sum != GX_I32 && gxi_gemm_has(problem, GXI_C)) &&
        problem->k >= PREFETCHING_K && d_bytes > (double)machine->l2_bytes / 2;
    plan->prefetch_sums = d_bytes > 0.75 * (double)machine->l2_bytes;
    plan->direct =
        gxi_cpu_has_no_epilogue(problem) && !plan->streamed && !gxi_cpu_uses_totals(plan);
    plan->kernel_narrows = gxi_cpu_can_narrow(kernel, problem) && !gxi_cpu_uses_totals(plan);
    plan->kernel_chains = kernel->takes_tall_strips && !plan->streamed &&
                          !gxi_cpu_uses_totals(plan) && has_simple_chain(problem);
    if (kernel->pack_b && d->row_stride == 1 && d->col_stride != 1 &&
        problem->m >= GXI_CPU_TURNED_COLS && (problem->sum == GX_I32 || problem->sum == GX_F32) &&
        !gxi_cpu_uses_totals(plan))
        plan->turner = gxi_cpu_device_of(s->context)->packer[GX_F32];
}

static bool needs_sums(const gxi_cpu_plan *plan) {
    return !plan->direct && plan->task_k > plan->block_k && !plan->scales_blocks;
}

/* Where rows are short, several tiles share a call of the kernel and of the epilogue. */
static int64_t tallest_strip(const search *s, const gxi_cpu_plan *plan) {
    const gxi_cpu_kernel *kernel = s->kernel;
    if (!kernel->takes_tall_strips || plan->streamed || plan->looks_ahead)
        return kernel->strip_rows;
    const int64_t rows =
        gxi_min(kernel->stage_bytes / gxi_cpu_size_of(s->problem->sum) / plan->stage_n,
                GXI_CPU_MAX_STRIP_ROWS);
    return gxi_max(rows / kernel->strip_rows, 1) * kernel->strip_rows;
}

static void cut_output(const search *s, split parts, int64_t side, gxi_cpu_plan *plan) {
    const gxi_gemm_problem *problem = s->problem;
    const gxi_cpu_kernel *kernel = s->kernel;
    const int64_t widest =
        gxi_min(widest_block(s, plan->block_k), plan->turner ? TURNED_BLOCK_N : INT64_MAX);
    const int64_t most_n = plan->scales_blocks ? SCALED_TASK_SIDE
                           : needs_sums(plan)  ? side / 2
                                               : problem->n;
    plan->task_n = part_length(problem->n, parts.n, most_n, kernel->panel_cols);
    plan->block_n = part_length(plan->task_n, 1, widest, kernel->panel_cols);
    plan->keep_a = plan->pack_a && plan->task_n > plan->block_n;

    const int64_t most_m = plan->scales_blocks                ? SCALED_TASK_SIDE
                           : needs_sums(plan) || plan->keep_a ? side + kernel->strip_rows
                                                              : problem->m;
    const int64_t row_unit = plan->turner && problem->m >= parts.m * GXI_CPU_BAND_ROWS
                                 ? GXI_CPU_BAND_ROWS
                             : kernel->pack_b ? kernel->strip_rows
                                              : 1;
    plan->task_m = part_length(problem->m, parts.m, most_m, row_unit);
    plan->block_m =
        plan->pack_a || plan->turner ? gxi_min(plan->task_m, GXI_CPU_BAND_ROWS) : plan->task_m;

    const int64_t rows = gxi_min(plan->task_m, kernel->strip_rows);
    /* Short bursts of streaming stores drain while the kernel runs, but a chain gains more from few
     * calls. */
    const int64_t stage_n =
        !plan->streamed
            ? kernel->stage_bytes / gxi_cpu_size_of(problem->sum) / rows
            : kernel->panel_cols * (gxi_gemm_has_chain(problem) ? STREAMED_CHAIN_PANELS : 1);
    plan->stage_n = part_length(gxi_round_up(plan->block_n, kernel->n_unit), 1,
                                gxi_max(stage_n, kernel->panel_cols), kernel->panel_cols);
    plan->strip_m = tallest_strip(s, plan);

    plan->m_tasks = gxi_ceil_div(problem->m, plan->task_m);
    plan->n_tasks = gxi_ceil_div(problem->n, plan->task_n);
    const bool whole = plan->m_tasks * plan->n_tasks * plan->k_tasks == 1;
    const int64_t groups = parts.workers == 1 ? 1 : (int64_t)parts.workers * BATCH_TASKS_PER_WORKER;
    plan->task_batch = whole ? gxi_max(problem->batch / groups, 1) : 1;
    plan->batch_tasks = gxi_ceil_div(problem->batch, plan->task_batch);
}

/* Places each worker's buffers, and returns the bytes of the whole workspace. */
static double lay_out_workspace(const search *s, gxi_cpu_plan *plan) {
    const gxi_cpu_kernel *kernel = s->kernel;
    const gxi_gemm_problem *problem = s->problem;
    /* An odd number of cache lines, so that the rows of a strip fall in different sets. */
    plan->a_stride =
        (gxi_ceil_div(plan->block_k * kernel->packed_size, GXI_CACHE_LINE) | 1) * GXI_CACHE_LINE;
    const int64_t rows = gxi_min(plan->task_m, plan->strip_m);
    const int64_t outputs = plan->task_m * plan->task_n;
    const bool packs_b = kernel->pack_b && (!problem->packed_b || plan->unpacker);
    const int64_t size = gxi_cpu_size_of(problem->sum);
    const int64_t a_rows = plan->keep_a ? plan->task_m : plan->block_m;
    const int64_t bytes[GXI_CPU_BUFFER_COUNT] = {
        [GXI_CPU_PACKED_A] = plan->pack_a ? a_rows * plan->a_stride : 0,
        [GXI_CPU_PACKED_B] = packs_b ? gxi_cpu_panel_bytes(kernel, plan->block_k, plan->block_n)
                                     : kernel->scratch_bytes,
        [GXI_CPU_UNPACKED_B] =
            plan->unpacker ? plan->block_k * gxi_round_up(plan->block_n, kernel->panel_cols) : 0,
        [GXI_CPU_STAGE] = rows * (plan->stage_n * size + GXI_CACHE_LINE),
        [GXI_CPU_OUTBOX] = plan->turner ? GXI_CPU_TURNED_COLS * GXI_CPU_BAND_ROWS * size
                           : plan->streamed
                               ? rows * (plan->stage_n * gxi_max(size, 8) + GXI_CACHE_LINE)
                               : 0,
        [GXI_CPU_SUMS] = needs_sums(plan) ? outputs * size
                         : plan->turner   ? plan->block_m * plan->block_n * size
                                          : 0,
        [GXI_CPU_TOTALS] = gxi_cpu_uses_totals(plan) && plan->k_tasks == 1 ? outputs * 8 : 0,
    };
    plan->worker_bytes = 0;
    for (int buffer = 0; buffer < GXI_CPU_BUFFER_COUNT; buffer++) {
        plan->offset[buffer] = plan->worker_bytes;
        plan->worker_bytes += gxi_round_up(bytes[buffer], GXI_WORKSPACE_ALIGNMENT);
    }
    const double elements = (double)problem->batch * (double)problem->m * (double)problem->n;
    const double shared_totals = plan->k_tasks > 1 ? 8 * elements * (double)plan->k_tasks : 0;
    return (double)plan->workers * (double)plan->worker_bytes + shared_totals;
}

static void consider(const search *s, split parts) {
    gxi_cpu_plan plan = {.kernel = s->kernel, .unpacker = s->unpacker, .transposed = s->transposed};
    plan.workers = parts.workers;
    cut_k(s, parts.k, &plan);
    choose_paths(s, s->problem->n / parts.n, &plan);
    for (int64_t side = MAX_TASK_SIDE; side >= MIN_TASK_SIDE; side /= 2) {
        cut_output(s, parts, side, &plan);
        const double workspace = lay_out_workspace(s, &plan);
        if (workspace > s->workspace_limit)
            continue;
        const double seconds =
            gxi_cpu_plan_cycles(s->context, s->problem, &plan) * GXI_CPU_SECONDS_PER_CYCLE;
        if (seconds < s->best->seconds) {
            s->best->seconds = seconds;
            s->best->workspace_bytes = (size_t)workspace;
            s->best->threads = plan.workers;
            memcpy(s->best->state, &plan, sizeof plan);
        }
        return;
    }
}

/* Every way to cut each matrix into `parts` parts. Cutting k would reorder a float sum. */
static void consider_cuts(const search *s, int workers, int64_t parts) {
    const int64_t most_k =
        s->problem->sum == GX_I32 && !gxi_gemm_has_block_scales(s->problem) ? parts : 1;
    for (int64_t k = 1; k <= most_k; k++) {
        for (int64_t m = 1; parts % k == 0 && m <= parts / k; m++)
            if (parts / k % m == 0)
                consider(s, (split){workers, m, parts / k / m, k});
    }
}

/* Follows the search for one thread. */
static void consider_threads(const search *s) {
    const double alone = s->best->seconds / GXI_CPU_SECONDS_PER_CYCLE;
    for (int workers = gxi_cpu_workers_for(s->context, alone); workers > 1; workers /= 2) {
        /* Batches cost nothing to split, so the matrices take only the rest. */
        const int64_t parts = workers / gxi_gcd(workers, s->problem->batch);
        consider_cuts(s, workers, parts);
        if (parts > 1 && s->problem->batch > 1)
            consider_cuts(s, workers, gxi_max(workers / s->problem->batch, 1));
    }
}

static bool can_read_b(const gxi_cpu_kernel *kernel, const gxi_gemm_problem *problem) {
    const gxi_matrix *b = &problem->operand[GXI_B];
    return kernel->pack_b || problem->packed_b ||
           (kernel->costs.b[true] > 0 ? b->row_stride : b->col_stride) == 1;
}

/* Whether the kernel can read rows of B, in blocks that are whole panels of the packer's and lie
 * within one of its blocks of k. */
static bool can_unpack(const gxi_cpu_kernel *kernel, const gxi_cpu_kernel *packer) {
    return kernel->types.sum != packer->types.sum &&
           (kernel->pack_b || kernel->costs.b[false] > 0) &&
           kernel->panel_cols % packer->panel_cols == 0 && packer->block_k % kernel->block_k == 0;
}

/* The kernel and the orientation decide the order of a float sum, which must not depend on the
 * number of threads. So both are chosen by their time on one. */
static void search_ways(const search *ways, int count, gxi_gemm_schedule *best) {
    for (int way = 0; way < count; way++)
        consider(&ways[way], (split){1, 1, 1, 1});
    const double alone = best->seconds;
    const bool is_exact = ways->problem->sum == GX_I32;
    const bool transposed = ((const gxi_cpu_plan *)best->state)->transposed;
    for (int way = 0; way < count; way++)
        if (is_exact || ways[way].transposed == transposed)
            consider_threads(&ways[way]);
    if (!is_exact)
        best->seconds = alone;
}

const char *gxi_cpu_schedule_blocked(const gx_context *context, const gxi_gemm_problem *problem,
                                     gxi_gemm_schedule *schedule) {
    const gxi_cpu_kernel *kernel = schedule->algorithm->kernel;
    if (!gxi_cpu_takes(&kernel->types, problem))
        return kernel->types.refusal;
    if (problem->batch_invariant && !keeps_order(kernel, gxi_cpu_order_setter(context, problem)))
        return GXI_CPU_OUT_OF_ORDER;
    const gxi_cpu_kernel *packer =
        gxi_cpu_device_of(context)->packer[problem->operand[GXI_B].dtype];
    /* The packed panels' sums of columns are for longer blocks of k than those with scales. */
    const bool in_blocks = gxi_gemm_has_block_scales(problem);
    const bool reads_panels = packer && kernel->pack_b == packer->pack_b;
    const gxi_cpu_kernel *unpacker =
        problem->packed_b && (!reads_panels || in_blocks) ? packer : NULL;
    if (unpacker && !reads_panels && !can_unpack(kernel, unpacker))
        return "B is packed for another kernel";
    if (problem->k == 0 && !kernel->pack_b)
        return "k is 0";

    if (schedule->to_beat > 0 &&
        schedule->to_beat < GXI_CPU_SECONDS_PER_CYCLE *
                                gxi_cpu_least_cycles(kernel, problem, context->info.processors))
        return "another row is faster";

    const double limit = (double)gxi_gemm_workspace_limit(problem);
    search ways[2];
    int count = 0;
    if (can_read_b(kernel, problem))
        ways[count++] = (search){context, kernel, unpacker, problem, false, limit, schedule};
    gxi_gemm_problem transposed = *problem;
    if (!problem->packed_b) {
        gxi_gemm_transpose(&transposed);
        if (can_read_b(kernel, &transposed))
            ways[count++] = (search){context, kernel, NULL, &transposed, true, limit, schedule};
    }
    schedule->run = gxi_cpu_run_tasks;
    schedule->seconds = INFINITY;
    if (count > 0)
        search_ways(ways, count, schedule);
    if (schedule->seconds < INFINITY)
        return NULL;
    return kernel->costs.b[true] > 0 ? "k is contiguous in neither A nor B"
                                     : "m is not contiguous in A, nor n in B";
}
