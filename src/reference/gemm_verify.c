/* For integers, Freivalds' check. For a vector r, D r must equal alpha A (B r) + beta C r modulo
 * D's width, which takes O(mk + kn + mn) to test. A row that fails is then recomputed, to name the
 * element. */
#include "core/arithmetic.h"
#include "core/status.h"
#include "reference/float_reference.h"
#include "reference/gemm_reference.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
    PROJECTIONS = 4,
    BLOCK = 32, /* matrices are read in square blocks, which suits the cache in either layout */
    MOST_DIRECT_PRODUCTS = 1 << 24,
    FEWEST_PARALLEL_ELEMENTS = 1 << 16,
    FEWEST_PARALLEL_MATRICES = 32
};

/* Results of a search for a wrong row, ordered so that the least is the one to report. */
#define NO_MEMORY ((int64_t)-1)
#define NO_WRONG_ROW INT64_MAX

/* One element of each of the vectors. */
typedef struct projections {
    uint64_t lane[PROJECTIONS];
} projections;

/* An odd number is invertible. So the first vector, whose elements are odd, never misses a row with
 * one wrong element; and the second, whose sum is odd, never misses a row that is off by a
 * constant. The rest are left free, because two errors in the top bit cancel under odd ones. */
static void draw_multipliers(projections *multipliers, int64_t n) {
    uint64_t state = 1, second_sum = 0;
    for (int64_t col = 0; col < n; col++) {
        for (int lane = 0; lane < PROJECTIONS; lane++) {
            state = state * 6364136223846793005U + 1442695040888963407U; /* Knuth's generator */
            multipliers[col].lane[lane] = state ^ (state >> 32); /* its low bits are weak alone */
        }
        multipliers[col].lane[0] |= 1;
        second_sum += multipliers[col].lane[1];
        if (col == n - 1 && second_sum % 2 == 0)
            multipliers[col].lane[1]++;
    }
}

/* (matrix - zero points) times `vector`, for up to BLOCK rows from `first`. */
static void project_block(gxi_ref_matrix matrix, gxi_ref_matrix zero_points, int64_t first,
                          int64_t rows, int64_t cols, const projections *vector,
                          projections *sums) {
    memset(sums, 0, (size_t)rows * sizeof *sums);
    for (int64_t left = 0; left < cols; left += BLOCK) {
        const int64_t right = gxi_min(left + BLOCK, cols);
        for (int64_t row = first; row < first + rows; row++) {
            projections sum = sums[row - first];
            for (int64_t col = left; col < right; col++) {
                const uint64_t value = (uint64_t)(gxi_ref_load(&matrix, row, col) -
                                                  gxi_ref_load(&zero_points, row, col));
                for (int lane = 0; lane < PROJECTIONS; lane++)
                    sum.lane[lane] += value * vector[col].lane[lane];
            }
            sums[row - first] = sum;
        }
    }
}

static int64_t wrong_row_in_block(const gxi_ref_gemm *gemm, int64_t batch, int64_t first,
                                  const projections *multipliers, const projections *projected_b) {
    int8_t zero = 0;
    const gxi_ref_matrix no_zero_points = {.data = &zero, .dtype = GX_I8};
    const gxi_ref_matrix d = gxi_ref_gemm_matrix(gemm, GXI_D, batch);
    const int64_t rows = gxi_min(BLOCK, gemm->m - first);
    projections product[BLOCK], added[BLOCK], found[BLOCK];
    project_block(gxi_ref_gemm_matrix(gemm, GXI_A, batch),
                  gxi_ref_gemm_matrix(gemm, GXI_A_ZERO, batch), first, rows, gemm->k, projected_b,
                  product);
    project_block(gxi_ref_gemm_matrix(gemm, GXI_C, batch), no_zero_points, first, rows,
                  gemm->beta.integer == 0 ? 0 : gemm->n, multipliers, added);
    project_block(d, no_zero_points, first, rows, gemm->n, multipliers, found);

    for (int64_t row = 0; row < rows; row++) {
        for (int lane = 0; lane < PROJECTIONS; lane++) {
            const uint64_t right = (uint64_t)gemm->alpha.integer * product[row].lane[lane] +
                                   (uint64_t)gemm->beta.integer * added[row].lane[lane];
            if (gxi_ref_wrap(right - found[row].lane[lane], d.dtype) != 0)
                return batch * gemm->m + first + row;
        }
    }
    return NO_WRONG_ROW;
}

/* The first wrong row of one matrix, counting rows through the whole batch. */
static int64_t wrong_row_in_matrix(const gxi_ref_gemm *gemm, int64_t batch,
                                   const projections *multipliers) {
    const int64_t m = gemm->m, n = gemm->n, k = gemm->k;
    projections *projected_b = malloc((size_t)(k + 1) * sizeof *projected_b);
    if (!projected_b)
        return NO_MEMORY;
    const gxi_ref_matrix b = gxi_ref_gemm_matrix(gemm, GXI_B, batch);
    const gxi_ref_matrix b_zero = gxi_ref_gemm_matrix(gemm, GXI_B_ZERO, batch);
    int64_t wrong = NO_WRONG_ROW;
#pragma omp parallel if (m * k + k * n + m * n >= FEWEST_PARALLEL_ELEMENTS)
    {
#pragma omp for
        for (int64_t first = 0; first < k; first += BLOCK)
            project_block(b, b_zero, first, gxi_min(BLOCK, k - first), n, multipliers,
                          projected_b + first);
#pragma omp for reduction(min : wrong)
        for (int64_t first = 0; first < m; first += BLOCK)
            wrong =
                gxi_min(wrong, wrong_row_in_block(gemm, batch, first, multipliers, projected_b));
    }
    free(projected_b);
    return wrong;
}

static int64_t first_wrong_row(const gxi_ref_gemm *gemm) {
    projections *multipliers = malloc((size_t)gemm->n * sizeof *multipliers);
    if (!multipliers)
        return NO_MEMORY;
    draw_multipliers(multipliers, gemm->n);
    int64_t wrong = NO_WRONG_ROW;
    /* Two loops, because libgomp starts new threads for a region inside an inactive one. */
    if (gemm->batch < FEWEST_PARALLEL_MATRICES) {
        for (int64_t batch = 0; batch < gemm->batch && wrong == NO_WRONG_ROW; batch++)
            wrong = wrong_row_in_matrix(gemm, batch, multipliers);
    } else {
#pragma omp parallel for reduction(min : wrong)
        for (int64_t batch = 0; batch < gemm->batch; batch++)
            wrong = gxi_min(wrong, wrong_row_in_matrix(gemm, batch, multipliers));
    }
    free(multipliers);
    return wrong;
}

static gx_status compare(const gxi_ref_matrix *d, int64_t batch, int64_t row, int64_t col,
                         int64_t value) {
    const int64_t found = gxi_ref_load(d, row, col);
    if (found == value)
        return GX_OK;
    return GXI_FAIL(GX_ERROR_MISMATCH,
                    "D: matrix %" PRId64 ", row %" PRId64 ", column %" PRId64 " is %" PRId64
                    " but should be %" PRId64,
                    batch, row, col, found, value);
}

gx_status gx_gemm_verify(const gx_gemm_desc *desc) {
    gxi_ref_gemm gemm;
    GXI_TRY(gxi_ref_gemm_open(desc, &gemm));
    if (gemm.batch == 0)
        return GX_OK;
    for (gxi_operand operand = GXI_C; operand < GXI_OPERAND_COUNT; operand++)
        if (operand != GXI_D && gemm.operand[operand].data == gemm.operand[GXI_D].data)
            return GXI_INVALID("%s is D, so its values are lost; verify against a copy of it",
                               gxi_operand_name(operand));
    if (gemm.sum != GX_I32 || gemm.chain != GX_NO_DTYPE)
        return gxi_ref_verify_floats(&gemm);

    if (gemm.batch * gemm.m * gemm.n <= MOST_DIRECT_PRODUCTS / gxi_max(gemm.k, 1)) {
        for (int64_t batch = 0; batch < gemm.batch; batch++)
            GXI_TRY(gxi_ref_gemm_rows(&gemm, batch, 0, gemm.m, compare));
        return GX_OK;
    }

    const int64_t wrong = first_wrong_row(&gemm);
    if (wrong == NO_MEMORY)
        return GXI_FAIL(GX_ERROR_OUT_OF_MEMORY,
                        "no memory to verify a product with n = %" PRId64 " and k = %" PRId64,
                        gemm.n, gemm.k);
    if (wrong == NO_WRONG_ROW)
        return GX_OK;
    const int64_t row = wrong % gemm.m;
    return gxi_ref_gemm_rows(&gemm, wrong / gemm.m, row, row + 1, compare);
}
