#include "cpu/packed.h"

#include "cpu/device.h"
#include "cpu/threads.h"

enum { PANELS_PER_TASK = 8 };

typedef struct packing {
    const gxi_cpu_kernel *kernel;
    const gxi_gemm_problem *problem;
    gxi_cpu_view b;
    uint8_t *packed;
    int64_t matrix_bytes, task_cols, k_tasks, n_tasks;
} packing;

gxi_packed_format gxi_cpu_packed_format(const gx_context *context, gx_dtype dtype, int64_t k,
                                        int64_t n) {
    (void)dtype;
    const gxi_cpu_kernel *kernel = gxi_cpu_device_of(context)->packer;
    const int64_t last_depth = gxi_max(k - 1, 0) / kernel->block_k * kernel->block_k;
    return (gxi_packed_format){.matrix_bytes = gxi_cpu_packed_offset(kernel, k, n, last_depth, n)};
}

static void pack_task(const void *closure, int64_t index, int worker) {
    (void)worker;
    const packing *job = closure;
    const gxi_cpu_kernel *kernel = job->kernel;
    const gxi_gemm_problem *problem = job->problem;
    const int64_t col = index % job->n_tasks * job->task_cols;
    const int64_t depth = index / job->n_tasks % job->k_tasks * kernel->block_k;
    const int64_t matrix = index / job->n_tasks / job->k_tasks;

    gxi_cpu_view b = gxi_cpu_view_from(&job->b, depth, col);
    b.data += gxi_gemm_batch_offset(problem, GXI_B, matrix);
    kernel->pack_b(job->packed + matrix * job->matrix_bytes +
                       gxi_cpu_packed_offset(kernel, problem->k, problem->n, depth, col),
                   &b, gxi_min(kernel->block_k, problem->k - depth),
                   gxi_min(job->task_cols, problem->n - col));
}

gx_status gxi_cpu_pack_b(gx_context *context, const gxi_gemm_problem *problem, const void *b,
                         void *packed, gx_stream stream) {
    (void)stream;
    const gxi_cpu_kernel *kernel = gxi_cpu_device_of(context)->packer;
    const gxi_matrix *matrix = &problem->operand[GXI_B];
    const int64_t task_cols = PANELS_PER_TASK * kernel->panel_cols;
    const packing job = {
        .kernel = kernel,
        .problem = problem,
        .b = {(uint8_t *)b, matrix->row_stride, matrix->col_stride, matrix->dtype},
        .packed = packed,
        .matrix_bytes =
            gxi_cpu_packed_format(context, matrix->dtype, problem->k, problem->n).matrix_bytes,
        .task_cols = task_cols,
        .k_tasks = gxi_ceil_div(problem->k, kernel->block_k),
        .n_tasks = gxi_ceil_div(problem->n, task_cols),
    };
    const double cycles = kernel->costs.b[0] * (double)problem->batch * (double)job.matrix_bytes;
    gxi_cpu_parallel_for(context, gxi_cpu_workers_for(context, cycles),
                         problem->batch * job.k_tasks * job.n_tasks, pack_task, &job);
    return GX_OK;
}
