#ifndef SWEEP_DIFFERENCE_H
#define SWEEP_DIFFERENCE_H

#include "sweep/gemm_case.h"

/* Whether an element counts as wrong. */
typedef bool (*element_test)(const void *found, const void *right, gx_dtype dtype);

/* Any other number; zeros of either sign are alike, and so are all NaNs. */
bool differs_in_value(const void *found, const void *right, gx_dtype dtype);
bool differs_in_bits(const void *found, const void *right, gx_dtype dtype);
/* By more than rounding explains, on numbers of about 1. It only shows where a failure lies. */
bool differs_widely(const void *found, const void *right, gx_dtype dtype);

/* Compares D's elements in two copies of its block. Returns how many are wrong, and if any is,
 * prints some of them and where they lie. */
int64_t report_wrong_elements(const placed_tensor *d, const unsigned char *found,
                              const unsigned char *right, element_test is_wrong, FILE *out);

/* The same for the bytes outside D's elements. It copies those elements into `before`. */
int64_t report_stray_writes(const placed_tensor *d, const unsigned char *found,
                            unsigned char *before, FILE *out);

#endif
