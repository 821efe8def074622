#include "cpu/generic/pool_backward.h"
#include "cpu/rows/instances.h"

static const gxi_cpu_pool_kernel kernel = {VEC_BYTES, run_backward_lines, OWN(transpose)};

const gxi_pool_algorithm OWN(pool_backward)[] = {POOL_ROWS("gather", GX_POOL_BACKWARD)};
