/* Matrices so small that the blocked driver's bookkeeping would outweigh them. The kernel takes a
 * run of the batch at once, straight from the caller's memory, and needs no workspace. */
#ifndef GXI_CPU_TINY_H
#define GXI_CPU_TINY_H

#include "cpu/kernel.h"

/* The most that a kernel takes by columns, since its buffers are on the stack: of m and n, and of
 * the bytes in a packed row of A. Where it needs none, m or k may be more. */
#define GXI_CPU_TINY_SIDE 32
#define GXI_CPU_TINY_K_BYTES 256

typedef struct gxi_cpu_tiny_kernel {
    gxi_cpu_types types;
    int64_t side; /* the rows in a tile of D; for squares, also its columns and its step along k */
    const gxi_gemm_algorithm *packer; /* the row whose packed B it can read */
    double tile_cycles, step_cycles;  /* for each tile, and for each step in one */
    /* Computes `count` matrices from number `first` on, all in one run of the last batch axis. */
    void (*multiply)(const gxi_gemm_problem *problem, void *const *data, int64_t first,
                     int64_t count);
} gxi_cpu_tiny_kernel;

/* The `schedule` of the rows that take squares of quads, and of those that take columns. */
const char *gxi_cpu_schedule_tiny_squares(const gx_context *context,
                                          const gxi_gemm_problem *problem,
                                          gxi_gemm_schedule *schedule);
const char *gxi_cpu_schedule_tiny_columns(const gx_context *context,
                                          const gxi_gemm_problem *problem,
                                          gxi_gemm_schedule *schedule);

/* Whether a kernel that goes by columns reads A, or a B that is not packed, where it is. */
static inline bool gxi_cpu_tiny_reads_in_place(const gxi_gemm_problem *problem, gxi_operand factor,
                                               bool is_native, int64_t terms_per_step) {
    const bool has_rows = problem->operand[factor].col_stride == 1;
    if (factor == GXI_B)
        return is_native && terms_per_step == 1 && has_rows;
    return is_native && (terms_per_step == 1 || (has_rows && problem->k % terms_per_step == 0));
}

/* Whether D is the plain product, but for a scalar zero point of A. */
static inline bool gxi_cpu_tiny_is_plain(const gxi_gemm_problem *problem) {
    return gxi_cpu_has_no_epilogue(problem) && !gxi_gemm_has(problem, GXI_A_ZERO) &&
           !gxi_gemm_has_b_zero(problem);
}

#endif
