#include "core/scalar.h"

#include "core/dtype.h"

#include <math.h>
#include <string.h>

/* A float of one or two bytes. e4m3 has no infinity, and only its last code is NaN. */
static double decode_narrow(unsigned bits, gx_dtype dtype) {
    const gxi_dtype_traits *traits = gxi_dtype(dtype);
    const unsigned one = 1U << traits->fraction_bits, top = (1U << traits->exponent_bits) - 1;
    const unsigned fraction = bits % one, exponent = bits / one & top;
    double size = ldexp(exponent ? one + fraction : 2 * fraction,
                        (int)exponent - (int)(top / 2) - traits->fraction_bits);
    if (exponent == top && (dtype != GX_E4M3 || fraction == one - 1))
        size = fraction ? NAN : INFINITY;
    return bits / one > top ? -size : size;
}

static gxi_scalar from_integer(int64_t value) {
    return (gxi_scalar){value, (double)value, 0};
}

gxi_scalar gxi_load_scalar(const void *data, gx_dtype dtype) {
    union {
        int8_t i8;
        uint8_t u8;
        uint16_t u16;
        int32_t i32;
        int64_t i64;
        float f32[2];
        double f64[2];
    } value;
    memset(&value, 0, sizeof value);
    memcpy(&value, data, gx_dtype_size(dtype));
    switch (dtype) {
    case GX_I8:
        return from_integer(value.i8);
    case GX_U8:
        return from_integer(value.u8);
    case GX_I32:
        return from_integer(value.i32);
    case GX_I64:
        return from_integer(value.i64);
    case GX_E4M3:
    case GX_E5M2:
        return (gxi_scalar){.real = decode_narrow(value.u8, dtype)};
    case GX_F16:
    case GX_BF16:
        return (gxi_scalar){.real = decode_narrow(value.u16, dtype)};
    case GX_F32:
    case GX_C64:
        return (gxi_scalar){0, value.f32[0], value.f32[1]};
    default:
        return (gxi_scalar){0, value.f64[0], value.f64[1]};
    }
}
