#include "cpu/avx512/lanes.h"

#include "cpu/generic/pool_forward.h"

const gxi_pool_algorithm gxi_cpu_avx512_pool_windows = {
    .info.name = "cpu.avx512.pool.windows",
    .pass = GX_POOL_FORWARD,
    .schedule = gxi_cpu_schedule_pool_vectors,
    .run = gxi_cpu_run_pool_vectors,
    .kernel = &(const gxi_cpu_pool_kernel){VEC_BYTES, run_forward_lines},
};
