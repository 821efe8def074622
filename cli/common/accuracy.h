/* The error in norm of a float product. It is a far tighter check than gx_gemm_verify's bound, but
 * holds only where A, B and C come from number_draw. */
#ifndef COMMON_ACCURACY_H
#define COMMON_ACCURACY_H

#include <gemmex/gemmex.h>

typedef struct accuracy {
    double error; /* beyond D's rounding, and relative to the norm of the true result */
    double limit;
} accuracy;

/* Measures a finished D, on host memory, over an even grid of its elements. C must not be D. */
accuracy measure_accuracy(const gx_gemm_desc *desc);

#endif
