#include "core/scalar.h"

#include "core/dtype.h"
#include "core/status.h"
#include "core/tensor.h"

#include <inttypes.h>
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

gx_status gxi_read_scalar(const char *name, const gx_tensor *tensor, gx_dtype like,
                          gxi_scalar *value) {
    gx_tensor view;
    GXI_TRY(gxi_tensor_resolve(name, tensor, &view));
    if (!view.data)
        return GXI_INVALID("%s: data is NULL; a scalar's value is read from host memory", name);
    const gxi_dtype_traits *traits = gxi_dtype(like);
    if (gxi_dtype(view.dtype)->kind > traits->kind)
        return GXI_INVALID("%s: dtype %s does not suit arithmetic in %s; it must be %s", name,
                           gx_dtype_name(view.dtype), traits->name,
                           traits->kind == GXI_INTEGER ? "an integer" : "real");
    *value = gxi_load_scalar(view.data, view.dtype);
    if (gxi_has_f32_parts(like))
        *value = (gxi_scalar){0, (float)value->real, (float)value->imaginary};
    return GX_OK;
}

gx_status gxi_read_zero_point(const char *name, const gx_tensor *tensor, gx_dtype of,
                              int32_t *value) {
    const gxi_dtype_traits *traits = gxi_dtype(of);
    gxi_scalar given;
    GXI_TRY(gxi_read_scalar(name, tensor, GX_I32, &given));
    if (given.integer < traits->lowest || given.integer > traits->highest)
        return GXI_INVALID("%s: %" PRId64 " is outside the range of %s, %" PRId64 " to %" PRId64,
                           name, given.integer, traits->name, traits->lowest, traits->highest);
    *value = (int32_t)given.integer;
    return GX_OK;
}

gx_status gxi_read_scale(const char *name, const gx_tensor *tensor, float *value) {
    gxi_scalar given;
    GXI_TRY(gxi_read_scalar(name, tensor, GX_F32, &given));
    if (given.real == 0 || !isfinite(given.real))
        return GXI_INVALID("%s: it is %g as an f32, but a scale must be finite and not zero", name,
                           given.real);
    *value = (float)given.real;
    return GX_OK;
}
