/* The CPU's limits, with as many threads as the GEMMs get. Buffers stay warm between GEMMs, so
 * bandwidth is measured at several footprints, from the first cache out to memory. */
#include "cpu/floors.h"

#include "common/cpu_limits.h"

enum { SMALLEST_FOOTPRINT = 16 << 10 };

floors cpu_measure_floors(const gx_device_info *device, gx_stream stream) {
    (void)stream;
    floors limits = {.level_count = BANDWIDTH_LEVELS};
    measure_cpu_peaks(limits.operations_per_second, device);
    for (int level = 0; level < BANDWIDTH_LEVELS; level++) {
        const int64_t footprint = (int64_t)SMALLEST_FOOTPRINT << 2 * level;
        limits.levels[level] = (struct bandwidth_level){
            (double)footprint, measure_cpu_bandwidth(footprint, device->processors)};
    }
    return limits;
}
