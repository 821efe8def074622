/* Packing an f32 A that has a line for each k is this very transposition, and it moves the bits
 * as they are. */
#include "cpu/words.h"

#include "cpu/device.h"
#include "cpu/threads.h"

#include <string.h>

enum { WORD = 4, BLOCK_ROWS = 16, BLOCK_WORDS = 256, TASK_ROWS = 64 };

typedef struct job {
    const gxi_cpu_kernel *packer;
    const gxi_gemm_problem *problem;
    const void *from;
    uint8_t *to;
    int64_t pitch, rows, tasks_per_matrix;
} job;

/* By way of a buffer, since a pack pads its rows to whole cache lines. */
static void transpose_task(const void *closure, int64_t index, int worker) {
    (void)worker;
    const job *work = closure;
    const gxi_gemm_problem *problem = work->problem;
    const int64_t matrix = index / work->tasks_per_matrix;
    const int64_t first = index % work->tasks_per_matrix * TASK_ROWS;
    const gxi_cpu_view from = {gxi_gemm_matrix_at(problem, GXI_B, work->from, 1, matrix), WORD,
                               problem->operand[GXI_B].row_stride, GX_F32};
    _Alignas(GXI_CACHE_LINE) uint8_t block[BLOCK_ROWS][BLOCK_WORDS * WORD];
    for (int64_t word = 0; word < problem->k; word += BLOCK_WORDS) {
        const int64_t words = gxi_min(BLOCK_WORDS, problem->k - word);
        for (int64_t row = first; row < gxi_min(first + TASK_ROWS, work->rows); row += BLOCK_ROWS) {
            const int64_t rows = gxi_min(BLOCK_ROWS, work->rows - row);
            const gxi_cpu_view part = gxi_cpu_view_from(&from, row, word);
            work->packer->pack_a(block[0], sizeof block[0], &part, rows, words, false);
            for (int64_t i = 0; i < rows; i++)
                memcpy(work->to + (matrix * work->rows + row + i) * work->pitch + word * WORD,
                       block[i], (size_t)(words * WORD));
        }
    }
}

gx_status gxi_cpu_transpose_words(gx_context *context, const gxi_gemm_problem *problem,
                                  const void *from, void *to, int64_t pitch, gx_stream stream) {
    (void)stream;
    if (!to)
        return GX_OK;
    const gxi_cpu_kernel *packer = gxi_cpu_device_of(context)->packer[GX_F32];
    const int64_t rows = problem->n / WORD;
    const job work = {packer, problem, from, to, pitch, rows, gxi_ceil_div(rows, TASK_ROWS)};
    const double cycles = packer->costs.a[false] * (double)(problem->batch * rows * problem->k);
    gxi_cpu_parallel_for(context, gxi_cpu_workers_for(context, cycles),
                         problem->batch * work.tasks_per_matrix, transpose_task, &work);
    return GX_OK;
}
