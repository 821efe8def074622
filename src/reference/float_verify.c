/* Holds elements of D to their bound: all of a small product's, and a sample of a large one's.
 * Projections would not do, since the bounds of a whole row add up to more than a wrong tile. */
#include "core/arithmetic.h"
#include "core/status.h"
#include "reference/chain_reference.h"
#include "reference/float_bound.h"
#include "reference/layernorm_reference.h"

#include <inttypes.h>
#include <math.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>

enum { MOST_PRODUCTS = 1 << 27, LARGEST_BLOCK = 16 };

#define NONE_WRONG INT64_MAX

typedef struct float_check {
    gxi_ref_bound bound;
    int block_bits; /* one element is checked in each square block whose side is 2^this */
    /* The wrong element that comes first, so that the report does not depend on the threads. */
    _Atomic int64_t first_wrong;
    gxi_ref_number found, right;
    long double tolerance;
    pthread_mutex_t lock;
} float_check;

static int choose_block_bits(const gxi_ref_gemm *gemm) {
    int bits = 0;
    for (int side = 1; side < LARGEST_BLOCK; side *= 2, bits++)
        if (gemm->batch * gxi_ceil_div(gemm->m, side) * gxi_ceil_div(gemm->n, side) <=
            MOST_PRODUCTS / gxi_max(gemm->k, 1))
            break;
    return bits;
}

/* Whether `index` is the one chosen from its block on this `turn`. The last block may be short. */
static bool is_chosen(int64_t index, int64_t length, int bits, int64_t turn) {
    const int64_t side = (int64_t)1 << bits, start = index & -side;
    return index - start == (start + side <= length ? turn & (side - 1) : turn % (length - start));
}

static int64_t index_of(const gxi_ref_gemm *gemm, const gxi_ref_place *place) {
    return (place->batch * gemm->m + place->row) * gemm->n + place->col;
}

/* The chosen element moves from block to block, so that every row and column takes its turn. */
static bool wants(void *closure, const gxi_ref_place *place) {
    float_check *check = closure;
    const gxi_ref_gemm *gemm = check->bound.gemm;
    const int bits = check->block_bits;
    if (index_of(gemm, place) > check->first_wrong)
        return false;
    if (is_chosen(place->row, gemm->m, bits, (place->col >> bits) + place->batch) &&
        is_chosen(place->col, gemm->n, bits, (place->row >> bits) + (place->batch >> bits)))
        return true;
    return !isfinite(gxi_ref_load_part(place->d, place->row, place->col, 0)) ||
           !isfinite(gxi_ref_load_part(place->d, place->row, place->col, 1));
}

static void judge(void *closure, const gxi_ref_element *element) {
    float_check *check = closure;
    const gxi_ref_place *place = &element->place;
    gxi_ref_number found = gxi_ref_load_number(place->d, place->row, place->col),
                   right = element->value;
    long double tolerance;
    if (check->bound.gemm->chain != GX_NO_DTYPE
            ? gxi_ref_chain_allows(&check->bound, element, &found.real, &right.real, &tolerance)
            : gxi_ref_bound_allows(&check->bound, element, found, &tolerance))
        return;
    const int64_t index = index_of(check->bound.gemm, place);
    pthread_mutex_lock(&check->lock);
    if (index < check->first_wrong) {
        check->first_wrong = index;
        check->found = found;
        check->right = right;
        check->tolerance = tolerance;
    }
    pthread_mutex_unlock(&check->lock);
}

typedef struct number_text {
    char text[64];
} number_text;

static number_text text_of(const gxi_ref_gemm *gemm, gxi_ref_number number) {
    const int digits = gemm->chain == GX_I64 ? 19 : gxi_ref_sums_in_f64(gemm) ? 17 : 9;
    number_text out;
    if (gxi_ref_parts(gemm) == 2)
        snprintf(out.text, sizeof out.text, "%.*Lg%+.*Lgi", digits, number.real, digits,
                 number.imaginary);
    else
        snprintf(out.text, sizeof out.text, "%.*Lg", digits, number.real);
    return out;
}

gx_status gxi_ref_verify_floats(const gxi_ref_gemm *gemm) {
    float_check check = {.bound = gxi_ref_bound_of(gemm),
                         .block_bits = choose_block_bits(gemm),
                         .first_wrong = NONE_WRONG,
                         .lock = PTHREAD_MUTEX_INITIALIZER};
    GXI_TRY((gemm->layernorm ? gxi_ref_walk_normalised : gxi_ref_walk_floats)(
        gemm, &(gxi_ref_float_walk){wants, judge, &check}));
    const int64_t index = check.first_wrong;
    if (index == NONE_WRONG)
        return GX_OK;
    return GXI_FAIL(GX_ERROR_MISMATCH,
                    "D: matrix %" PRId64 ", row %" PRId64 ", column %" PRId64
                    " is %s but should be %s, give or take %.3Lg and its rounding",
                    index / gemm->n / gemm->m, index / gemm->n % gemm->m, index % gemm->n,
                    text_of(gemm, check.found).text, text_of(gemm, check.right).text,
                    check.tolerance);
}
