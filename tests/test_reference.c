/* The checkers themselves. test_known_faults.c holds the reference to published answers too. */
#include "common/random.h"
#include "common/shape.h"
#include "common/util.h"
#include "support/small_gemm.h"
#include "support/testing.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static void the_reference_applies_the_whole_formula(NO_STATE) {
    uint8_t a[] = {1, 2, 3, 4}, a_zero[] = {1, 2};
    int8_t b[] = {5, 6, 7, 8}, b_zero[] = {-1, 3};
    int32_t c[] = {10, 20};
    int64_t d[4];
    const gx_tensor tensors[] = {matrix_of(a, GX_U8, 2, 2),      matrix_of(b, GX_I8, 2, 2),
                                 matrix_of(c, GX_I32, 2, 1),     matrix_of(d, GX_I64, 2, 2),
                                 matrix_of(a_zero, GX_U8, 2, 1), matrix_of(b_zero, GX_I8, 1, 2)};
    assert_ok(gx_gemm_reference(&(gx_gemm_desc){.a = &tensors[0],
                                                .b = &tensors[1],
                                                .c = &tensors[2],
                                                .d = &tensors[3],
                                                .a_zero_point = &tensors[4],
                                                .b_zero_point = &tensors[5],
                                                .alpha = SCALAR(10000000000),
                                                .beta = SCALAR(-3)}));
    /* [0 1; 1 2] [6 3; 8 5] = [8 5; 22 13] */
    const int64_t right[] = {79999999970, 49999999970, 219999999940, 129999999940};
    assert_memory_equal(d, right, sizeof right);
}

static void the_checkers_refuse_what_they_cannot_read(void **state) {
    small_gemm *gemm = *state;
    gemm->desc.c = &gemm->d;
    assert_invalid(gx_gemm_verify(&gemm->desc), "C is D");
    gemm->b.data = NULL;
    assert_invalid(gx_gemm_reference(&gemm->desc), "B: data is NULL");
    gemm->b.data = gemm->b_data;
    gx_packed *packed = NULL;
    assert_ok(gx_pack_b(gemm->context, &gemm->b, NULL, &packed));
    gemm->desc.b = NULL;
    gemm->desc.packed_b = packed;
    assert_invalid(gx_gemm_reference(&gemm->desc), "packed_b");
    assert_invalid(gx_gemm_verify(&gemm->desc), "packed_b");
    gx_packed_destroy(packed);
}

static void a_small_mismatch_names_both_values(void **state) {
    small_gemm *gemm = *state;
    assert_ok(gx_gemm_reference(&gemm->desc));
    assert_ok(gx_gemm_verify(&gemm->desc));
    gemm->d_data[2 * SMALL_N + 3] = 35;
    assert_fails(gx_gemm_verify(&gemm->desc), GX_ERROR_MISMATCH,
                 "row 2, column 3 is 35 but should be 36");
}

static gx_tensor noise(random_source *random, gx_dtype dtype, gx_layout layout, int64_t batch,
                       int64_t rows, int64_t cols) {
    gx_tensor tensor = {.dtype = dtype, .layout = layout, .rank = 3, .shape = {batch, rows, cols}};
    tensor.data = allocate_or_exit(dense_bytes(&tensor));
    random_fill(random, tensor.data, dense_bytes(&tensor));
    return tensor;
}

static void flip(const gx_tensor *d, int64_t element, int bit) {
    if (d->dtype == GX_I32)
        ((uint32_t *)d->data)[element] ^= 1U << bit;
    else
        ((uint64_t *)d->data)[element] ^= (uint64_t)1 << bit;
}

static void assert_blames(const gx_gemm_desc *desc, int64_t element) {
    const int64_t m = desc->d->shape[1], n = desc->d->shape[2];
    char place[96];
    snprintf(place, sizeof place, "matrix %" PRId64 ", row %" PRId64 ", column %" PRId64 " is",
             element / n / m, element / n % m, element % n);
    assert_fails(gx_gemm_verify(desc), GX_ERROR_MISMATCH, place);
}

/* The sizes must be past those that are checked element by element. */
static void assert_projections_catch_errors(gx_dtype dtype, int64_t batch, int64_t m, int64_t n,
                                            int64_t k) {
    random_source random = {(uint64_t)m};
    gx_tensor tensors[6];
    tensors[0] = noise(&random, GX_U8, GX_COLUMN_MAJOR, batch, m, k);
    tensors[1] = noise(&random, GX_I8, GX_ROW_MAJOR, batch, k, n);
    tensors[2] = noise(&random, GX_I32, GX_ROW_MAJOR, 1, m, n);
    tensors[3] = noise(&random, dtype, GX_ROW_MAJOR, batch, m, n);
    tensors[4] = noise(&random, GX_U8, GX_ROW_MAJOR, batch, m, 1);
    tensors[5] = noise(&random, GX_I8, GX_ROW_MAJOR, 1, 1, n);
    const gx_tensor *d = &tensors[3];
    const gx_gemm_desc desc = {.a = &tensors[0],
                               .b = &tensors[1],
                               .c = &tensors[2],
                               .d = d,
                               .a_zero_point = &tensors[4],
                               .b_zero_point = &tensors[5],
                               .alpha = SCALAR(-1234567890123),
                               .beta = SCALAR(5)};
    assert_ok(gx_gemm_reference(&desc));
    assert_ok(gx_gemm_verify(&desc));

    const int bits = dtype == GX_I32 ? 32 : 64;
    const int64_t last = element_count(d) - 1;
    for (int bit = 0; bit < bits; bit++) {
        const int64_t element = bit == 0 ? last : random_between(&random, 0, last);
        flip(d, element, bit);
        assert_blames(&desc, element);
        flip(d, element, bit);
    }
    /* Under odd multipliers alone, these errors would cancel in pairs. */
    for (int64_t element = 0; element < m * n; element++)
        flip(d, element, bits - 1);
    assert_blames(&desc, 0);

    for (int i = 0; i < COUNT(tensors); i++)
        free(tensors[i].data);
}

static void projections_catch_any_bit_of_an_i32(NO_STATE) {
    assert_projections_catch_errors(GX_I32, 2, 197, 262, 301);
}

static void projections_catch_any_bit_of_an_i64(NO_STATE) {
    assert_projections_catch_errors(GX_I64, 1, 261, 250, 301);
}

static void projections_catch_errors_in_a_long_batch(NO_STATE) {
    assert_projections_catch_errors(GX_I32, 70, 65, 62, 67);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_reference_applies_the_whole_formula),
                                       small_gemm_test(the_checkers_refuse_what_they_cannot_read),
                                       small_gemm_test(a_small_mismatch_names_both_values),
                                       cmocka_unit_test(projections_catch_any_bit_of_an_i32),
                                       cmocka_unit_test(projections_catch_any_bit_of_an_i64),
                                       cmocka_unit_test(projections_catch_errors_in_a_long_batch)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
