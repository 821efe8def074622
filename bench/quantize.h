#ifndef BENCH_QUANTIZE_H
#define BENCH_QUANTIZE_H

#include "platform.h"

/* Times quantization against its bytes floor, and prints a table. Returns how many were wrong. */
int run_quantization(const platform *on, gx_context_desc desc, int64_t rows, int64_t cols);

#endif
