#include "cpu/avx512/vec.h"

#include "cpu/generic/chain.h"

DEFINE_RUN_CHAIN(gxi_cpu_avx512_run_chain)
