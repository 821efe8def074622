/* The forward passes of max pooling to time. */
#ifndef BENCH_POOL_CASES_H
#define BENCH_POOL_CASES_H

#include "common/pool_spec.h"
#include "common/random.h"

extern const int listed_pool_count;

pool_spec listed_pool(int index, bool on_cpu);

pool_spec drawn_pool(random_source *random, bool on_cpu);

#endif
