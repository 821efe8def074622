/* How one kind of device is timed, and against which peers. Every contender goes through the same
 * functions. Failures exit. */
#ifndef BENCH_PLATFORM_H
#define BENCH_PLATFORM_H

#include "contender.h"

#define MAX_PEERS 4 /* of a case, with gemmex_bare */
#define BANDWIDTH_LEVELS 8

/* Calls that take the sets of buffers in turn. */
typedef struct timed_work {
    contender_run run;
    void *state;
    const void *sets;
    size_t set_bytes;
    int set_count;
    int64_t calls;
} timed_work;

/* The hardware's limits, as measured. */
typedef struct floors {
    /* By A's dtype; 0 where there is no loop to measure it with. */
    double operations_per_second[DTYPE_COUNT];
    double launch_seconds;
    int level_count;
    struct bandwidth_level {
        double footprint; /* the level holds from this many bytes up to the next level's */
        double bytes_per_second;
    } levels[BANDWIDTH_LEVELS];
} floors;

typedef struct platform {
    const contender *peers[MAX_PEERS]; /* NULL after those that were found when building */
    const pool_contender *pool_peers[MAX_PEERS];
    double race_seconds; /* how long the contenders take turns on each case */
    /* Makes the context's device, or its number of threads, the one that the peers use too. */
    gx_stream (*open)(const gx_device_info *device);
    void (*close)(gx_stream stream);
    void (*wait)(gx_stream stream);
    /* A recording is replayed for each sample, giving the seconds of one call. */
    void *(*record)(const timed_work *work, gx_stream stream);
    double (*replay)(void *recording, gx_stream stream);
    void (*discard)(void *recording);
    floors (*measure_floors)(const gx_device_info *device, gx_stream stream);
} platform;

extern const platform cpu_platform, cuda_platform;

#endif
