/* How the blocked driver runs one problem: made by plan.c, followed by tasks.c and blocked.c. */
#ifndef GXI_CPU_PLAN_H
#define GXI_CPU_PLAN_H

#include "cpu/kernel.h"

/* What is transposed at a time. A band is whole strips, cache lines and blocks of a chain. */
enum { GXI_CPU_BAND_ROWS = 192, GXI_CPU_TURNED_COLS = 16 };

/* Each worker's share of the workspace. */
typedef enum gxi_cpu_buffer {
    GXI_CPU_PACKED_A,
    GXI_CPU_PACKED_B,   /* or the scratch of a kernel that reads B in place */
    GXI_CPU_UNPACKED_B, /* a packed i8 B on its way to a float kernel */
    GXI_CPU_STAGE,      /* a strip's sums on their way to the epilogue */
    GXI_CPU_OUTBOX,     /* and its results on their way to streaming stores; or turned sums */
    GXI_CPU_SUMS,       /* a task's sums between blocks of k */
    GXI_CPU_TOTALS,     /* and in 64 bits, between runs of k */
    GXI_CPU_BUFFER_COUNT
} gxi_cpu_buffer;

typedef struct gxi_cpu_plan {
    const gxi_cpu_kernel *kernel;
    const gxi_cpu_kernel *unpacker; /* set if B is in this other kernel's panels */
    /* Set if D's columns are contiguous. Sums then wait for a band of rows, which this kernel's
     * pack of A transposes on their way to the epilogue. */
    const gxi_cpu_kernel *turner;
    bool transposed; /* run as D^T = B^T A^T; all else here describes that problem */
    bool flip_a, pack_a;
    bool keep_a;           /* packed A serves several blocks of B */
    bool looks_ahead;      /* the strips over a block of packed B prefetch the next */
    bool direct;           /* the kernel writes D */
    bool kernel_narrows;   /* it does so too, though D is narrower than the sums */
    bool kernel_chains;    /* it runs the chain and writes D, in strips of whole tiles */
    bool streamed;         /* D is written past the cache */
    bool kernel_streams;   /* and, away from the ends of its rows, straight from registers */
    bool prefetch_outputs; /* C and D, ahead of the epilogue */
    bool prefetch_sums;    /* where the kernel stores them, unless that is the stage */
    bool scales_blocks;    /* of k, each of which is a run */
    int workers;

    /* A task is a part of one product, or several whole ones. */
    int64_t task_batch, task_m, task_n, task_k;
    int64_t batch_tasks, m_tasks, n_tasks, k_tasks;
    int64_t run_k; /* the most k to sum in the kernel's own sums */

    int64_t block_m, block_n, block_k; /* what is packed at a time */
    int64_t strip_m;                   /* the most rows that the kernel takes at a time */
    int64_t stage_n;                   /* the columns that the epilogue takes at a time */
    int64_t a_stride;                  /* of packed A, in bytes */

    int64_t offset[GXI_CPU_BUFFER_COUNT];
    int64_t worker_bytes; /* the totals of a split k follow the last worker's buffers */
} gxi_cpu_plan;

/* Whether tasks add their sums into totals, from which D is made afterwards. */
static inline bool gxi_cpu_uses_totals(const gxi_cpu_plan *plan) {
    return plan->k_tasks > 1 || plan->task_k > plan->run_k || plan->scales_blocks;
}

/* A schedule's `run`. */
gx_status gxi_cpu_run_tasks(const gx_context *context, const gxi_gemm_problem *problem,
                            const gxi_gemm_schedule *schedule, const gxi_gemm_args *args);

/* Computes a part of `problem`, no larger than a task and a run of k, on this thread. */
void gxi_cpu_multiply(const gxi_cpu_plan *plan, const gxi_gemm_problem *problem,
                      const gxi_cpu_product *product, uint8_t *scratch);

#endif
