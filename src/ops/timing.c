#include "core/arithmetic.h"
#include "core/status.h"
#include "ops/gemm_plan.h"
#include "ops/pool_plan.h"
#include "tuning/log.h"

#include <stdlib.h>

/* A sample is long enough to hide the timer and a graph's launch; slow runs get fewer samples. */
#define SAMPLE_SECONDS 1e-3
#define MAX_CALLS 2000
#define TOTAL_SECONDS 0.3
#define MIN_SAMPLES 3
#define MAX_SAMPLES 11

typedef struct timed_runs {
    const gx_plan *plan;
    const void *buffers; /* sets of the kind that the plan takes */
    int count;
    void *workspace;
} timed_runs;

static gx_status run_once(void *closure, int64_t index, gx_stream stream) {
    const timed_runs *runs = closure;
    const int64_t set = index % runs->count;
    const size_t bytes = gx_plan_workspace_size(runs->plan);
    if (runs->plan->kind == GXI_POOL_PLAN)
        return gx_pool_run(runs->plan, (const gx_pool_buffers *)runs->buffers + set,
                           runs->workspace, bytes, stream);
    return gx_gemm_run(runs->plan, (const gx_gemm_buffers *)runs->buffers + set, runs->workspace,
                       bytes, stream);
}

static int compare_seconds(const void *first, const void *second) {
    const double a = *(const double *)first, b = *(const double *)second;
    return (a > b) - (a < b);
}

static gx_status measure(gx_context *context, gx_timed_call call, void *closure, int count,
                         double *seconds) {
    double times[MAX_SAMPLES];
    GXI_TRY(context->backend->time(context, call, closure, count, 1, times));
    const double round_seconds = times[0] + 1e-9;

    const int64_t rounds =
        gxi_min((int64_t)(SAMPLE_SECONDS / round_seconds), MAX_CALLS / count) + 1;
    const int64_t affordable = (int64_t)(TOTAL_SECONDS / (round_seconds * (double)rounds));
    const int samples = (int)gxi_min(gxi_max(affordable, MIN_SAMPLES), MAX_SAMPLES);
    const int64_t calls = rounds * count;
    GXI_TRY(context->backend->time(context, call, closure, calls, samples, times));
    qsort(times, (size_t)samples, sizeof *times, compare_seconds);
    *seconds = times[samples / 2] / (double)calls;
    return GX_OK;
}

gx_status gx_time(gx_context *context, gx_timed_call call, void *closure, int count,
                  double *seconds) {
    GXI_REQUIRE(context);
    GXI_REQUIRE(call);
    GXI_REQUIRE(seconds);
    if (count < 1)
        return GXI_INVALID("count: %d sets of buffers is too few; timing needs at least 1", count);
    gxi_log_is_paused = true;
    const gx_status status = measure(context, call, closure, count, seconds);
    gxi_log_is_paused = false;
    return status;
}

static gx_status time_plan(gx_context *context, timed_runs runs, double *seconds) {
    if (!runs.buffers || !seconds)
        return GXI_INVALID("%s is NULL", seconds ? "buffers" : "seconds");
    GXI_TRY(gx_malloc(context, gx_plan_workspace_size(runs.plan), &runs.workspace));
    const gx_status status = gx_time(context, run_once, &runs, runs.count, seconds);
    gx_free(context, runs.workspace);
    return status;
}

gx_status gx_gemm_time(const gx_plan *plan, const gx_gemm_buffers *buffers, int count,
                       double *seconds) {
    GXI_TRY(gxi_check_plan(plan, GXI_GEMM_PLAN));
    return time_plan(((const gxi_gemm_plan *)plan)->context,
                     (timed_runs){plan, buffers, count, NULL}, seconds);
}

gx_status gx_pool_time(const gx_plan *plan, const gx_pool_buffers *buffers, int count,
                       double *seconds) {
    GXI_TRY(gxi_check_plan(plan, GXI_POOL_PLAN));
    return time_plan(((const gxi_pool_plan *)plan)->context,
                     (timed_runs){plan, buffers, count, NULL}, seconds);
}
