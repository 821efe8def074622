#include "cpu/portable/vec.h"

#include "cpu/generic/chain.h"

DEFINE_RUN_CHAIN(gxi_cpu_portable_run_chain)
