#ifndef GXI_CORE_SCALAR_H
#define GXI_CORE_SCALAR_H

#include <gemmex/gemmex.h>
#include <stdbool.h>

/* An integer has both `integer` and `real`; any other number has an `integer` of 0. */
typedef struct gxi_scalar {
    int64_t integer;
    double real, imaginary;
} gxi_scalar;

#define GXI_ONE ((gxi_scalar){1, 1, 0})
/* Stands in for one that is read on the device. It equals nothing. */
#define GXI_UNKNOWN ((gxi_scalar){0, __builtin_nan(""), 0})

static inline bool gxi_scalar_is(gxi_scalar scalar, double value) {
    return scalar.real == value && scalar.imaginary == 0;
}

/* The value at a host address of any alignment. */
gxi_scalar gxi_load_scalar(const void *data, gx_dtype dtype);

/* The value of a tensor of rank 0, whose kind of number `like` must be able to hold. */
gx_status gxi_read_scalar(const char *name, const gx_tensor *tensor, gx_dtype like,
                          gxi_scalar *value);

/* The same, for the zero point of an i8 or u8 tensor. */
gx_status gxi_read_zero_point(const char *name, const gx_tensor *tensor, gx_dtype of,
                              int32_t *value);

/* And for a scale. */
gx_status gxi_read_scale(const char *name, const gx_tensor *tensor, float *value);

#endif
