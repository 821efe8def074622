

#include "cpu/generic/pool_backward.h"
#include "cpu/rows/instances.h"

const gxi_pool_algorithm OWN(pool_gather) = {
    .info.name = NAME(".pool.gather"),
    .pass = GX_POOL_BACKWARD,
    .schedule = gxi_cpu_schedule_pool_vectors,
    .run = gxi_cpu_run_pool_vectors,
    .kernel = &(const gxi_cpu_pool_kernel){VEC_BYTES, run_backward_lines},
};
