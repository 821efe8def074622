#include "reference/layernorm_reference.h"

#include "core/arithmetic.h"
#include "core/status.h"
#include "reference/chain_reference.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

enum { MOST_PRODUCTS = 1 << 27, MOST_SPACING = 63 };

typedef struct kept_rows {
    gxi_ref_bound bound;
    int64_t spacing; /* of the rows that are kept, through all matrices */
    gxi_ref_estimate *values;
} kept_rows;

static int64_t row_number(const kept_rows *kept, const gxi_ref_place *place) {
    return place->batch * kept->bound.gemm->m + place->row;
}

static bool is_kept(void *closure, const gxi_ref_place *place) {
    const kept_rows *kept = closure;
    return row_number(kept, place) % kept->spacing == 0;
}

static void keep(void *closure, const gxi_ref_element *element) {
    const kept_rows *kept = closure;
    const gxi_ref_gemm *gemm = kept->bound.gemm;
    const gxi_ref_place *place = &element->place;
    const gxi_ref_estimate sum = {element->value.real,
                                  gxi_ref_sum_tolerance(&kept->bound, element, true)};
    kept->values[row_number(kept, place) / kept->spacing * gemm->n + place->col] =
        gxi_ref_follow_steps(gemm, place, sum);
}

/* If each value may move by e, so may the mean, and the deviation by no more. A device's own sums
 * add to that. Where the deviation itself is in doubt, nothing can be said. */
static void visit_row(const gxi_ref_gemm *gemm, const gxi_ref_float_walk *walk, int64_t number,
                      const gxi_ref_estimate *values) {
    const long double n = (long double)gemm->n,
                      eps = gemm->chain == GX_F64 ? DBL_EPSILON : FLT_EPSILON;
    long double mean = 0, variance = 0, moved = 0;
    for (int64_t j = 0; j < gemm->n; j++) {
        mean += values[j].value / n;
        const long double size = isfinite(values[j].value) ? fabsl(values[j].value) : 0;
        moved = fmaxl(moved, values[j].error + eps * size / 2);
    }
    for (int64_t j = 0; j < gemm->n; j++)
        variance += (values[j].value - mean) * (values[j].value - mean) / n;
    const long double deviation =
        sqrtl(variance + (gemm->layernorm->epsilon ? gemm->layernorm->epsilon : 1e-5));
    const long double relative = isinf(moved) || 4 * moved > deviation
                                     ? INFINITY
                                     : 3 * moved / deviation + (8 + sqrtl(n)) * eps;

    const gxi_ref_matrix d = gxi_ref_gemm_matrix(gemm, GXI_D, number / gemm->m);
    for (int64_t j = 0; j < gemm->n; j++) {
        const long double normal = (values[j].value - mean) / deviation;
        const long double error = isinf(relative) ? INFINITY
                                  : isnan(normal) ? 0
                                                  : relative * (1 + fabsl(normal));
        walk->visit(walk->closure,
                    &(gxi_ref_element){.place = {&d, number / gemm->m, number % gemm->m, j},
                                       .value = {normal, 0},
                                       .error = error});
    }
}

gx_status gxi_ref_walk_normalised(const gxi_ref_gemm *gemm, const gxi_ref_float_walk *walk) {
    const int64_t rows = gemm->batch * gemm->m;
    const int64_t wanted = rows * gemm->n / (MOST_PRODUCTS / gxi_max(gemm->k, 1) + 1);
    /* An odd spacing reaches every row of a tile. */
    kept_rows kept = {gxi_ref_bound_of(gemm), walk->wants ? gxi_min(wanted | 1, MOST_SPACING) : 1,
                      NULL};
    kept.values =
        malloc((size_t)(gxi_ceil_div(rows, kept.spacing) * gemm->n + 1) * sizeof *kept.values);
    if (!kept.values)
        return GXI_FAIL(GX_ERROR_OUT_OF_MEMORY,
                        "the reference has no memory for a layernorm's rows");
    const gx_status status = gxi_ref_walk_floats(gemm, &(gxi_ref_float_walk){is_kept, keep, &kept});
    for (int64_t row = 0; status == GX_OK && row < rows; row += kept.spacing)
        visit_row(gemm, walk, row, kept.values + row / kept.spacing * gemm->n);
    free(kept.values);
    return status;
}
