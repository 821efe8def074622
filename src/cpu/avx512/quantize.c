#include "cpu/avx512/vec.h"

#include "cpu/generic/quantizer.h"

const gxi_cpu_quantizer gxi_cpu_avx512_quantizer = {convert_run, measure_run};
