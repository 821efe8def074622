/* Matrices so small that the blocked driver's bookkeeping would outweigh them. The kernel takes a
 * run of the batch at once, straight from the caller's memory, and needs no workspace. */
#ifndef GXI_CPU_TINY_H
#define GXI_CPU_TINY_H

#include "cpu/kernel.h"

typedef struct gxi_cpu_tiny_kernel {
    gxi_cpu_types types;
    int64_t side;                     /* of the square pieces that it takes from A and B */
    const gxi_gemm_algorithm *packer; /* the row whose packed B it can read */
    /* Cycles for each tile of D, and for each step of `side` along k in one. */
    double tile_cycles, step_cycles;
    /* Computes `count` matrices from number `first` on, all in one run of the last batch axis. */
    void (*multiply)(const gxi_gemm_problem *problem, void *const *data, int64_t first,
                     int64_t count);
} gxi_cpu_tiny_kernel;

/* The `schedule` of every row whose `kernel` is a gxi_cpu_tiny_kernel. */
const char *gxi_cpu_schedule_tiny(const gx_context *context, const gxi_gemm_problem *problem,
                                  gxi_gemm_schedule *schedule);

/* Whether D is the plain product, but for a scalar zero point of A. */
static inline bool gxi_cpu_tiny_is_plain(const gxi_gemm_problem *problem) {
    return gxi_cpu_has_no_epilogue(problem) && !gxi_gemm_has(problem, GXI_A_ZERO) &&
           !gxi_gemm_has_b_zero(problem);
}

#endif
