#ifndef BENCH_CPU_FLOORS_H
#define BENCH_CPU_FLOORS_H

#include "platform.h"

floors cpu_measure_floors(const gx_device_info *device, gx_stream stream);

#endif
