/* On the CPU a recording is just the calls, made again on warm buffers. */
#include "common/util.h"
#include "cpu/floors.h"
#include "timing.h"

#include <omp.h>
#include <stdlib.h>
#include <string.h>

static gx_stream open_cpu(const gx_device_info *device) {
    omp_set_num_threads(device->processors);
    return NULL;
}

static void nothing(gx_stream stream) {
    (void)stream;
}

static void *record(const timed_work *work, gx_stream stream) {
    (void)stream;
    return memcpy(allocate_or_exit(sizeof *work), work, sizeof *work);
}

static double replay(void *recording, gx_stream stream) {
    const timed_work *work = recording;
    /* The last contender's turn has pushed this one's code and packed data out of the caches. */
    if (work->calls > 1)
        work->run(work->state, work->sets, stream);
    const double start = seconds_now();
    if (!issue_calls(work, stream))
        fatal(EXIT_FAILURE, "a call that worked at first failed while it was timed");
    return (seconds_now() - start) / (double)work->calls;
}

const platform cpu_platform = {
    .peers =
        {
#ifdef BENCH_ONEDNN
            &onednn_peer,
#endif
#ifdef BENCH_OPENBLAS
            &openblas_peer,
#endif
#ifdef BENCH_LIBXSMM
            &libxsmm_peer,
#else
            NULL,
#endif
        },
#ifdef BENCH_ONEDNN
    .pool_peers = {&onednn_pool_peer},
#endif
    .race_seconds = 0.1,
    .open = open_cpu,
    .close = nothing,
    .wait = nothing,
    .record = record,
    .replay = replay,
    .discard = free,
    .measure_floors = cpu_measure_floors,
};
