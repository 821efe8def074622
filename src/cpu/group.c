/* Members that are worth sharing among threads run one after another. The rest are shared out. */
#include "cpu/group.h"

#include "core/status.h"
#include "cpu/device.h"
#include "cpu/memory.h"
#include "cpu/threads.h"

typedef struct job {
    const gx_context *context;
    gxi_gemm_member *members;
    uint8_t *workspace;
    int64_t worker_bytes;
} job;

/* Nothing can fail once a run has its workspace. */
static void run_member(const job *work, gxi_gemm_member *member, int worker) {
    member->args.workspace = work->workspace + worker * work->worker_bytes;
    (void)member->schedule->run(work->context, member->problem, member->schedule, &member->args);
}

static void run_if_small(const void *closure, int64_t index, int worker) {
    const job *work = closure;
    if (work->members[index].schedule->threads == 1)
        run_member(work, &work->members[index], worker);
}

gx_status gxi_cpu_run_group(gx_context *context, gxi_gemm_member *members, int64_t count,
                            gx_stream stream) {
    job work = {.context = context, .members = members};
    int64_t bytes = GXI_WORKSPACE_ALIGNMENT;
    double small_seconds = 0;
    for (int64_t i = 0; i < count; i++) {
        const gxi_gemm_schedule *schedule = members[i].schedule;
        const int64_t own =
            gxi_round_up((int64_t)schedule->workspace_bytes, GXI_WORKSPACE_ALIGNMENT);
        bytes = gxi_max(bytes, own);
        if (schedule->threads == 1) {
            work.worker_bytes = gxi_max(work.worker_bytes, own);
            small_seconds += schedule->seconds;
        }
    }
    const int workers = (int)gxi_min(
        gxi_cpu_workers_for(context, small_seconds / GXI_CPU_SECONDS_PER_CYCLE), count);
    GXI_TRY(gxi_cpu_borrow_scratch(context, (size_t)gxi_max(bytes, workers * work.worker_bytes),
                                   stream, (void **)&work.workspace));
    gxi_cpu_parallel_for(context, workers, count, run_if_small, &work);
    for (int64_t i = 0; i < count; i++)
        if (members[i].schedule->threads > 1)
            run_member(&work, &members[i], 0);
    gxi_cpu_return_scratch(context, work.workspace, stream);
    return GX_OK;
}
