/* The readers take paths, and most exit on bad input. */
#ifndef FUZZ_HARNESS_H
#define FUZZ_HARNESS_H

#include "operand_files.h"

#include <stdint.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* The path of a file that holds `start` and then the data. It lasts until the next call. */
const char *file_holding(const char *start, const uint8_t *data, size_t size);

/* Reads the file as A, B and a result, and touches every element. It returns from a refusal too. */
void read_as_operands(const char *path, const operand_options *options);

#endif
