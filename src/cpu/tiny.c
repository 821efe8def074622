#include "cpu/tiny.h"

#include "cpu/cost.h"
#include "cpu/device.h"
#include "cpu/threads.h"

static const double run_cycles = 20;
static const double epilogue_tile_cycles = 150;
static const double float_epilogue_cycles = 60;
static const double pack_cycles = 30;
static const double pointer_cycles = 40;

/* Of a tall matrix: so many rows of A and D stay in the L1 while each column takes its turn. */
enum { BAND_ROWS = 128 };

typedef struct tiny_plan {
    const gxi_cpu_tiny_kernel *kernel;
    int workers;
    int64_t bands; /* of each matrix */
} tiny_plan;

typedef struct job {
    const tiny_plan *plan;
    const gxi_gemm_problem *problem;
    void *const *data;
} job;

/* Kernels step through a batch by strides, so with pointers or bands each piece is a problem of its
 * own. */
static void multiply_each(const job *work, int64_t first, int64_t end) {
    const gxi_gemm_problem *problem = work->problem;
    const int64_t bands = work->plan->bands;
    gxi_gemm_problem single = *problem;
    single.batch = 1;
    single.batch_rank = 0;
    for (gxi_operand operand = GXI_A; operand <= GXI_D; operand++)
        single.operand[operand].pointers = false;
    for (int64_t index = first; index < end; index++) {
        const int64_t matrix = index / bands, row = index % bands * BAND_ROWS;
        single.m = bands == 1 ? problem->m : gxi_min(BAND_ROWS, problem->m - row);
        void *data[GXI_OPERAND_COUNT];
        for (gxi_operand operand = 0; operand < gxi_gemm_operand_end(problem); operand++) {
            if (!gxi_gemm_has(problem, operand))
                continue;
            const int64_t unit = gxi_cpu_stride_unit(problem, operand);
            data[operand] =
                (char *)gxi_gemm_matrix_at(problem, operand, work->data[operand], unit, matrix) +
                (operand == GXI_B ? 0 : row * problem->operand[operand].row_stride * unit);
        }
        work->plan->kernel->multiply(&single, data, 0, 1);
    }
}

static bool is_strided(const tiny_plan *plan, const gxi_gemm_problem *problem) {
    return plan->bands == 1 && !gxi_gemm_has_pointers(problem);
}

static void multiply_share(const void *closure, int64_t index, int worker) {
    (void)worker;
    const job *work = closure;
    const gxi_gemm_problem *problem = work->problem;
    const int64_t pieces = problem->batch * work->plan->bands;
    const int64_t share = gxi_ceil_div(pieces, work->plan->workers);
    const int64_t end = gxi_min((index + 1) * share, pieces);
    if (!is_strided(work->plan, problem)) {
        multiply_each(work, index * share, end);
        return;
    }
    const int64_t axis = problem->batch_shape[problem->batch_rank - 1];
    for (int64_t first = index * share; first < end;) {
        const int64_t count = gxi_min(axis - first % axis, end - first);
        work->plan->kernel->multiply(problem, work->data, first, count);
        first += count;
    }
}

static gx_status run(const gx_context *context, const gxi_gemm_problem *problem,
                     const gxi_gemm_schedule *schedule, const gxi_gemm_args *args) {
    const tiny_plan *plan = (const tiny_plan *)schedule->state;
    femode_t callers;
    gxi_cpu_enter_product(problem, &callers);
    if (problem->batch == 1 && is_strided(plan, problem)) {
        plan->kernel->multiply(problem, args->data, 0, 1);
    } else {
        const job work = {plan, problem, args->data};
        gxi_cpu_parallel_for(context, plan->workers, plan->workers, multiply_share, &work);
    }
    gxi_cpu_leave_product(problem, &callers);
    return GX_OK;
}

/* Completes the schedule, from the cycles of `each` matrix, or band of one. Floats are ranked by
 * their time on one thread, so that the number of threads cannot change the order of a sum. */
static void share_batch(const gx_context *context, const gxi_gemm_problem *problem, int64_t bands,
                        double each, gxi_gemm_schedule *schedule) {
    const int64_t pieces = problem->batch * bands;
    each += bands > 1 || gxi_gemm_has_pointers(problem) ? pointer_cycles : 0;
    const int workers = (int)gxi_min(gxi_cpu_workers_for(context, each * (double)pieces), pieces);
    const int counted = problem->sum == GX_I32 ? workers : 1;
    const double cycles = run_cycles + each * (double)gxi_ceil_div(pieces, counted) +
                          (counted > 1 ? gxi_cpu_fork_cycles(context) : 0);
    *(tiny_plan *)schedule->state = (tiny_plan){schedule->algorithm->kernel, workers, bands};
    schedule->seconds = cycles * GXI_CPU_SECONDS_PER_CYCLE;
    schedule->workspace_bytes = 0;
    schedule->threads = workers;
    schedule->run = run;
}

static bool has_unit_stride(const gxi_matrix *matrix) {
    return matrix->row_stride == 1 || matrix->col_stride == 1;
}

const char *gxi_cpu_schedule_tiny_squares(const gx_context *context,
                                          const gxi_gemm_problem *problem,
                                          gxi_gemm_schedule *schedule) {
    const gxi_cpu_tiny_kernel *kernel = schedule->algorithm->kernel;
    if (!gxi_cpu_takes(&kernel->types, problem))
        return kernel->types.refusal;
    if (gxi_gemm_has_block_scales(problem))
        return "it takes no scales for blocks";
    const gxi_cpu_kernel *packer =
        gxi_cpu_device_of(context)->packer[problem->operand[GXI_B].dtype];
    if (problem->packed_b && (packer != kernel->packer->kernel || problem->k > packer->block_k))
        return "B is packed for another kernel, or in several blocks of k";
    if (problem->k == 0 || problem->k > GXI_EXACT_I32_TERMS)
        return "k is 0 or over 32768";
    if (!has_unit_stride(&problem->operand[GXI_A]) ||
        !(problem->packed_b || has_unit_stride(&problem->operand[GXI_B])))
        return "A or B has no contiguous dimension";

    const double tiles = (double)gxi_ceil_div(problem->m, kernel->side) *
                         (double)gxi_ceil_div(problem->n, kernel->side);
    /* A tile with few rows multiplies less, but loads as much. */
    const double filled = (double)gxi_min(problem->m, kernel->side) / (double)kernel->side;
    const double steps = (double)gxi_ceil_div(problem->k, kernel->side) * (0.35 + 0.65 * filled);
    const double each =
        tiles * (kernel->tile_cycles + steps * kernel->step_cycles +
                 (gxi_cpu_tiny_is_plain(problem) ? 0 : epilogue_tile_cycles) +
                 gxi_cpu_chain_cycles(problem, gxi_min(problem->m, kernel->side), 1));
    share_batch(context, problem, 1, each, schedule);
    return NULL;
}

/* Each tile goes through all of k, so A and B are read several times. */
static bool fits_l2(const gx_context *context, const gxi_gemm_problem *problem, int64_t size) {
    return problem->k <=
           gxi_cpu_device_of(context)->machine.l2_bytes / 2 / size / (problem->m + problem->n);
}

const char *gxi_cpu_schedule_tiny_columns(const gx_context *context,
                                          const gxi_gemm_problem *problem,
                                          gxi_gemm_schedule *schedule) {
    const gxi_cpu_tiny_kernel *kernel = schedule->algorithm->kernel;
    const gxi_cpu_kernel *packer = kernel->packer->kernel;
    const gxi_matrix *a = &problem->operand[GXI_A];
    const gxi_matrix *b = &problem->operand[GXI_B];
    if (!gxi_cpu_takes(&kernel->types, problem))
        return kernel->types.refusal;
    if (gxi_gemm_has_block_scales(problem))
        return "it takes no scales for blocks";
    if (problem->packed_b && gxi_cpu_device_of(context)->packer[b->dtype] != packer)
        return "B is packed for another kernel";
    if (problem->batch_invariant && packer != gxi_cpu_order_setter(context, problem))
        return GXI_CPU_OUT_OF_ORDER;
    if (gxi_gemm_has_a_zero(problem) || gxi_gemm_has_b_zero(problem))
        return "it takes no zero points";
    const bool a_in_place = gxi_cpu_tiny_reads_in_place(
        problem, GXI_A, kernel->types.native & GXI_ONLY(a->dtype), packer->k_unit);
    const bool b_in_place =
        !problem->packed_b &&
        gxi_cpu_tiny_reads_in_place(problem, GXI_B, kernel->types.native & GXI_ONLY(b->dtype),
                                    packer->k_unit);
    const bool is_tall = problem->m > GXI_CPU_TINY_SIDE;
    if (problem->k == 0 || problem->n > GXI_CPU_TINY_SIDE)
        return "k is 0, or n is over 32";
    if (is_tall && !(a_in_place && gxi_cpu_has_no_epilogue(problem)))
        return "m is over 32, and A must be packed or D has an epilogue";
    if (problem->k > GXI_CPU_TINY_K_BYTES / packer->packed_size &&
        (is_tall || !a_in_place || !b_in_place || problem->batch_invariant ||
         !fits_l2(context, problem, packer->packed_size)))
        return "k takes over 256 bytes, and A and B are not both small and read in place";

    const int64_t bands = gxi_ceil_div(problem->m, BAND_ROWS);
    const double columns = (double)gxi_ceil_div(problem->n, packer->n_unit);
    const double steps = (double)gxi_ceil_div(problem->k, packer->k_unit);
    const double tiles = columns * (double)gxi_ceil_div(problem->m, kernel->side) / (double)bands;
    double each = tiles * (kernel->tile_cycles + steps * kernel->step_cycles);
    if (!a_in_place)
        each += pack_cycles + 2 * (double)problem->m;
    if (!problem->packed_b && !b_in_place)
        each += columns * (pack_cycles + 2 * steps);
    if (!gxi_cpu_has_no_epilogue(problem))
        each += columns * (float_epilogue_cycles + gxi_cpu_chain_cycles(problem, problem->m, 1));
    share_batch(context, problem, bands, each, schedule);
    return NULL;
}
