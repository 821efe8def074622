#include "common/number.h"

#include <math.h>
#include <string.h>

float_format float_format_of(gx_dtype dtype) {
    static const float_format formats[] = {
        [GX_E4M3] = {3, -6, 8},     [GX_E5M2] = {2, -14, 15},     [GX_F16] = {10, -14, 15},
        [GX_BF16] = {7, -126, 127}, [GX_F32] = {23, -126, 127},   [GX_F64] = {52, -1022, 1023},
        [GX_C64] = {23, -126, 127}, [GX_C128] = {52, -1022, 1023}};
    return formats[dtype];
}

/* The codes of the floats narrower than f32 count up with magnitude. */
static const struct narrow_codes {
    unsigned sign, largest_finite;
    bool saturates, has_infinity;
} narrow_codes[] = {[GX_E4M3] = {0x80, 0x7e, true, false},
                    [GX_E5M2] = {0x80, 0x7b, true, true},
                    [GX_F16] = {0x8000, 0x7bff, false, true},
                    [GX_BF16] = {0x8000, 0x7f7f, false, true}};

static double power_of_two(int exponent) {
    const uint64_t bits = (uint64_t)(exponent + 1023) << 52;
    double power;
    memcpy(&power, &bits, sizeof power);
    return power;
}

static double decode_narrow(unsigned bits, gx_dtype dtype) {
    const struct narrow_codes *codes = &narrow_codes[dtype];
    const float_format format = float_format_of(dtype);
    const unsigned code = bits & ~codes->sign, field = code >> format.fraction_bits;
    const unsigned binade = field ? field - 1 : 0;
    double size = (code - (binade << format.fraction_bits)) *
                  power_of_two((int)binade + format.least_exponent - format.fraction_bits);
    if (code > codes->largest_finite)
        size = codes->has_infinity && code == codes->largest_finite + 1 ? INFINITY : NAN;
    return bits & codes->sign ? -size : size;
}

static unsigned encode_narrow(double value, gx_dtype dtype) {
    const struct narrow_codes *codes = &narrow_codes[dtype];
    const float_format format = float_format_of(dtype);
    const unsigned sign = signbit(value) ? codes->sign : 0;
    const unsigned overflow = codes->largest_finite + !codes->saturates;
    const double size = fabs(value);
    if (isnan(value))
        return codes->sign - 1;
    if (size >= power_of_two(format.greatest_exponent + 1))
        return sign | overflow;
    const int exponent =
        size < power_of_two(format.least_exponent) ? format.least_exponent : ilogb(size);
    const unsigned code = ((unsigned)(exponent - format.least_exponent) << format.fraction_bits) +
                          (unsigned)rint(size * power_of_two(format.fraction_bits - exponent));
    return sign | (code < overflow ? code : overflow);
}

number number_load(const void *element, gx_dtype dtype) {
    switch (dtype) {
    case GX_I8:
        return (number){*(const int8_t *)element, 0};
    case GX_U8:
        return (number){*(const uint8_t *)element, 0};
    case GX_I32:
        return (number){*(const int32_t *)element, 0};
    case GX_I64:
        return (number){(double)*(const int64_t *)element, 0};
    case GX_E4M3:
    case GX_E5M2:
        return (number){decode_narrow(*(const uint8_t *)element, dtype), 0};
    case GX_F16:
    case GX_BF16:
        return (number){decode_narrow(*(const uint16_t *)element, dtype), 0};
    case GX_F32:
    case GX_C64:
        return (number){*(const float *)element, dtype == GX_C64 ? ((const float *)element)[1] : 0};
    default:
        return (number){*(const double *)element,
                        dtype == GX_C128 ? ((const double *)element)[1] : 0};
    }
}

void number_store(void *element, gx_dtype dtype, number value) {
    switch (dtype) {
    case GX_I8:
    case GX_U8:
        *(uint8_t *)element = (uint8_t)(int)value.real;
        break;
    case GX_I32:
        *(int32_t *)element = (int32_t)value.real;
        break;
    case GX_I64:
        *(int64_t *)element = (int64_t)value.real;
        break;
    case GX_E4M3:
    case GX_E5M2:
        *(uint8_t *)element = (uint8_t)encode_narrow(value.real, dtype);
        break;
    case GX_F16:
    case GX_BF16:
        *(uint16_t *)element = (uint16_t)encode_narrow(value.real, dtype);
        break;
    case GX_F32:
        *(float *)element = (float)value.real;
        break;
    case GX_C64:
        memcpy(element, (float[]){(float)value.real, (float)value.imaginary}, 2 * sizeof(float));
        break;
    case GX_F64:
        *(double *)element = value.real;
        break;
    default:
        memcpy(element, &value, sizeof value);
    }
}

number number_round(number value, gx_dtype dtype) {
    _Alignas(number) unsigned char element[sizeof(number)];
    number_store(element, dtype, value);
    return number_load(element, dtype);
}

static double draw_part(random_source *random) {
    return (double)(int64_t)random_bits(random) * 0x1p-63;
}

number number_draw(random_source *random, gx_dtype dtype) {
    if (is_integer(dtype))
        return (number){(double)random_between(random, INT8_MIN, INT8_MAX), 0};
    const double real = draw_part(random);
    return (number){real, is_complex(dtype) ? draw_part(random) : 0};
}

double number_drawn_size(gx_dtype dtype) {
    return (is_integer(dtype) ? -INT8_MIN : 1) * sqrt((is_complex(dtype) ? 2 : 1) / 3.0);
}
