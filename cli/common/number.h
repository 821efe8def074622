/* Elements of any dtype as doubles. */
#ifndef COMMON_NUMBER_H
#define COMMON_NUMBER_H

#include "common/random.h"

#include <gemmex/gemmex.h>

/* In every float dtype, an element made of this byte is NaN. */
enum { NAN_BYTE = 0xff };

/* It has the layout of a GX_C128, and begins with a GX_F64. */
typedef struct number {
    double real, imaginary;
} number;

/* A float's format, or that of each part of a complex number. All 0 for an integer. */
typedef struct float_format {
    int fraction_bits;
    int least_exponent, greatest_exponent; /* of a normal number */
} float_format;

float_format float_format_of(gx_dtype dtype);

static inline bool is_integer(gx_dtype dtype) {
    return float_format_of(dtype).fraction_bits == 0;
}

static inline bool is_complex(gx_dtype dtype) {
    return dtype == GX_C64 || dtype == GX_C128;
}

/* The bytes of each part of a complex number, or of the whole of any other. */
static inline size_t part_size(gx_dtype dtype) {
    return gx_dtype_size(dtype) / (is_complex(dtype) ? 2 : 1);
}

/* Exact, except for an i64 beyond 2^53. */
number number_load(const void *element, gx_dtype dtype);

/* Rounds to nearest, ties to even; fp8 saturates and keeps NaN. An integer must be in range. */
void number_store(void *element, gx_dtype dtype, number value);

/* What an element of `dtype` keeps of `value`. */
number number_round(number value, gx_dtype dtype);

/* Data with a mean of zero: each part uniform between -1 and 1, or over an i8's range. */
number number_draw(random_source *random, gx_dtype dtype);
/* The root mean square of those draws. */
double number_drawn_size(gx_dtype dtype);

#endif
