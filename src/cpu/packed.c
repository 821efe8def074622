#include "cpu/packed.h"

#include "cpu/device.h"
#include "cpu/threads.h"

#include <string.h>

enum { PANELS_PER_TASK = 8, COPIED_SIDE = 256 };

typedef struct packing {
    const gxi_cpu_kernel *kernel; /* NULL for a plain copy */
    const gxi_gemm_problem *problem;
    gxi_cpu_view b;
    uint8_t *packed;
    gxi_packed_format format;
    int64_t task_k, task_cols, k_tasks, n_tasks;
} packing;

gxi_packed_format gxi_cpu_packed_format(const gx_context *context, gx_dtype dtype, int64_t k,
                                        int64_t n) {
    const gxi_cpu_kernel *kernel = gxi_cpu_device_of(context)->packer[dtype];
    if (!kernel) {
        const int64_t size = gxi_cpu_size_of(dtype);
        const int64_t stride = gxi_round_up(gxi_max(k, 1), GXI_CACHE_LINE / size);
        return (gxi_packed_format){.matrix_bytes = stride * size * n, .col_stride = stride};
    }
    const int64_t last_depth = gxi_max(k - 1, 0) / kernel->block_k * kernel->block_k;
    return (gxi_packed_format){.matrix_bytes = gxi_cpu_packed_offset(kernel, k, n, last_depth, n)};
}

void gxi_cpu_unpack(const gxi_cpu_kernel *packer, const gxi_gemm_problem *problem,
                    const uint8_t *packed, const gxi_cpu_view *to, int64_t depth, int64_t k,
                    int64_t col, int64_t cols) {
    const int64_t top = depth - depth % packer->block_k;
    for (int64_t j = 0; j < cols; j += packer->panel_cols) {
        const gxi_cpu_view part = gxi_cpu_view_from(to, 0, j);
        packer->unpack_panel(
            &part, packed + gxi_cpu_packed_offset(packer, problem->k, problem->n, top, col + j),
            depth - top, k, gxi_min(packer->panel_cols, cols - j));
    }
}

/* For elements of one or two bytes. */
static void copy_columns(uint8_t *to, int64_t stride, gxi_cpu_view b, int64_t k, int64_t cols) {
    const int64_t size = gxi_cpu_size_of(b.dtype);
    for (int64_t j = 0; j < cols; j++, to += stride) {
        if (b.row_stride == size) {
            memcpy(to, gxi_cpu_at(&b, 0, j), (size_t)(k * size));
        } else if (size == 2) {
            for (int64_t p = 0; p < k; p++)
                memcpy(to + 2 * p, gxi_cpu_at(&b, p, j), 2);
        } else {
            for (int64_t p = 0; p < k; p++)
                to[p] = *gxi_cpu_at(&b, p, j);
        }
    }
}

static void pack_task(const void *closure, int64_t index, int worker) {
    (void)worker;
    const packing *job = closure;
    const gxi_gemm_problem *problem = job->problem;
    const int64_t col = index % job->n_tasks * job->task_cols;
    const int64_t depth = index / job->n_tasks % job->k_tasks * job->task_k;
    const int64_t matrix = index / job->n_tasks / job->k_tasks;
    const int64_t k = gxi_min(job->task_k, problem->k - depth);
    const int64_t cols = gxi_min(job->task_cols, problem->n - col);
    const int64_t size = gxi_cpu_size_of(job->b.dtype);

    gxi_cpu_view b = gxi_cpu_view_from(&job->b, depth, col);
    b.data += size * gxi_gemm_batch_offset(problem, GXI_B, matrix);
    uint8_t *to = job->packed + matrix * job->format.matrix_bytes;
    const int64_t stride = job->format.col_stride * size;
    if (job->kernel)
        job->kernel->pack_b(
            to + gxi_cpu_packed_offset(job->kernel, problem->k, problem->n, depth, col), &b, k,
            cols);
    else
        copy_columns(to + col * stride + depth * size, stride, b, k, cols);
}

gx_status gxi_cpu_pack_b(gx_context *context, const gxi_gemm_problem *problem, const void *b,
                         void *packed, gx_stream stream) {
    (void)stream;
    const gxi_matrix *matrix = &problem->operand[GXI_B];
    const gxi_cpu_kernel *kernel = gxi_cpu_device_of(context)->packer[matrix->dtype];
    const int64_t size = gxi_cpu_size_of(matrix->dtype);
    const int64_t task_k = kernel ? kernel->block_k : COPIED_SIDE;
    const int64_t task_cols = kernel ? PANELS_PER_TASK * kernel->panel_cols : COPIED_SIDE;
    const packing job = {
        .kernel = kernel,
        .problem = problem,
        .b = {(uint8_t *)b, size * matrix->row_stride, size * matrix->col_stride, matrix->dtype},
        .packed = packed,
        .format = gxi_cpu_packed_format(context, matrix->dtype, problem->k, problem->n),
        .task_k = task_k,
        .task_cols = task_cols,
        .k_tasks = gxi_ceil_div(problem->k, task_k),
        .n_tasks = gxi_ceil_div(problem->n, task_cols),
    };
    const double cycles = (kernel ? kernel->costs.b[0] : 1) * (double)problem->batch *
                          (double)problem->k * (double)problem->n;
    gxi_cpu_parallel_for(context, gxi_cpu_workers_for(context, cycles),
                         problem->batch * job.k_tasks * job.n_tasks, pack_task, &job);
    return GX_OK;
}
