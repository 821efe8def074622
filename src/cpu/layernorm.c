/* Normalises a few rows where they lie, and sends them through the rest of the chain. */
#include "cpu/layernorm.h"

#include "core/layernorm.h"
#include "cpu/device.h"
#include "cpu/threads.h"

#include <math.h>

enum { TASK_ROWS = 6, ELEMENT_CYCLES = 3 };

typedef struct job {
    const gxi_gemm_problem *problem;
    const gxi_gemm_args *args;
    const gxi_cpu_epilogue *epilogue;
} job;

GXI_INLINE double value_at(const void *row, int64_t j, gx_dtype dtype) {
    return dtype == GX_F32 ? ((const float *)row)[j] : ((const double *)row)[j];
}

/* The second pass mends the mean, whose own error a large one would bring into the variance. */
GXI_INLINE void normalise_row(void *row, int64_t n, gxi_constant epsilon, gx_dtype dtype) {
    double mean = 0, drift = 0, squares = 0;
#pragma omp simd simdlen(8) reduction(+ : mean)
    for (int64_t j = 0; j < n; j++)
        mean += value_at(row, j, dtype);
    mean /= (double)n;
#pragma omp simd simdlen(8) reduction(+ : drift, squares)
    for (int64_t j = 0; j < n; j++) {
        const double distance = value_at(row, j, dtype) - mean;
        drift += distance;
        squares += distance * distance;
    }
    drift /= (double)n;
    const double variance = fmax(squares / (double)n - drift * drift, 0);
    const double factor = 1 / sqrt(variance + (dtype == GX_F32 ? epsilon.f32 : epsilon.f64));
#pragma omp simd
    for (int64_t j = 0; j < n; j++) {
        const double normal = (value_at(row, j, dtype) - mean - drift) * factor;
        if (dtype == GX_F32)
            ((float *)row)[j] = (float)normal;
        else
            ((double *)row)[j] = normal;
    }
}

static void normalise_task(const void *closure, int64_t index, int worker) {
    (void)worker;
    const job *work = closure;
    const gxi_gemm_problem *problem = work->problem;
    const int64_t tasks = gxi_ceil_div(problem->m, TASK_ROWS), matrix = index / tasks;
    const int64_t row = index % tasks * TASK_ROWS, rows = gxi_min(TASK_ROWS, problem->m - row);
    const gxi_cpu_view all =
        gxi_cpu_dense_view(work->args->workspace, gxi_layernorm_pitch(problem), problem->sum);
    const gxi_cpu_view values = gxi_cpu_view_from(&all, matrix * problem->m + row, 0);
    const gxi_constant epsilon = problem->chain.links[0].constant;
    for (int64_t i = 0; i < rows; i++) {
        if (problem->sum == GX_F32)
            normalise_row(gxi_cpu_at(&values, i, 0), problem->n, epsilon, GX_F32);
        else
            normalise_row(gxi_cpu_at(&values, i, 0), problem->n, epsilon, GX_F64);
    }
    gxi_cpu_product product;
    gxi_cpu_product_init(&product, problem, work->args->data, matrix);
    const gxi_cpu_view d = gxi_cpu_view_from(&product.operand[GXI_D], row, 0);
    work->epilogue->run_chain(&d, &values, &product, row, rows, 0, problem->n);
}

gx_status gxi_cpu_normalise(gx_context *context, const gxi_gemm_problem *problem,
                            const gxi_gemm_args *args) {
    if (!args)
        return GX_OK;
    const job work = {problem, args, gxi_cpu_device_of(context)->packer[GX_F32]->epilogue};
    const double elements = (double)problem->batch * (double)problem->m * (double)problem->n;
    const femode_t callers = gxi_cpu_take_default_modes();
    gxi_cpu_parallel_for(context, gxi_cpu_workers_for(context, ELEMENT_CYCLES * elements),
                         problem->batch * gxi_ceil_div(problem->m, TASK_ROWS), normalise_task,
                         &work);
    (void)fesetmode(&callers);
    return GX_OK;
}
