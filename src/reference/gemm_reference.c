#include "reference/gemm_reference.h"

#include "core/arithmetic.h"
#include "core/status.h"
#include "reference/float_reference.h"

#include <inttypes.h>
#include <stdlib.h>

/* Compilers vectorise a short int32 sum several times better than a wide one. */
static uint64_t dot(const int16_t *a, const int16_t *b, int64_t k) {
    enum { RUN = 1024 }; /* 1024 x 255^2 is far inside an int32 */
    uint64_t sum = 0;
    for (int64_t start = 0; start < k; start += RUN) {
        int32_t run = 0;
        for (int64_t i = start; i < gxi_min(start + RUN, k); i++)
            run += a[i] * b[i];
        sum += (uint64_t)(int64_t)run;
    }
    return sum;
}

/* Copies out `count` rows of k terms, each less its row's zero point. */
static void centre_rows(gxi_ref_matrix matrix, gxi_ref_matrix zero_points, int64_t first,
                        int64_t count, int64_t k, int16_t *terms) {
    for (int64_t row = first; row < first + count; row++) {
        const int64_t zero_point = gxi_ref_load(&zero_points, row, 0);
        for (int64_t i = 0; i < k; i++)
            *terms++ = (int16_t)(gxi_ref_load(&matrix, row, i) - zero_point);
    }
}

gx_status gxi_ref_gemm_rows(const gxi_ref_gemm *gemm, int64_t batch, int64_t first_row,
                            int64_t end_row, gxi_ref_visitor visit) {
    const int64_t n = gemm->n, k = gemm->k;
    /* The extra term keeps the size from being 0. */
    int16_t *b_columns = malloc((size_t)((n + 1) * k + 1) * sizeof(int16_t));
    if (!b_columns)
        return GXI_FAIL(GX_ERROR_OUT_OF_MEMORY,
                        "the reference has no memory for a copy of a %" PRId64 " x %" PRId64 " B",
                        k, n);
    int16_t *a_row = b_columns + n * k;
    centre_rows(gxi_ref_transposed(gxi_ref_gemm_matrix(gemm, GXI_B, batch)),
                gxi_ref_transposed(gxi_ref_gemm_matrix(gemm, GXI_B_ZERO, batch)), 0, n, k,
                b_columns);

    const gxi_ref_matrix a = gxi_ref_gemm_matrix(gemm, GXI_A, batch);
    const gxi_ref_matrix a_zero = gxi_ref_gemm_matrix(gemm, GXI_A_ZERO, batch);
    const gxi_ref_matrix c = gxi_ref_gemm_matrix(gemm, GXI_C, batch);
    const gxi_ref_matrix d = gxi_ref_gemm_matrix(gemm, GXI_D, batch);
    gx_status status = GX_OK;
    for (int64_t row = first_row; row < end_row && status == GX_OK; row++) {
        centre_rows(a, a_zero, row, 1, k, a_row);
        for (int64_t col = 0; col < n && status == GX_OK; col++) {
            const uint64_t value =
                (uint64_t)gemm->alpha.integer * dot(a_row, b_columns + col * k, k) +
                (uint64_t)gemm->beta.integer * (uint64_t)gxi_ref_load(&c, row, col);
            status = visit(&d, batch, row, col, gxi_ref_wrap(value, d.dtype));
        }
    }
    free(b_columns);
    return status;
}

static gx_status store(const gxi_ref_matrix *d, int64_t batch, int64_t row, int64_t col,
                       int64_t value) {
    (void)batch;
    gxi_ref_store(d, row, col, value);
    return GX_OK;
}

gx_status gx_gemm_reference(const gx_gemm_desc *desc) {
    gxi_ref_gemm gemm;
    GXI_TRY(gxi_ref_gemm_open(desc, &gemm));
    if (gemm.sum != GX_I32 || gemm.chain != GX_NO_DTYPE)
        return gxi_ref_compute_floats(&gemm);
    for (int64_t batch = 0; batch < gemm.batch; batch++)
        GXI_TRY(gxi_ref_gemm_rows(&gemm, batch, 0, gemm.m, store));
    return GX_OK;
}
