#include "explain/evidence.h"

#include "common/number.h"
#include "common/shape.h"
#include "common/util.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void add_words(sentence *to, const char *format, ...) {
    const size_t used = strlen(to->text);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(to->text + used, sizeof to->text - used, format, arguments);
    va_end(arguments);
}

double *allocate_doubles(int64_t count) {
    return allocate_or_exit((size_t)count * sizeof(double));
}

static double *doubles_of(gx_tensor matrix, bool by_columns) {
    const int64_t lines = matrix.shape[by_columns], length = matrix.shape[!by_columns];
    const int64_t size = (int64_t)gx_dtype_size(matrix.dtype);
    double *values = allocate_doubles(lines * length);
    for (int64_t line = 0; line < lines; line++)
        for (int64_t i = 0; i < length; i++)
            values[line * length + i] =
                number_load((char *)matrix.data + size * (line * matrix.strides[by_columns] +
                                                          i * matrix.strides[!by_columns]),
                            matrix.dtype)
                    .real;
    return values;
}

static factor factor_of(const gx_tensor *matrix, const gx_tensor *zero_point, bool is_b) {
    factor made = {matrix->dtype, matrix->shape[is_b], doubles_of(*matrix, is_b),
                   allocate_doubles(matrix->shape[is_b]), false};
    for (int64_t line = 0; line < made.lines; line++) {
        made.zeros[line] = zero_point->dtype
                               ? number_load(element_at(zero_point, line), zero_point->dtype).real
                               : 0;
        made.has_zeros |= made.zeros[line] != 0;
    }
    return made;
}

double *centred_terms(const factor *self, int64_t k) {
    double *terms = allocate_doubles(self->lines * k);
    for (int64_t line = 0; line < self->lines; line++)
        for (int64_t p = 0; p < k; p++)
            terms[line * k + p] = self->terms[line * k + p] - self->zeros[line];
    return terms;
}

double *product_of(const evidence *self, const double *a, const double *b, int64_t k) {
    double *product = allocate_doubles(self->m * self->n);
    const gx_gemm_desc desc = {
        .a =
            &(gx_tensor){(void *)a, GX_F64, .rank = 2, .shape = {self->m, k}, .strides = {self->k}},
        .b =
            &(gx_tensor){
                (void *)b, GX_F64, GX_COLUMN_MAJOR, 2, {k, self->n}, .strides = {1, self->k}},
        .d = &(gx_tensor){product, GX_F64, .rank = 2, .shape = {self->m, self->n}}};
    require_ok(gx_gemm(self->context, &desc, NULL));
    return product;
}

/* The library has the sentences for dtypes, shapes and zero points that do not go together. */
static void check(gx_context *context, const factors *given) {
    const gx_tensor *a = &given->a.tensor, *b = &given->b.tensor;
    if (a->rank != 2 || b->rank != 2 || is_complex(a->dtype) || element_count(a) == 0 ||
        element_count(b) == 0)
        fatal(EXIT_BAD_INPUT,
              "explain takes two real matrices that are not empty, but A is %s %s and B is %s %s",
              gx_dtype_name(a->dtype), shape_text_of(a).text, gx_dtype_name(b->dtype),
              shape_text_of(b).text);
    gx_tensor d;
    const gx_gemm_desc desc = {
        .a = a,
        .b = b,
        .d = &d,
        .a_zero_point = given->a_zero_point.bytes ? &given->a_zero_point.tensor : NULL,
        .b_zero_point = given->b_zero_point.bytes ? &given->b_zero_point.tensor : NULL};
    require_ok(gx_gemm_result(&desc, &d));
    require_ok(gx_gemm_workspace_size(context, &desc, &(size_t){0}));
}

evidence gather_evidence(gx_context *context, const factors *given) {
    check(context, given);
    const gx_tensor *a = &given->a.tensor, *b = &given->b.tensor;
    evidence self = {context,
                     a->shape[0],
                     b->shape[1],
                     a->shape[1],
                     factor_of(a, &given->a_zero_point.tensor, false),
                     factor_of(b, &given->b_zero_point.tensor, true),
                     .is_integer = is_integer(a->dtype)};
    double *rows = centred_terms(&self.a, self.k), *columns = centred_terms(&self.b, self.k);
    self.exact = product_of(&self, rows, columns, self.k);
    if (!self.is_integer) {
        for (int64_t i = 0; i < self.m * self.k; i++)
            rows[i] *= rows[i];
        for (int64_t i = 0; i < self.n * self.k; i++)
            columns[i] *= columns[i];
        self.spread = product_of(&self, rows, columns, self.k);
        for (int64_t i = 0; i < self.m * self.n; i++)
            self.spread[i] = sqrt(self.spread[i]);
    }
    free(rows);
    free(columns);
    return self;
}

void free_evidence(const evidence *self) {
    double *const all[] = {self->a.terms, self->a.zeros, self->b.terms,
                           self->b.zeros, self->exact,   self->spread};
    for (int i = 0; i < COUNT(all); i++)
        free(all[i]);
}

bool agrees(const suspect *self, int64_t index, double value) {
    const evidence *of = self->of;
    const double found = self->values[index];
    if (found == value || of->is_integer || !isfinite(value))
        return found == value || (isnan(found) && isnan(value));
    /* The worst case, of k eps, is too loose to show a sum in TF32. fp8 keeps 14 bits in runs. */
    const double eps = of->a.dtype == GX_F64             ? 0x1p-52
                       : gx_dtype_size(of->a.dtype) == 1 ? 0x1p-14
                                                         : 0x1p-23;
    return fabs(found - value) <=
           (8 * sqrt((double)of->k) + 4) * eps * fmax(fabs(value), of->spread[index]) +
               self->rounding.relative * fabs(value) + self->rounding.absolute;
}

bool all_agree(const suspect *self, const double *values) {
    for (int64_t i = 0; i < self->of->m * self->of->n; i++)
        if (!agrees(self, i, values[i]))
            return false;
    return true;
}

suspect suspect_of(const evidence *of, const host_array *result, print_error printing) {
    const gx_tensor *d = &result->tensor;
    if (d->rank != 2 || is_complex(d->dtype))
        fatal(EXIT_BAD_INPUT, "a result must be a real matrix, and not %s %s",
              gx_dtype_name(d->dtype), shape_text_of(d).text);
    suspect self = {of, doubles_of(*d, false), .rounding = printing};
    /* Text is read as f64, but was most likely written as A's dtype. */
    const bool was_text = printing.relative > 0 && gx_dtype_size(of->a.dtype) > 1;
    const float_format format = float_format_of(was_text ? of->a.dtype : d->dtype);
    if (format.fraction_bits) {
        self.rounding.relative += ldexp(1, -format.fraction_bits - 1);
        self.rounding.absolute += ldexp(1, format.least_exponent - format.fraction_bits);
    }
    const int64_t all = of->m * of->n;
    const int half = COUNT(self.samples) / 2;
    random_source random = {1};
    for (int64_t i = 0; i < all; i++) {
        if (!is_wrong(&self, i))
            continue;
        const int64_t place = self.wrong_count < half
                                  ? self.wrong_count
                                  : random_between(&random, 0, self.wrong_count);
        if (place < half)
            self.samples[place] = i;
        self.wrong_count++;
    }
    for (self.sample_count = (int)min64(self.wrong_count, half);
         self.sample_count < COUNT(self.samples);)
        self.samples[self.sample_count++] = random_between(&random, 0, all - 1);
    return self;
}
