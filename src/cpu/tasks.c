/* Hands a plan's tasks to threads, and joins the pieces of an integer k that was split: among
 * threads, or into runs whose sums fit in 32 bits. */
#include "cpu/plan.h"
#include "cpu/threads.h"

#include <string.h>

static const gxi_scalar one = {.integer = 1, .real = 1};

typedef struct job {
    const gxi_cpu_plan *plan;
    const gxi_gemm_problem *problem;
    void *const *data;
    uint8_t *workspace;
} job;

/* The totals that one piece of a split k adds to one matrix of D. */
static gxi_cpu_view shared_totals(const job *work, int64_t matrix, int64_t piece) {
    const gxi_cpu_plan *plan = work->plan;
    const gxi_gemm_problem *problem = work->problem;
    int64_t *totals = (int64_t *)(work->workspace + plan->workers * plan->worker_bytes);
    totals += (matrix * plan->k_tasks + piece) * problem->m * problem->n;
    return gxi_cpu_dense_view(totals, problem->n, GX_I64);
}

/* Sets `totals` to the product's sums, leaving out its epilogue. */
static void sum_runs(const job *work, const gxi_cpu_product *product, const gxi_cpu_view *totals,
                     uint8_t *scratch) {
    for (int64_t depth = 0; depth < product->k; depth += work->plan->run_k) {
        gxi_cpu_product run = *product;
        gxi_cpu_product_narrow(&run, 0, run.m, 0, run.n, depth, work->plan->run_k);
        run.alpha = run.beta = &one;
        run.chain = NULL;
        run.operand[GXI_C] = run.operand[GXI_D] = *totals;
        if (depth == 0)
            run.operand[GXI_C].dtype = GX_NO_DTYPE;
        gxi_cpu_multiply(work->plan, work->problem, &run, scratch);
    }
}

/* The same, as f32, for a product with scales for blocks. */
static void sum_blocks(const job *work, const gxi_cpu_product *product, const gxi_cpu_view *totals,
                       uint8_t *scratch) {
    memset(totals->data, 0, (size_t)(product->m * totals->row_stride));
    for (int64_t depth = 0; depth < product->k; depth += GXI_SCALE_BLOCK) {
        gxi_cpu_product block = *product;
        gxi_cpu_product_narrow(&block, 0, block.m, 0, block.n, depth, GXI_SCALE_BLOCK);
        block.block_bits = work->problem->block_bits;
        block.operand[GXI_D] = *totals;
        gxi_cpu_multiply(work->plan, work->problem, &block, scratch);
    }
}

static void finish_totals(const job *work, const gxi_cpu_product *product,
                          const gxi_cpu_view *totals) {
    gxi_cpu_finish(work->plan->kernel->epilogue, &product->operand[GXI_D], totals, product, 0,
                   product->m, 0, product->n);
}

/* Takes the fastest-moving coordinate off a task's index. Most counts are 1, and division is slow.
 */
static int64_t take(int64_t *index, int64_t count) {
    if (count == 1)
        return 0;
    const int64_t coordinate = *index % count;
    *index /= count;
    return coordinate;
}

static void multiply_task(const void *closure, int64_t index, int worker) {
    const job *work = closure;
    const gxi_cpu_plan *plan = work->plan;
    uint8_t *scratch = work->workspace + worker * plan->worker_bytes;
    const int64_t piece = take(&index, plan->k_tasks);
    const int64_t col = take(&index, plan->n_tasks) * plan->task_n;
    const int64_t row = take(&index, plan->m_tasks) * plan->task_m;
    const int64_t end = gxi_min((index + 1) * plan->task_batch, work->problem->batch);

    for (int64_t matrix = index * plan->task_batch; matrix < end; matrix++) {
        gxi_cpu_product product;
        gxi_cpu_product_init(&product, work->problem, work->data, matrix);
        if (plan->m_tasks * plan->n_tasks * plan->k_tasks > 1)
            gxi_cpu_product_narrow(&product, row, plan->task_m, col, plan->task_n,
                                   piece * plan->task_k, plan->task_k);
        if (!gxi_cpu_uses_totals(plan)) {
            gxi_cpu_multiply(plan, work->problem, &product, scratch);
        } else if (plan->k_tasks > 1) {
            const gxi_cpu_view whole = shared_totals(work, matrix, piece);
            const gxi_cpu_view totals = gxi_cpu_view_from(&whole, row, col);
            sum_runs(work, &product, &totals, scratch);
        } else {
            const gxi_cpu_view totals =
                gxi_cpu_dense_view(scratch + plan->offset[GXI_CPU_TOTALS], product.n,
                                   plan->scales_blocks ? GX_F32 : GX_I64);
            (plan->scales_blocks ? sum_blocks : sum_runs)(work, &product, &totals, scratch);
            finish_totals(work, &product, &totals);
        }
    }
}

/* Adds up the pieces of k for one worker's share of the rows of every matrix. */
static void join_task(const void *closure, int64_t index, int worker) {
    (void)worker;
    const job *work = closure;
    const int64_t rows = gxi_ceil_div(work->problem->m, work->plan->workers);
    const int64_t row = index * rows;
    for (int64_t matrix = 0; row < work->problem->m && matrix < work->problem->batch; matrix++) {
        gxi_cpu_product product;
        gxi_cpu_product_init(&product, work->problem, work->data, matrix);
        gxi_cpu_product_narrow(&product, row, rows, 0, product.n, 0, product.k);
        const gxi_cpu_view first = shared_totals(work, matrix, 0);
        const gxi_cpu_view totals = gxi_cpu_view_from(&first, row, 0);
        for (int64_t piece = 1; piece < work->plan->k_tasks; piece++) {
            const gxi_cpu_view whole = shared_totals(work, matrix, piece);
            const gxi_cpu_view more = gxi_cpu_view_from(&whole, row, 0);
            work->plan->kernel->epilogue->finish(&totals, &one, &more, &one, &totals, product.m,
                                                 product.n);
        }
        finish_totals(work, &product, &totals);
    }
}

static void run_job(const gx_context *context, const job *work) {
    const gxi_cpu_plan *plan = work->plan;
    const gxi_gemm_problem *problem = work->problem;
    gxi_cpu_parallel_for(context, plan->workers,
                         plan->batch_tasks * plan->m_tasks * plan->n_tasks * plan->k_tasks,
                         multiply_task, work);
    if (plan->k_tasks > 1) {
        const int64_t totals = problem->batch * problem->m * problem->n * plan->k_tasks;
        const int workers = gxi_cpu_workers_for(context, (double)totals);
        gxi_cpu_parallel_for(context, workers, plan->workers, join_task, work);
    }
}

gx_status gxi_cpu_run_tasks(const gx_context *context, const gxi_gemm_problem *problem,
                            const gxi_gemm_schedule *schedule, const gxi_gemm_args *args) {
    job work = {(const gxi_cpu_plan *)schedule->state, problem, args->data, args->workspace};
    gxi_gemm_problem transposed;
    void *transposed_data[GXI_OPERAND_COUNT];
    if (work.plan->transposed) {
        transposed = *problem;
        gxi_gemm_transpose(&transposed);
        for (gxi_operand operand = 0; operand < gxi_gemm_operand_end(problem); operand++)
            transposed_data[operand] = args->data[gxi_operand_transposed(operand)];
        work.problem = &transposed;
        work.data = transposed_data;
    }
    femode_t callers;
    gxi_cpu_enter_product(problem, &callers);
    run_job(context, &work);
    gxi_cpu_leave_product(problem, &callers);
    return GX_OK;
}
