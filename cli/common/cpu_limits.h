/* What the CPU can do at best, as measured now. */
#ifndef COMMON_CPU_LIMITS_H
#define COMMON_CPU_LIMITS_H

#include <gemmex/gemmex.h>

/* Operations a second, by A's dtype. Each gets the fastest instruction in the device's set that
 * multiplies it exactly and sums in its precision. Those with no loop for this CPU are left as they
 * are. */
void measure_cpu_peaks(double *peaks, const gx_device_info *device);

/* Bytes a second, reading a warm buffer of that size. */
double measure_cpu_bandwidth(int64_t footprint, int threads);

#endif
