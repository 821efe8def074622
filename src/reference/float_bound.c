#include "reference/float_bound.h"

#include "core/dtype.h"

#include <float.h>
#include <math.h>

/* fp8 tensor cores cut each of up to 128 terms to 13 bits below the largest one's leading bit. */
#define FP8_RELATIVE_ERROR (128 * 0x1p-13)
/* Each of two factors is rounded to 11 bits. */
#define TF32_RELATIVE_ERROR (0x1p-10 + 0x1p-22)

static long double size_of(long double real, long double imaginary) {
    return fabsl(real) + fabsl(imaginary);
}

static double least_normal_if_narrow(gx_dtype dtype) {
    const gxi_dtype_traits *traits = gxi_dtype(dtype);
    return traits->kind == GXI_REAL && traits->size < 4 ? gxi_ref_least_normal(dtype) : 0;
}

gxi_ref_bound gxi_ref_bound_of(const gxi_ref_gemm *gemm) {
    const bool wide = gxi_ref_sums_in_f64(gemm);
    const long double terms = (long double)(gxi_ref_parts(gemm) * gemm->k);
    gxi_ref_bound bound = {.gemm = gemm,
                           .alpha_size =
                               gemm->k ? size_of(gemm->alpha.real, gemm->alpha.imaginary) : 0,
                           .beta_size = size_of(gemm->beta.real, gemm->beta.imaginary),
                           .relative = (terms + 4) * (wide ? DBL_EPSILON : FLT_EPSILON),
                           .largest_sum = wide ? DBL_MAX : FLT_MAX,
                           .a_least_normal = least_normal_if_narrow(gemm->a_dtype),
                           .b_least_normal = least_normal_if_narrow(gemm->b_dtype),
                           .may_flush = gemm->a_dtype == GX_BF16 || gemm->tf32};
    if (gemm->chain != GX_NO_DTYPE) {
        bound.alpha_size = 1;
        bound.beta_size = 0;
    }
    if (gx_dtype_size(gemm->a_dtype) == 1 && gemm->k > 0)
        bound.relative += FP8_RELATIVE_ERROR;
    if (gemm->tf32 && gemm->k > 0)
        bound.relative += TF32_RELATIVE_ERROR;
    /* Each product and each partial sum may underflow, and so may the steps after them. */
    const long double lost = bound.may_flush ? 2 * FLT_MIN : wide ? DBL_TRUE_MIN : FLT_TRUE_MIN;
    bound.absolute = (bound.alpha_size * terms + bound.beta_size + 2) * lost;
    return bound;
}

/* Rounding keeps order, so this covers D's rounding, overflow and saturation alike. */
static bool part_is_near(long double value, long double tolerance, long double found,
                         gx_dtype dtype) {
    if (isnan(value))
        return isnan(found);
    if (found > value)
        return found <= value + tolerance || found <= gxi_ref_round(value + tolerance, dtype);
    return found >= value - tolerance || found >= gxi_ref_round(value - tolerance, dtype);
}

static bool is_finite(gxi_ref_number number) {
    return isfinite(number.real) && isfinite(number.imaginary);
}

static bool is_near(const gxi_ref_element *element, long double tolerance, gxi_ref_number found) {
    const gx_dtype dtype = element->place.d->dtype;
    const gxi_ref_number value = element->value;
    if (dtype != GX_C64 && dtype != GX_C128)
        return part_is_near(value.real, tolerance, found.real, dtype);
    /* Which part becomes NaN depends on how a complex product is spelled. */
    if (!is_finite(value))
        return !is_finite(found);
    return part_is_near(value.real, tolerance, found.real, dtype) &&
           part_is_near(value.imaginary, tolerance, found.imaginary, dtype);
}

/* What an element's unusual terms add to its bound. */
typedef struct term_survey {
    long double finite_size; /* the sum of |a||b| over the finite terms */
    long double flushable;   /* the same over those with a factor that may be flushed */
    bool flush_meets_infinity;
} term_survey;

/* Tensor cores align terms by their exponent fields, so a subnormal weighs as the least normal. */
static term_survey survey_terms(const gxi_ref_bound *bound, const gxi_ref_element *element) {
    const int64_t k = bound->gemm->k;
    const bool is_complex = gxi_ref_parts(bound->gemm) == 2;
    term_survey survey = {0};
    for (int64_t i = 0; i < k; i++) {
        const long double a = size_of(element->a[i], is_complex ? element->a[k + i] : 0);
        const long double b = size_of(element->b[i], is_complex ? element->b[k + i] : 0);
        const bool flushable = bound->may_flush && (a < FLT_MIN || b < FLT_MIN);
        if (!isfinite(a * b))
            survey.flush_meets_infinity |= flushable;
        else if (a * b != 0) {
            survey.finite_size += fmaxl(a, bound->a_least_normal) * fmaxl(b, bound->b_least_normal);
            survey.flushable += flushable ? a * b : 0;
        }
    }
    return survey;
}

long double gxi_ref_sum_tolerance(const gxi_ref_bound *bound, const gxi_ref_element *element,
                                  bool careful) {
    if (bound->gemm->sum == GX_I32 || bound->gemm->k == 0)
        return 0;
    if (!careful)
        return is_finite(element->value) ? bound->relative * element->sum_size + bound->absolute
                                         : 0;
    const term_survey survey = survey_terms(bound, element);
    if (survey.flush_meets_infinity || isinf(element->largest_scale) ||
        survey.finite_size * fmaxl(element->largest_scale, 1) * (1 + bound->relative) >
            bound->largest_sum)
        return INFINITY;
    return (bound->relative * survey.finite_size + survey.flushable) * element->largest_scale +
           bound->absolute;
}

bool gxi_ref_bound_allows(const gxi_ref_bound *bound, const gxi_ref_element *element,
                          gxi_ref_number found, long double *tolerance) {
    const long double added = bound->beta_size * size_of(element->c.real, element->c.imaginary);
    const bool finite = is_finite(element->value);
    *tolerance =
        finite ? bound->relative * (bound->alpha_size * element->sum_size + added) + bound->absolute
               : 0;
    if (is_near(element, *tolerance, found))
        return true;

    const term_survey survey = survey_terms(bound, element);
    const long double size = bound->alpha_size * survey.finite_size + (isfinite(added) ? added : 0);
    if (finite)
        *tolerance =
            bound->relative * size + bound->absolute + bound->alpha_size * survey.flushable;
    if (is_near(element, *tolerance, found) || (survey.flush_meets_infinity && isnan(found.real)))
        return true;
    /* In some order of addition, a partial sum overflows. */
    const bool may_overflow =
        fmaxl(size, survey.finite_size) * (1 + bound->relative) > bound->largest_sum;
    return may_overflow && (finite ? !is_finite(found) : isnan(found.real));
}
