#include "reference/float_elements.h"

#include "core/dtype.h"

#include <math.h>
#include <pthread.h>

/* The value of every code of each float narrower than f32. */
static double e4m3_values[1 << 8], e5m2_values[1 << 8], f16_values[1 << 16], bf16_values[1 << 16];
static double *const values_of[] = {[GX_E4M3] = e4m3_values,
                                    [GX_E5M2] = e5m2_values,
                                    [GX_F16] = f16_values,
                                    [GX_BF16] = bf16_values};

static void tabulate(void) {
    for (gx_dtype dtype = GX_E4M3; dtype <= GX_E5M2; dtype++)
        for (int code = 0; code <= UINT8_MAX; code++)
            values_of[dtype][code] = gxi_load_scalar(&(uint8_t){code}, dtype).real;
    for (gx_dtype dtype = GX_F16; dtype <= GX_BF16; dtype++)
        for (int code = 0; code <= UINT16_MAX; code++)
            values_of[dtype][code] = gxi_load_scalar(&(uint16_t){code}, dtype).real;
}

void gxi_ref_prepare_floats(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, tabulate);
}

double gxi_ref_load_part(const gxi_ref_matrix *matrix, int64_t row, int64_t col, int part) {
    const int64_t at = row * matrix->row_stride + col * matrix->col_stride;
    if (matrix->dtype == GX_C64)
        return ((const float *)matrix->data)[2 * at + part];
    if (matrix->dtype == GX_C128)
        return ((const double *)matrix->data)[2 * at + part];
    if (part == 1)
        return 0;
    switch (matrix->dtype) {
    case GX_E4M3:
    case GX_E5M2:
        return values_of[matrix->dtype][((const uint8_t *)matrix->data)[at]];
    case GX_F16:
    case GX_BF16:
        return values_of[matrix->dtype][((const uint16_t *)matrix->data)[at]];
    case GX_F32:
        return ((const float *)matrix->data)[at];
    case GX_F64:
        return ((const double *)matrix->data)[at];
    default:
        return (double)gxi_ref_load(matrix, row, col);
    }
}

gxi_ref_number gxi_ref_load_number(const gxi_ref_matrix *matrix, int64_t row, int64_t col) {
    return (gxi_ref_number){gxi_ref_load_part(matrix, row, col, 0),
                            gxi_ref_load_part(matrix, row, col, 1)};
}

static int least_exponent(gx_dtype dtype) {
    return 2 - (1 << (gxi_dtype(dtype)->exponent_bits - 1));
}

double gxi_ref_least_normal(gx_dtype dtype) {
    return ldexp(1, least_exponent(dtype));
}

/* Codes count up with magnitude, so a fraction that rounds up carries into the exponent. */
static unsigned encode_narrow(double value, gx_dtype dtype) {
    static const unsigned overflow_code[] = {
        [GX_E4M3] = 0x7e, [GX_E5M2] = 0x7b, [GX_F16] = 0x7c00, [GX_BF16] = 0x7f80};
    const gxi_dtype_traits *traits = gxi_dtype(dtype);
    const unsigned sign_bit = 1U << (traits->exponent_bits + traits->fraction_bits);
    if (isnan(value))
        return sign_bit - 1;
    const double size = fabs(value) < 0x1p128 ? fabs(value) : 0x1p128;
    const int least = least_exponent(dtype), own = size == 0 ? least : ilogb(size);
    const int exponent = own > least ? own : least;
    const unsigned code = ((unsigned)(exponent - least) << traits->fraction_bits) +
                          (unsigned)rint(ldexp(size, traits->fraction_bits - exponent));
    return (signbit(value) ? sign_bit : 0) |
           (code < overflow_code[dtype] ? code : overflow_code[dtype]);
}

double gxi_ref_round(long double value, gx_dtype dtype) {
    if (dtype == GX_F64 || dtype == GX_C128)
        return (double)value;
    if (dtype == GX_F32 || dtype == GX_C64)
        return (float)value;
    return values_of[dtype][encode_narrow((double)value, dtype)];
}

void gxi_ref_store_number(const gxi_ref_matrix *matrix, int64_t row, int64_t col,
                          gxi_ref_number value) {
    const int64_t at = row * matrix->row_stride + col * matrix->col_stride;
    switch (matrix->dtype) {
    case GX_E4M3:
    case GX_E5M2:
        ((uint8_t *)matrix->data)[at] = (uint8_t)encode_narrow((double)value.real, matrix->dtype);
        break;
    case GX_F16:
    case GX_BF16:
        ((uint16_t *)matrix->data)[at] = (uint16_t)encode_narrow((double)value.real, matrix->dtype);
        break;
    case GX_F32:
        ((float *)matrix->data)[at] = (float)value.real;
        break;
    case GX_F64:
        ((double *)matrix->data)[at] = (double)value.real;
        break;
    case GX_C64:
        ((float *)matrix->data)[2 * at] = (float)value.real;
        ((float *)matrix->data)[2 * at + 1] = (float)value.imaginary;
        break;
    default:
        ((double *)matrix->data)[2 * at] = (double)value.real;
        ((double *)matrix->data)[2 * at + 1] = (double)value.imaginary;
    }
}
