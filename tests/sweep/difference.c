#include "sweep/difference.h"

#include "common/shape.h"
#include "common/util.h"

#include <inttypes.h>
#include <string.h>

enum { EXAMPLES = 4 };

typedef struct place {
    int64_t matrix, row, col;
} place;

int64_t load_output(const unsigned char *at, gx_dtype dtype) {
    return dtype == GX_I32 ? *(const int32_t *)at : *(const int64_t *)at;
}

static int64_t element_offset(const gx_tensor *view, int64_t index) {
    int64_t offset = 0;
    for (int axis = view->rank - 1; axis >= 0; axis--) {
        offset += index % view->shape[axis] * view->strides[axis];
        index /= view->shape[axis];
    }
    return offset;
}

/* Mends each wrong element as it goes, so that only stray writes remain. */
static void describe_elements(const gx_tensor *view, unsigned char *found,
                              const unsigned char *right, FILE *out) {
    const int64_t rows = view->shape[view->rank - 2], cols = view->shape[view->rank - 1];
    const size_t size = gx_dtype_size(view->dtype);
    const int64_t elements = element_count(view);
    int64_t wrong = 0;
    place low = {INT64_MAX, INT64_MAX, INT64_MAX}, high = {0};
    for (int64_t index = 0; index < elements; index++) {
        const int64_t at = element_offset(view, index) * (int64_t)size;
        const int64_t is = load_output(found + at, view->dtype),
                      should = load_output(right + at, view->dtype);
        if (is == should)
            continue;
        const place here = {index / cols / rows, index / cols % rows, index % cols};
        if (wrong++ < EXAMPLES)
            fprintf(out,
                    "D[%" PRId64 "][%" PRId64 "][%" PRId64 "] is %" PRId64 ", not %" PRId64 "; ",
                    here.matrix, here.row, here.col, is, should);
        low = (place){min64(low.matrix, here.matrix), min64(low.row, here.row),
                      min64(low.col, here.col)};
        high = (place){here.matrix, max64(high.row, here.row), max64(high.col, here.col)};
        memcpy(found + at, right + at, size);
    }
    fprintf(out, "%" PRId64 " of %" PRId64 " elements wrong", wrong, elements);
    if (wrong)
        fprintf(out,
                " in matrices %" PRId64 "-%" PRId64 ", rows %" PRId64 "-%" PRId64
                ", columns %" PRId64 "-%" PRId64,
                low.matrix, high.matrix, low.row, high.row, low.col, high.col);
}

void describe_difference(const placed_tensor *d, unsigned char *found, const unsigned char *right,
                         char *text, size_t size) {
    gx_tensor view;
    require_ok(gx_tensor_resolve(&d->tensor, &view));
    FILE *out = fmemopen(text, size, "w");
    describe_elements(&view, found + d->offset, right + d->offset, out);
    size_t stray = 0, first = 0;
    for (size_t at = 0; at < d->bytes; at++)
        if (found[at] != right[at] && stray++ == 0)
            first = at;
    if (stray)
        fprintf(out, "; %zu bytes outside D's elements were written, from byte %zu of its block",
                stray, first);
    fclose(out);
}
