/* Faults in the multiplying and the summing. */
#include "common/util.h"
#include "explain/causes.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

enum { TF32_BITS = 11, F32_BITS = 24 };

/* What saturating takes from the sum of a row and a column. `shift` is added to the former. */
static int64_t lost_in_pairs(const int16_t *a, const int16_t *b, int64_t pairs, int32_t shift) {
    int64_t lost = 0;
    for (int64_t p = 0; p < pairs; p++) {
        const int32_t sum = (a[2 * p] + shift) * b[2 * p] + (a[2 * p + 1] + shift) * b[2 * p + 1];
        lost += sum - (sum > INT16_MAX ? INT16_MAX : sum < INT16_MIN ? INT16_MIN : sum);
    }
    return lost;
}

static int16_t *shorts_of(const factor *self, int64_t k) {
    int16_t *terms = allocate_or_exit((size_t)(self->lines * k) * sizeof *terms);
    for (int64_t i = 0; i < self->lines * k; i++)
        terms[i] = (int16_t)self->terms[i];
    return terms;
}

static bool pairs_agree(const suspect *result, const int16_t *a, const int16_t *b,
                        const int32_t shifts[2]) {
    const evidence *of = result->of;
    for (int64_t i = -result->sample_count; i < of->m * of->n; i++) {
        const int64_t index = i < 0 ? result->samples[i + result->sample_count] : i;
        const int16_t *row = a + index / of->n * of->k, *column = b + index % of->n * of->k;
        const int64_t lost = shifts[1] ? lost_in_pairs(column, row, of->k / 2, shifts[1])
                                       : lost_in_pairs(row, column, of->k / 2, shifts[0]);
        if (!agrees(result, index, of->exact[index] - (double)lost))
            return false;
    }
    return true;
}

/* vpmaddubsw takes one unsigned factor, so libraries add 128 to a signed one and correct the sum.
 */
bool find_saturated_pairs(const suspect *result, sentence *cause) {
    const evidence *of = result->of;
    if (!of->is_integer)
        return false;
    const int32_t ways[][2] = {
        {0, 0}, {of->a.dtype == GX_I8 ? 128 : 0, 0}, {0, of->b.dtype == GX_I8 ? 128 : 0}};
    int16_t *a = shorts_of(&of->a, of->k), *b = shorts_of(&of->b, of->k);
    for (int way = 0; way < COUNT(ways) && !cause->text[0]; way++)
        if (pairs_agree(result, a, b, ways[way]))
            add_words(cause,
                      "adjacent products were added with int16 saturation, as by vpmaddubsw%s",
                      way == 0   ? ""
                      : way == 1 ? ", with 128 added to A"
                                 : ", with 128 added to B");
    free(a);
    free(b);
    return cause->text[0];
}

bool find_missed_tail(const suspect *result, sentence *cause) {
    const evidence *of = result->of;
    double *a = centred_terms(&of->a, of->k), *b = centred_terms(&of->b, of->k);
    double sums[COUNT(result->samples)] = {0};
    int64_t length = -1; /* the longest that fits the samples */
    for (int64_t p = 0; p < of->k; p++) {
        bool fits = true;
        for (int i = 0; i < result->sample_count; i++) {
            const int64_t index = result->samples[i];
            fits &= agrees(result, index, sums[i]);
            sums[i] += a[index / of->n * of->k + p] * b[index % of->n * of->k + p];
        }
        length = fits ? p : length;
    }
    double *product = length >= 0 ? product_of(of, a, b, length) : NULL;
    if (product && all_agree(result, product)) {
        if (length == 0)
            add_words(cause, "nothing was summed: the result is all zeros");
        else
            add_words(cause,
                      "the tail of k was missed: only the first %" PRId64 " of %" PRId64
                      " terms were summed",
                      length, of->k);
    }
    free(product);
    free(a);
    free(b);
    return cause->text[0];
}

static double with_bits(double value, int bits, double (*rounding)(double)) {
    int exponent;
    const double fraction = frexp(value, &exponent);
    return ldexp(rounding(ldexp(fraction, bits)), exponent - bits);
}

static double *rounded_terms(const factor *self, int64_t k, double (*rounding)(double)) {
    double *terms = centred_terms(self, k);
    for (int64_t i = 0; i < self->lines * k; i++)
        terms[i] = with_bits(terms[i], TF32_BITS, rounding);
    return terms;
}

bool find_tf32_inputs(const suspect *result, sentence *cause) {
    double (*const roundings[])(double) = {nearbyint, round, trunc};
    const evidence *of = result->of;
    for (int way = 0; way < COUNT(roundings) && !of->is_integer && !cause->text[0]; way++) {
        double *a = rounded_terms(&of->a, of->k, roundings[way]),
               *b = rounded_terms(&of->b, of->k, roundings[way]);
        double *product = product_of(of, a, b, of->k);
        if (all_agree(result, product))
            add_words(cause, "A and B were %s to TF32's 11 bits",
                      roundings[way] == trunc ? "cut" : "rounded");
        free(a);
        free(b);
        free(product);
    }
    return cause->text[0];
}

/* The order of such a sum is not known, so it cannot be repeated. But each element must be a number
 * of that precision, and each error of the size that its roundings leave. */
static bool looks_summed_in(const suspect *result, const double *sizes, int bits) {
    const evidence *of = result->of;
    for (int64_t i = 0; i < of->m * of->n; i++) {
        const double found = result->values[i];
        /* An integer sum is exact until some part of it outgrows the precision. */
        const bool may_round = !of->is_integer || sizes[i] > ldexp(1, bits);
        const double allowed = may_round * (2 * sqrt((double)of->k) + 2) * ldexp(sizes[i], -bits);
        const double slack =
            of->is_integer ? 0
                           : result->rounding.relative * fabs(found) + result->rounding.absolute;
        if (!(fabs(found - of->exact[i]) <= fmin(allowed, sizes[i] / 16) + slack) ||
            fabs(found - with_bits(found, bits, nearbyint)) > slack)
            return false;
    }
    return true;
}

bool find_float_sum(const suspect *result, sentence *cause) {
    const evidence *of = result->of;
    double *a = centred_terms(&of->a, of->k), *b = centred_terms(&of->b, of->k);
    for (int64_t i = 0; i < of->m * of->k; i++)
        a[i] = fabs(a[i]);
    for (int64_t i = 0; i < of->n * of->k; i++)
        b[i] = fabs(b[i]);
    double *sizes = product_of(of, a, b, of->k);
    /* Narrow results have few bits whatever the sum had. */
    const bool shows_bits = of->is_integer || gx_dtype_size(of->a.dtype) >= sizeof(float);
    if ((of->is_integer || of->a.dtype == GX_F64) && looks_summed_in(result, sizes, F32_BITS))
        add_words(cause, "the sum passed through f32, which keeps 24 bits");
    else if (shows_bits && looks_summed_in(result, sizes, TF32_BITS))
        add_words(cause, "the sum passed through TF32 or f16, which keep 11 bits");
    free(a);
    free(b);
    free(sizes);
    return cause->text[0];
}
