#ifndef BENCH_TIMING_H
#define BENCH_TIMING_H

#include "platform.h"

/* A sample is long enough to hide the timer and a graph's launch. */
#define SAMPLE_SECONDS 1e-3

/* How many times `each` fits in `total`, within these limits. */
int64_t times_within(double total, double each, int64_t least, int64_t most);

double seconds_now(void);

/* Stops at a call that is refused, and returns whether none was. */
bool issue_calls(const timed_work *work, gx_stream stream);

/* The seconds of one call: the median of `samples` replays, after one that is not counted. */
double time_alone(const platform *on, const timed_work *work, int samples, gx_stream stream);

/* One side of a race. */
typedef struct racer {
    timed_work calls;
    double (*time_itself)(void *state); /* as a contender's */
    double estimate, seconds;           /* for one call: before the race, and in it */
} racer;

/* A first rough time, which is infinite if the calls fail. */
double estimate_seconds(const platform *on, racer entry, gx_stream stream);

/* The racers take turns, so that drifting clocks and temperatures touch them all alike. */
void race(const platform *on, racer *const *field, int count, gx_stream stream);

#endif
