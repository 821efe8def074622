#include "cpu/portable/vec.h"

#include "cpu/generic/quantizer.h"

const gxi_cpu_quantizer gxi_cpu_portable_quantizer = {convert_run, measure_run};
