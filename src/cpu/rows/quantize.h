#include "cpu/generic/quantizer.h"
#include "cpu/rows/instances.h"

const gxi_cpu_quantizer OWN(quantizer) = {convert_run, measure_run};
