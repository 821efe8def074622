#include "reference/float_reference.h"

#include "core/arithmetic.h"
#include "core/status.h"
#include "reference/chain_reference.h"
#include "reference/layernorm_reference.h"
#include "validate/gemm_tensors.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

enum {
    BAND = 16, /* lines are copied out this many at a time, which suits the cache in any layout */
    FEWEST_PARALLEL_PRODUCTS = 1 << 22,
    FEWEST_PARALLEL_MATRICES = 32
};

typedef struct dot_product {
    long double sum, size;
} dot_product;

/* A double holds the product of two f32 exactly. */
static dot_product dot_in_double(const double *a, const double *b, int64_t k) {
    enum { LANES = 4 }; /* independent sums, which compilers can vectorise */
    double sum[LANES] = {0}, size[LANES] = {0};
    int64_t i = 0;
    for (; i + LANES <= k; i += LANES) {
#pragma omp simd
        for (int lane = 0; lane < LANES; lane++) {
            sum[lane] += a[i + lane] * b[i + lane];
            size[lane] += fabs(a[i + lane] * b[i + lane]);
        }
    }
    double total = sum[0] + sum[1] + sum[2] + sum[3];
    double total_size = size[0] + size[1] + size[2] + size[3];
    for (; i < k; i++) {
        total += a[i] * b[i];
        total_size += fabs(a[i] * b[i]);
    }
    return (dot_product){total, total_size};
}

static dot_product dot_in_long_double(const double *a, const double *b, int64_t k) {
    dot_product dot = {0};
    for (int64_t i = 0; i < k; i++) {
        const long double product = (long double)a[i] * b[i];
        dot.sum += product;
        dot.size += fabsl(product);
    }
    return dot;
}

/* A real factor scales each part alone, so that an infinite part makes no NaN of the other. */
static gxi_ref_number scaled(gxi_scalar factor, gxi_ref_number number) {
    gxi_ref_number result = {factor.real * number.real, factor.real * number.imaginary};
    if (factor.imaginary != 0) {
        result.real -= factor.imaginary * number.imaginary;
        result.imaginary += factor.imaginary * number.real;
    }
    return result;
}

/* For integers, with each rounding that a device makes. */
static void evaluate_blocks(const gxi_ref_gemm *gemm, gxi_ref_element *element) {
    const gxi_ref_place *place = &element->place;
    const gxi_ref_matrix a = gxi_ref_gemm_matrix(gemm, GXI_A_BLOCKS, place->batch);
    const gxi_ref_matrix b = gxi_ref_gemm_matrix(gemm, GXI_B_BLOCKS, place->batch);
    const int64_t *a_block = gemm->desc->a_scale_block, *b_block = gemm->desc->b_scale_block;
    const gx_dtype kept = gemm->sum == GX_I32 ? GX_F32 : GX_F64;
    long double total = 0;
    element->sum_size = element->largest_scale = 0;
    for (int64_t first = 0, block = 0; first < gemm->k; first += a_block[1], block++) {
        const dot_product dot = dot_in_double(element->a + first, element->b + first,
                                              gxi_min(a_block[1], gemm->k - first));
        const long double scale =
            gxi_ref_round(gxi_ref_load_part(&a, place->row / a_block[0], block, 0) *
                              gxi_ref_load_part(&b, block, place->col / b_block[1], 0),
                          GX_F32);
        total = gxi_ref_round(total + gxi_ref_round(dot.sum * scale, kept), kept);
        element->sum_size += dot.size * fabsl(scale);
        element->largest_scale = fmaxl(element->largest_scale, fabsl(scale));
    }
    element->value = (gxi_ref_number){total, 0};
}

static void evaluate(const gxi_ref_gemm *gemm, gxi_ref_element *element) {
    dot_product (*const dot)(const double *, const double *, int64_t) =
        gxi_ref_sums_in_f64(gemm) ? dot_in_long_double : dot_in_double;
    const double *a = element->a, *b = element->b;
    const int64_t k = gemm->k;
    const dot_product reals = dot(a, b, k);
    gxi_ref_number sum = {reals.sum, 0};
    element->sum_size = reals.size;
    if (gxi_ref_parts(gemm) == 2) {
        const dot_product imaginaries = dot(a + k, b + k, k);
        const dot_product cross[] = {dot(a, b + k, k), dot(a + k, b, k)};
        sum = (gxi_ref_number){reals.sum - imaginaries.sum, cross[0].sum + cross[1].sum};
        element->sum_size += imaginaries.size + cross[0].size + cross[1].size;
    }
    if (gemm->chain != GX_NO_DTYPE) {
        element->value = sum;
        return;
    }
    const gxi_ref_number product = k == 0 ? sum : scaled(gemm->alpha, sum);
    const gxi_ref_number added = scaled(gemm->beta, element->c);
    element->value =
        (gxi_ref_number){product.real + added.real, product.imaginary + added.imaginary};
}

/* Copies out rows [first, end) of `matrix`, each in the form of a gxi_ref_element's terms. */
static void copy_rows(const gxi_ref_gemm *gemm, const gxi_ref_matrix *matrix,
                      const gxi_ref_matrix *zero_points, bool conjugated, int64_t first,
                      int64_t end, double *terms) {
    const int64_t k = gemm->k, parts = gxi_ref_parts(gemm);
    for (int64_t left = 0; left < k; left += BAND)
        for (int64_t row = first; row < end; row++)
            for (int part = 0; part < parts; part++)
                for (int64_t i = left; i < gxi_min(left + BAND, k); i++)
                    terms[((row - first) * parts + part) * k + i] =
                        (conjugated && part == 1 ? -1 : 1) *
                            gxi_ref_load_part(matrix, row, i, part) -
                        (gemm->sum == GX_I32 ? (double)gxi_ref_load(zero_points, row, 0) : 0);
}

static double *allocate_lines(const gxi_ref_gemm *gemm, int64_t lines) {
    /* The extra term keeps the size from being 0. */
    return malloc((size_t)(lines * gxi_ref_parts(gemm) * gemm->k + 1) * sizeof(double));
}

/* This and walk_matrix return false when memory runs out. */
static bool walk_band(const gxi_ref_gemm *gemm, const gxi_ref_float_walk *walk, int64_t batch,
                      int64_t first, const double *b_columns) {
    const int64_t end = gxi_min(first + BAND, gemm->m), line = gxi_ref_parts(gemm) * gemm->k;
    double *a_rows = allocate_lines(gemm, end - first);
    if (!a_rows)
        return false;
    const gxi_ref_matrix a = gxi_ref_gemm_matrix(gemm, GXI_A, batch);
    const gxi_ref_matrix c = gxi_ref_gemm_matrix(gemm, GXI_C, batch);
    const gxi_ref_matrix d = gxi_ref_gemm_matrix(gemm, GXI_D, batch);
    const gxi_ref_matrix a_zero = gxi_ref_gemm_matrix(gemm, GXI_A_ZERO, batch);
    copy_rows(gemm, &a, &a_zero, gemm->conjugate_a, first, end, a_rows);
    gxi_ref_element element;
    for (int64_t col = 0; col < gemm->n; col++) {
        for (int64_t row = first; row < end; row++) {
            element.place = (gxi_ref_place){&d, batch, row, col};
            if (walk->wants && !walk->wants(walk->closure, &element.place))
                continue;
            element.a = a_rows + (row - first) * line;
            element.b = b_columns + col * line;
            element.c = gxi_ref_load_number(&c, row, col);
            element.largest_scale = 1;
            (gxi_gemm_names_blocks(gemm->desc) ? evaluate_blocks : evaluate)(gemm, &element);
            walk->visit(walk->closure, &element);
        }
    }
    free(a_rows);
    return true;
}

static bool walk_matrix(const gxi_ref_gemm *gemm, const gxi_ref_float_walk *walk, int64_t batch) {
    const int64_t m = gemm->m, n = gemm->n, line = gxi_ref_parts(gemm) * gemm->k;
    double *b_columns = allocate_lines(gemm, n);
    if (!b_columns)
        return false;
    const gxi_ref_matrix b = gxi_ref_transposed(gxi_ref_gemm_matrix(gemm, GXI_B, batch));
    const gxi_ref_matrix b_zero = gxi_ref_transposed(gxi_ref_gemm_matrix(gemm, GXI_B_ZERO, batch));
    bool done = true;
#pragma omp parallel if (m * n >= FEWEST_PARALLEL_PRODUCTS / (line + 1))
    {
#pragma omp for
        for (int64_t first = 0; first < n; first += BAND)
            copy_rows(gemm, &b, &b_zero, gemm->conjugate_b, first, gxi_min(first + BAND, n),
                      b_columns + first * line);
#pragma omp for reduction(&& : done)
        for (int64_t first = 0; first < m; first += BAND)
            done = done && walk_band(gemm, walk, batch, first, b_columns);
    }
    free(b_columns);
    return done;
}

gx_status gxi_ref_walk_floats(const gxi_ref_gemm *gemm, const gxi_ref_float_walk *walk) {
    gxi_ref_prepare_floats();
    bool done = true;
    /* Two loops, because libgomp starts new threads for a region inside an inactive one. */
    if (gemm->batch < FEWEST_PARALLEL_MATRICES) {
        for (int64_t batch = 0; batch < gemm->batch; batch++)
            done = done && walk_matrix(gemm, walk, batch);
    } else {
#pragma omp parallel for reduction(&& : done)
        for (int64_t batch = 0; batch < gemm->batch; batch++)
            done = done && walk_matrix(gemm, walk, batch);
    }
    if (done)
        return GX_OK;
    return GXI_FAIL(GX_ERROR_OUT_OF_MEMORY,
                    "the reference has no memory for a copy of a %" PRId64 " x %" PRId64 " B",
                    gemm->k, gemm->n);
}

static void store(void *closure, const gxi_ref_element *element) {
    const gxi_ref_gemm *gemm = closure;
    const gxi_ref_place *place = &element->place;
    if (gemm->chain != GX_NO_DTYPE)
        gxi_ref_store_chained(gemm, element);
    else
        gxi_ref_store_number(place->d, place->row, place->col, element->value);
}

gx_status gxi_ref_compute_floats(const gxi_ref_gemm *gemm) {
    return (gemm->layernorm ? gxi_ref_walk_normalised : gxi_ref_walk_floats)(
        gemm, &(gxi_ref_float_walk){.visit = store, .closure = (void *)gemm});
}
