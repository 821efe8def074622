#ifndef SWEEP_DIFFERENCE_H
#define SWEEP_DIFFERENCE_H

#include "sweep/gemm_case.h"

/* An element of an i32 or i64 tensor. */
int64_t load_output(const unsigned char *at, gx_dtype dtype);

/* Says how many of D's elements differ between two copies of its block and where, and how many
 * bytes outside them do. It overwrites `found`. */
void describe_difference(const placed_tensor *d, unsigned char *found, const unsigned char *right,
                         char *text, size_t size);

#endif
