#ifndef BENCH_POOL_H
#define BENCH_POOL_H

#include "cases.h"
#include "measure.h"

/* Times both passes on the first cases of the device's list, or of a draw. Returns how many results
 * were wrong.
 */
int run_pooling(const bench_device *device, int most_cases, const case_choice *choice);

#endif
