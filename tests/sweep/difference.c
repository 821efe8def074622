#include "sweep/difference.h"

#include "common/util.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { EXAMPLES = 4 };

typedef struct place {
    int64_t matrix, row, col;
} place;

static bool same_value(double one, double other) {
    return one == other || (isnan(one) && isnan(other));
}

bool differs_in_bits(const void *found, const void *right, gx_dtype dtype) {
    return memcmp(found, right, gx_dtype_size(dtype)) != 0;
}

bool differs_in_value(const void *found, const void *right, gx_dtype dtype) {
    if (is_integer(dtype))
        return differs_in_bits(found, right, dtype);
    const number is = number_load(found, dtype), should = number_load(right, dtype);
    return !same_value(is.real, should.real) || !same_value(is.imaginary, should.imaginary);
}

bool differs_widely(const void *found, const void *right, gx_dtype dtype) {
    const number is = number_load(found, dtype), should = number_load(right, dtype);
    const double share = fmax(ldexp(2, -float_format_of(dtype).fraction_bits), 1e-3);
    const double distance = hypot(is.real - should.real, is.imaginary - should.imaginary);
    return differs_in_value(found, right, dtype) &&
           !(isfinite(distance) && distance <= share * (1 + hypot(should.real, should.imaginary)));
}

static void print_element(const void *element, gx_dtype dtype, FILE *out) {
    const number value = number_load(element, dtype);
    const int digits = is_integer(dtype) || float_format_of(dtype).fraction_bits > 23 ? 17 : 9;
    if (dtype == GX_I64)
        fprintf(out, "%" PRId64, *(const int64_t *)element);
    else if (is_complex(dtype))
        fprintf(out, "%.*g%+.*gi", digits, value.real, digits, value.imaginary);
    else
        fprintf(out, "%.*g", digits, value.real);
}

int64_t report_wrong_elements(const placed_tensor *d, const unsigned char *found,
                              const unsigned char *right, element_test is_wrong, FILE *out) {
    if (memcmp(found, right, d->bytes) == 0)
        return 0;
    const gx_tensor view = view_in_block(d, found);
    const int64_t rows = view.shape[view.rank - 2], cols = view.shape[view.rank - 1];
    int64_t wrong = 0, index = 0;
    place low = {INT64_MAX, INT64_MAX, INT64_MAX}, high = {0};
    for (element_cursor at = first_element(&view); at.element; next_element(&at), index++) {
        const unsigned char *should = right + (at.element - found);
        if (!is_wrong(at.element, should, view.dtype))
            continue;
        const place here = {index / cols / rows, index / cols % rows, index % cols};
        if (wrong++ < EXAMPLES) {
            fprintf(out, "D[%" PRId64 "][%" PRId64 "][%" PRId64 "] is ", here.matrix, here.row,
                    here.col);
            print_element(at.element, view.dtype, out);
            fputs(", not ", out);
            print_element(should, view.dtype, out);
            fputs("; ", out);
        }
        low = (place){min64(low.matrix, here.matrix), min64(low.row, here.row),
                      min64(low.col, here.col)};
        high = (place){here.matrix, max64(high.row, here.row), max64(high.col, here.col)};
    }
    if (wrong)
        fprintf(out,
                "%" PRId64 " of %" PRId64 " elements wrong in matrices %" PRId64 "-%" PRId64
                ", rows %" PRId64 "-%" PRId64 ", columns %" PRId64 "-%" PRId64 ". ",
                wrong, index, low.matrix, high.matrix, low.row, high.row, low.col, high.col);
    return wrong;
}

int64_t report_stray_writes(const placed_tensor *d, const unsigned char *found,
                            unsigned char *before, FILE *out) {
    if (memcmp(found, before, d->bytes) == 0)
        return 0;
    const gx_tensor view = view_in_block(d, before);
    for (element_cursor at = first_element(&view); at.element; next_element(&at))
        memcpy(at.element, found + (at.element - before), at.size);
    if (memcmp(found, before, d->bytes) == 0)
        return 0;
    size_t stray = 0, first = 0;
    for (size_t at = 0; at < d->bytes; at++)
        if (found[at] != before[at] && stray++ == 0)
            first = at;
    fprintf(out, "%zu bytes outside D's elements were written, from byte %zu of its block. ", stray,
            first);
    return (int64_t)stray;
}
