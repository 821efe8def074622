#include "cpu/tiny.h"

#include "cpu/device.h"
#include "cpu/threads.h"

static const double run_cycles = 20;
static const double epilogue_tile_cycles = 150;

typedef struct tiny_plan {
    const gxi_cpu_tiny_kernel *kernel;
    int workers;
} tiny_plan;

typedef struct job {
    const tiny_plan *plan;
    const gxi_gemm_problem *problem;
    void *const *data;
} job;

static void multiply_share(const void *closure, int64_t index, int worker) {
    (void)worker;
    const job *work = closure;
    const gxi_gemm_problem *problem = work->problem;
    const int64_t share = gxi_ceil_div(problem->batch, work->plan->workers);
    const int64_t end = gxi_min((index + 1) * share, problem->batch);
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
    if (problem->batch == 1) {
        plan->kernel->multiply(problem, args->data, 0, 1);
    } else {
        const job work = {plan, problem, args->data};
        gxi_cpu_parallel_for(context, plan->workers, plan->workers, multiply_share, &work);
    }
    return GX_OK;
}

static bool has_unit_stride(const gxi_matrix *matrix) {
    return matrix->row_stride == 1 || matrix->col_stride == 1;
}

const char *gxi_cpu_schedule_tiny(const gx_context *context, const gxi_gemm_problem *problem,
                                  gxi_gemm_schedule *schedule) {
    const gxi_cpu_tiny_kernel *kernel = schedule->algorithm->kernel;
    if (!gxi_cpu_takes(&kernel->types, problem))
        return kernel->types.refusal;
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
    const double steps = (double)gxi_ceil_div(problem->k, kernel->side);
    const double each = tiles * (kernel->tile_cycles + steps * kernel->step_cycles +
                                 (gxi_cpu_tiny_is_plain(problem) ? 0 : epilogue_tile_cycles));
    const int workers =
        (int)gxi_min(gxi_cpu_workers_for(context, each * (double)problem->batch), problem->batch);
    const double cycles = run_cycles + each * (double)gxi_ceil_div(problem->batch, workers) +
                          (workers > 1 ? gxi_cpu_fork_cycles(context) : 0);

    *(tiny_plan *)schedule->state = (tiny_plan){kernel, workers};
    schedule->seconds = cycles * GXI_CPU_SECONDS_PER_CYCLE;
    schedule->workspace_bytes = 0;
    schedule->run = run;
    return NULL;
}
