/* Times one case for gemmex and every peer. */
#ifndef BENCH_MEASURE_H
#define BENCH_MEASURE_H

#include "platform.h"

/* A device, ready to be timed. */
typedef struct bench_device {
    const platform *platform;
    const gx_device_info *info;
    gx_stream stream;
    workload_pool pool;
    floors floors;
} bench_device;

typedef struct timing {
    double seconds;      /* 0 if the case was refused */
    double host_seconds; /* for the call to return */
    bool wrong;
} timing;

typedef struct case_result {
    bench_case of;
    char algorithm[64];
    timing gemmex, peers[MAX_PEERS];
    double one_shot_host_seconds;
    bool padded; /* every rated peer refused the case, and was timed on pad_spec's instead */
    double floor_seconds;
} case_result;

case_result measure_case(const bench_device *device, const bench_case *of);

#endif
