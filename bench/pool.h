#ifndef BENCH_POOL_H
#define BENCH_POOL_H

#include "measure.h"

/* Times both passes on the first cases of the device's list. Returns how many results were wrong.
 */
int run_pooling(const bench_device *device, int most_cases);

#endif
