#ifndef BENCH_TIMING_H
#define BENCH_TIMING_H

#include "platform.h"

double seconds_now(void);

/* Reorders `values`. */
double median(double *values, int count);

/* Stops at a call that is refused, and returns whether none was. */
bool issue_calls(const timed_work *work, gx_stream stream);

/* The seconds of one call: the median of `samples` replays, after one that is not counted. */
double time_alone(const platform *on, const timed_work *work, int samples, gx_stream stream);

#endif
