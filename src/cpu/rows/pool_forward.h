#include "cpu/generic/pool_forward.h"
#include "cpu/rows/instances.h"

static const gxi_cpu_pool_kernel kernel = {VEC_BYTES, run_forward_lines, OWN(transpose)};

const gxi_pool_algorithm OWN(pool_forward)[] = {POOL_ROWS("windows", GX_POOL_FORWARD)};
