#ifndef BENCH_QUANTIZE_H
#define BENCH_QUANTIZE_H

#include "measure.h"

/* Times quantization against its bytes floor, and prints a table. Returns how many were wrong. */
int run_quantization(const bench_device *device, int64_t rows, int64_t cols);

#endif
