/* Calls are captured in a graph and its replays are timed, so the host cannot be the limit. */
#include "cuda/timing.h"

#include "core/status.h"
#include "cuda/driver.h"

typedef struct timer {
    void *stream, *graph, *executable, *start, *stop;
} timer;

static gx_status capture(timer *t, gx_timed_call call, void *closure, int64_t calls) {
    GXI_TRY(GXI_CU(cuStreamCreate, &t->stream, GXI_CU_STREAM_NON_BLOCKING));
    GXI_TRY(GXI_CU(cuStreamBeginCapture, t->stream, GXI_CU_STREAM_CAPTURE_MODE_RELAXED));
    gx_status status = GX_OK;
    for (int64_t index = 0; index < calls && status == GX_OK; index++)
        status = call(closure, index, t->stream);
    const int ended = gxi_cu.cuStreamEndCapture(t->stream, &t->graph);
    GXI_TRY(status);
    GXI_TRY(gxi_cu_check(ended, "cuStreamEndCapture"));
    return GXI_CU(cuGraphInstantiateWithFlags, &t->executable, t->graph, 0);
}

static gx_status replay(timer *t, int samples, double *seconds) {
    GXI_TRY(GXI_CU(cuEventCreate, &t->start, 0));
    GXI_TRY(GXI_CU(cuEventCreate, &t->stop, 0));
    /* Work on other streams may still be writing the inputs. */
    GXI_TRY(gxi_cu_check(gxi_cu.cuCtxSynchronize(), "cuCtxSynchronize"));
    for (int sample = 0; sample < samples; sample++) {
        /* The device is busy with this replay while the host submits the timed one. */
        GXI_TRY(GXI_CU(cuGraphLaunch, t->executable, t->stream));
        GXI_TRY(GXI_CU(cuEventRecord, t->start, t->stream));
        GXI_TRY(GXI_CU(cuGraphLaunch, t->executable, t->stream));
        GXI_TRY(GXI_CU(cuEventRecord, t->stop, t->stream));
        GXI_TRY(GXI_CU(cuEventSynchronize, t->stop));
        float milliseconds;
        GXI_TRY(GXI_CU(cuEventElapsedTime, &milliseconds, t->start, t->stop));
        seconds[sample] = milliseconds * 1e-3;
    }
    return GX_OK;
}

static void release(int (*destroy)(void *), void *handle) {
    if (handle)
        destroy(handle);
}

gx_status gxi_cuda_time(gx_timed_call call, void *closure, int64_t calls, int samples,
                        double *seconds) {
    timer t = {0};
    gx_status status = capture(&t, call, closure, calls);
    if (status == GX_OK)
        status = replay(&t, samples, seconds);
    release(gxi_cu.cuEventDestroy, t.start);
    release(gxi_cu.cuEventDestroy, t.stop);
    release(gxi_cu.cuGraphExecDestroy, t.executable);
    release(gxi_cu.cuGraphDestroy, t.graph);
    release(gxi_cu.cuStreamDestroy, t.stream);
    return status;
}
