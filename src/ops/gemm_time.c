#include "core/arithmetic.h"
#include "core/status.h"
#include "ops/gemm_plan.h"

#include <stdlib.h>

/* A sample is long enough to hide the timer and a graph's launch; slow runs get fewer samples. */
#define SAMPLE_SECONDS 1e-3
#define MAX_CALLS 2000
#define TOTAL_SECONDS 0.3
#define MIN_SAMPLES 3
#define MAX_SAMPLES 11

typedef struct timed_runs {
    const gx_plan *plan;
    const gx_gemm_buffers *buffers;
    int count;
    void *workspace;
} timed_runs;

static gx_status run_once(void *closure, int64_t index, gx_stream stream) {
    const timed_runs *runs = closure;
    return gx_gemm_run(runs->plan, &runs->buffers[index % runs->count], runs->workspace,
                       gx_plan_workspace_size(runs->plan), stream);
}

static int compare_seconds(const void *first, const void *second) {
    const double a = *(const double *)first, b = *(const double *)second;
    return (a > b) - (a < b);
}

static gx_status measure(timed_runs *runs, double *seconds) {
    gx_context *context = runs->plan->context;
    double times[MAX_SAMPLES];
    GXI_TRY(context->backend->time(context, run_once, runs, runs->count, 1, times));
    const double round_seconds = times[0] + 1e-9;

    const int64_t rounds =
        gxi_min((int64_t)(SAMPLE_SECONDS / round_seconds), MAX_CALLS / runs->count) + 1;
    const int64_t affordable = (int64_t)(TOTAL_SECONDS / (round_seconds * (double)rounds));
    const int samples = (int)gxi_min(gxi_max(affordable, MIN_SAMPLES), MAX_SAMPLES);
    const int64_t calls = rounds * runs->count;
    GXI_TRY(context->backend->time(context, run_once, runs, calls, samples, times));
    qsort(times, (size_t)samples, sizeof *times, compare_seconds);
    *seconds = times[samples / 2] / (double)calls;
    return GX_OK;
}

gx_status gx_gemm_time(const gx_plan *plan, const gx_gemm_buffers *buffers, int count,
                       double *seconds) {
    GXI_REQUIRE(plan);
    GXI_REQUIRE(buffers);
    GXI_REQUIRE(seconds);
    if (count < 1)
        return GXI_INVALID("count: %d sets of buffers is too few; timing needs at least 1", count);
    timed_runs runs = {plan, buffers, count, NULL};
    GXI_TRY(gx_malloc(plan->context, gx_plan_workspace_size(plan), &runs.workspace));
    const gx_status status = measure(&runs, seconds);
    gx_free(plan->context, runs.workspace);
    return status;
}
