/* The one parallel-for, on the host's threads or OpenMP's. Nothing else that is given a context
 * starts or waits for threads. */
#ifndef GXI_CPU_THREADS_H
#define GXI_CPU_THREADS_H

#include "core/backend.h"

#include <fenv.h>

/* `worker` is below the loop's `workers`, and no two tasks that run at once share it. A task
 * never waits for another, so any number of threads can finish the loop. */
typedef void (*gxi_cpu_task)(const void *closure, int64_t index, int worker);

void gxi_cpu_parallel_for(const gx_context *context, int workers, int64_t tasks, gxi_cpu_task task,
                          const void *closure);

/* For results whose bits must not depend on the caller's rounding and flushing. Returns those, to
 * be put back. Workers follow the calling thread. */
static inline femode_t gxi_cpu_take_default_modes(void) {
    femode_t callers;
    (void)fegetmode(&callers);
    (void)fesetmode(FE_DFL_MODE);
    return callers;
}

/* That, for a product with a chain. Others cannot spare the time. */
static inline void gxi_cpu_enter_product(const gxi_gemm_problem *problem, femode_t *callers) {
    if (gxi_gemm_has_chain(problem))
        *callers = gxi_cpu_take_default_modes();
}

static inline void gxi_cpu_leave_product(const gxi_gemm_problem *problem, const femode_t *callers) {
    if (gxi_gemm_has_chain(problem))
        (void)fesetmode(callers);
}

/* The cycles that a loop on several workers spends in starting and joining them. */
double gxi_cpu_fork_cycles(const gx_context *context);

/* How many workers suit evenly divisible work that takes `cycles` on one. */
int gxi_cpu_workers_for(const gx_context *context, double cycles);

/* Readies the process for threads, and returns how many a context may use. */
int gxi_cpu_open_threads(int requested);

#endif
