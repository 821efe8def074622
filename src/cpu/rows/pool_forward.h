

#include "cpu/generic/pool_forward.h"
#include "cpu/rows/instances.h"

const gxi_pool_algorithm OWN(pool_windows) = {
    .info.name = NAME(".pool.windows"),
    .pass = GX_POOL_FORWARD,
    .schedule = gxi_cpu_schedule_pool_vectors,
    .run = gxi_cpu_run_pool_vectors,
    .kernel = &(const gxi_cpu_pool_kernel){VEC_BYTES, run_forward_lines},
};
