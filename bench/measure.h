/* Times one case for gemmex and every peer. */
#ifndef BENCH_MEASURE_H
#define BENCH_MEASURE_H

#include "platform.h"

/* A device, ready to be timed. */
typedef struct bench_device {
    const platform *platform;
    const contender *own; /* gemmex_plan, or the drop-in */
    const gx_device_info *info;
    gx_stream stream;
    workload_pool pool;
    floors floors;
    int peer_count; /* those that take the present group of cases */
    const contender *peers[MAX_PEERS];
} bench_device;

typedef struct timing {
    double seconds;      /* 0 if the case was refused */
    double host_seconds; /* for the call to return */
    double error;        /* in norm, for floats */
    bool wrong;
} timing;

typedef struct case_result {
    bench_case of;
    char algorithm[64], best_algorithm[64]; /* the second, if gemmex_best took part */
    timing gemmex, peers[MAX_PEERS];
    double one_shot_host_seconds;
    bool padded; /* every rated peer refused the case, and was timed on pad_spec's instead */
    double floor_seconds; /* 0 if the type has no measured peak */
} case_result;

/* In operations a second; 0 if it was not measured. */
double peak_of(const bench_device *device, const gemm_types *types);

/* At the bandwidth for that footprint. */
double moving_seconds(const floors *limits, double bytes);

/* Sets the device's peers for a group of cases with the types and form of B of `first`. */
void choose_peers(bench_device *device, const bench_case *first);

case_result measure_case(const bench_device *device, const bench_case *of);

#endif
