/* The reference and the checks for floats, and the encoders that the tests and the command share.
 */
#include "common/accuracy.h"
#include "common/gemm_types.h"
#include "common/number.h"
#include "common/shape.h"
#include "common/util.h"
#include "support/small_gemm.h"
#include "support/testing.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static const gx_dtype narrow_dtypes[] = {GX_E4M3, GX_E5M2, GX_F16, GX_BF16};

static double decode(unsigned code, gx_dtype dtype) {
    if (gx_dtype_size(dtype) == 1)
        return number_load(&(uint8_t){code}, dtype).real;
    return number_load(&(uint16_t){code}, dtype).real;
}

/* The code that the reference rounds `value` to, which the shared encoder must agree with. */
static unsigned encode(float value, gx_dtype dtype) {
    const gx_dtype factors = dtype == GX_BF16 ? GX_BF16 : GX_E4M3;
    uint16_t by_reference = 0, shared = 0;
    const gx_tensor a = matrix_of(NULL, factors, 1, 0), b = matrix_of(NULL, factors, 0, 1);
    const gx_tensor c = matrix_of(&value, GX_F32, 1, 1), d = matrix_of(&by_reference, dtype, 1, 1);
    assert_ok(gx_gemm_reference(&(gx_gemm_desc){.a = &a, .b = &b, .c = &c, .d = &d}));
    number_store(&shared, dtype, (number){value, 0});
    assert_int_equal(shared, by_reference);
    return gx_dtype_size(dtype) == 1 ? *(uint8_t *)&shared : shared;
}

static void narrow_floats_have_their_published_codes(NO_STATE) {
    static const struct {
        gx_dtype dtype;
        unsigned code;
        float value;
    } known[] = {
        {GX_E4M3, 0x38, 1},          {GX_E4M3, 0x7e, 448},         {GX_E4M3, 0x81, -0x1p-9F},
        {GX_E5M2, 0x3c, 1},          {GX_E5M2, 0x7b, 57344},       {GX_E5M2, 0x01, 0x1p-16F},
        {GX_F16, 0xc000, -2},        {GX_F16, 0x7bff, 65504},      {GX_F16, 0x0001, 0x1p-24F},
        {GX_F16, 0xfc00, -INFINITY}, {GX_BF16, 0x4049, 3.140625F}, {GX_BF16, 0x0001, 0x1p-133F},
        {GX_BF16, 0x7f80, INFINITY}};
    for (int i = 0; i < COUNT(known); i++) {
        assert_true(decode(known[i].code, known[i].dtype) == known[i].value);
        assert_int_equal(encode(known[i].value, known[i].dtype), known[i].code);
    }
    assert_true(decode(0x7c, GX_E5M2) == INFINITY);
    for (int i = 0; i < COUNT(narrow_dtypes); i++)
        assert_true(isnan(decode(encode(NAN, narrow_dtypes[i]), narrow_dtypes[i])));
}

static void every_tie_rounds_to_even(NO_STATE) {
    for (const gx_dtype *dtype = narrow_dtypes; dtype < narrow_dtypes + COUNT(narrow_dtypes);
         dtype++) {
        for (unsigned code = 0; isfinite(decode(code + 1, *dtype)); code++) {
            const float tie = (float)((decode(code, *dtype) + decode(code + 1, *dtype)) / 2);
            assert_int_equal(encode(nextafterf(tie, 0), *dtype), code);
            assert_int_equal(encode(tie, *dtype), code + code % 2);
            assert_int_equal(encode(nextafterf(tie, INFINITY), *dtype), code + 1);
        }
    }
}

static void fp8_saturates_and_the_rest_overflow(NO_STATE) {
    assert_int_equal(encode(479, GX_E4M3), 0x7e);
    assert_int_equal(encode(-INFINITY, GX_E4M3), 0xfe);
    assert_int_equal(encode(1e9F, GX_E5M2), 0x7b);
    assert_int_equal(encode(INFINITY, GX_E5M2), 0x7b);
    assert_int_equal(encode(65519, GX_F16), 0x7bff);
    assert_int_equal(encode(65520, GX_F16), 0x7c00);
    assert_int_equal(encode(FLT_MAX, GX_BF16), 0x7f80);
}

/* A dense problem in host memory. It points into itself. */
typedef struct host_gemm {
    gx_tensor a, b, d;
    gx_gemm_desc desc;
} host_gemm;

static gx_tensor drawn(random_source *random, gx_dtype dtype, int64_t batch, int64_t rows,
                       int64_t cols) {
    gx_tensor tensor = {.dtype = dtype, .rank = 3, .shape = {batch, rows, cols}}, view;
    tensor.data = allocate_or_exit(dense_bytes(&tensor));
    assert_ok(gx_tensor_resolve(&tensor, &view));
    for (int64_t i = 0; i < element_count(&view); i++)
        number_store(element_at(&view, i), dtype, number_draw(random, dtype));
    return view;
}

/* A and B are random, and D is the reference's. */
static void create(host_gemm *gemm, const char *name, int64_t batch, int64_t m, int64_t n,
                   int64_t k) {
    const gemm_types types = gemm_types_parse(name);
    random_source random = {(uint64_t)k};
    gemm->a = drawn(&random, types.a, batch, m, k);
    gemm->b = drawn(&random, types.b, batch, k, n);
    gemm->d = drawn(&random, types.d, batch, m, n);
    gemm->desc = (gx_gemm_desc){.a = &gemm->a, .b = &gemm->b, .d = &gemm->d};
    assert_ok(gx_gemm_reference(&gemm->desc));
}

static void destroy(const host_gemm *gemm) {
    free(gemm->a.data);
    free(gemm->b.data);
    free(gemm->d.data);
}

static number get(const gx_tensor *view, int64_t index) {
    return number_load(element_at(view, index), view->dtype);
}

static void set(const gx_tensor *view, int64_t index, double real, double imaginary) {
    number_store(element_at(view, index), view->dtype, (number){real, imaginary});
}

/* The product of two vectors of two terms. */
static void create_dot(host_gemm *gemm, const char *name, double a0, double a1, double b0,
                       double b1) {
    create(gemm, name, 1, 1, 1, 2);
    set(&gemm->a, 0, a0, 0);
    set(&gemm->a, 1, a1, 0);
    set(&gemm->b, 0, b0, 0);
    set(&gemm->b, 1, b1, 0);
}

static bool allows(const host_gemm *gemm, double value) {
    set(&gemm->d, 0, value, 0);
    return gx_gemm_verify(&gemm->desc) == GX_OK;
}

static void the_reference_applies_the_complex_formula(NO_STATE) {
    float a[] = {1, 2, 3, -1}, b[] = {2, 1, 0, 4}, c[] = {1, 1}, d[2], alpha[] = {0, 2};
    const gx_tensor tensors[] = {matrix_of(a, GX_C64, 1, 2),
                                 matrix_of(b, GX_C64, 2, 1),
                                 matrix_of(c, GX_C64, 1, 1),
                                 matrix_of(d, GX_C64, 1, 1),
                                 {.data = alpha, .dtype = GX_C64}};
    /* The sums are 4 + 17i, 9i with A conjugated, -9i with B, and 4 - 17i with both. */
    const float right[4][2] = {{-31, 11}, {-15, 3}, {21, 3}, {37, 11}};
    for (int i = 0; i < COUNT(right); i++) {
        assert_ok(gx_gemm_reference(&(gx_gemm_desc){.a = &tensors[0],
                                                    .b = &tensors[1],
                                                    .c = &tensors[2],
                                                    .d = &tensors[3],
                                                    .alpha = &tensors[4],
                                                    .beta = SCALAR(3),
                                                    .conjugate_a = i & 1,
                                                    .conjugate_b = i & 2}));
        assert_memory_equal(d, right[i], sizeof d);
    }
}

static void the_reference_sums_in_higher_precision(NO_STATE) {
    static const struct {
        const char *name;
        double small;
    } cases[] = {{"f32", 0x1p-20}, {"f64", 0x1p-30}};
    for (int i = 0; i < COUNT(cases); i++) {
        const double small = cases[i].small;
        host_gemm gemm;
        create_dot(&gemm, cases[i].name, 1 + small, 1, 1 - small, -1);
        assert_ok(gx_gemm_reference(&gemm.desc));
        assert_true(get(&gemm.d, 0).real == -small * small);
        destroy(&gemm);
    }
}

static void the_bound_is_k_plus_4_epsilons(NO_STATE) {
    static const struct {
        const char *name;
        double relative;
    } cases[] = {{"f32", 6 * FLT_EPSILON},     {"f64", 6 * DBL_EPSILON},
                 {"f16:f32", 6 * FLT_EPSILON}, {"bf16i8:f32", 6 * FLT_EPSILON},
                 {"c64", 8 * FLT_EPSILON},     {"e4m3:f32", 1.0 / 64}};
    for (int i = 0; i < COUNT(cases); i++) {
        host_gemm gemm;
        create_dot(&gemm, cases[i].name, 1, 1, 2, -2);
        assert_true(allows(&gemm, -0.99 * 4 * cases[i].relative));
        assert_false(allows(&gemm, 1.01 * 4 * cases[i].relative));
        assert_contains(gx_last_error(), "but should be 0");
        destroy(&gemm);
    }
}

static void d_must_be_rounded_to_nearest(NO_STATE) {
    host_gemm gemm;
    create_dot(&gemm, "f16", 2048, 1.5, 1, 1);
    assert_true(allows(&gemm, 2050));
    assert_false(allows(&gemm, 2048));
    destroy(&gemm);
}

static void infinity_and_nan_must_be_where_ieee_puts_them(NO_STATE) {
    static const struct {
        const char *name;
        double a[2], b[2], right, wrong[2];
    } cases[] = {{"f32", {INFINITY, 1}, {-1, 1}, -INFINITY, {INFINITY, NAN}},
                 {"f16", {INFINITY, 1}, {0, 1}, NAN, {INFINITY, 1}},
                 {"f64", {INFINITY, INFINITY}, {1, -1}, NAN, {INFINITY, 0}},
                 {"bf16", {1, 1}, {1, 1}, 2, {INFINITY, NAN}},
                 {"f16", {300, 0}, {300, 0}, INFINITY, {65504, NAN}},
                 {"e4m3:e4m3", {32, 0}, {32, 0}, 448, {416, NAN}},
                 {"c64", {INFINITY, 1}, {1, 1}, NAN, {0, FLT_MAX}},
                 /* Partial sums may overflow here, but a finite result must still be right. */
                 {"f32", {FLT_MAX, FLT_MAX}, {2, -2}, NAN, {FLT_MAX, -1e36}},
                 /* Only bf16 may flush. */
                 {"bf16:f32", {0x1p-130, 0}, {0x1p100, 0}, 0, {-0x1p-30, 0x1p-28}},
                 {"f32", {0x1p-130, 0}, {0x1p100, 0}, 0x1p-30, {0, NAN}},
                 {"f32", {0x1p-70, 0}, {0x1p-70, 0}, 0x1p-140, {0, 0x1p-139}},
                 {"f16:f32", {0x1p-24, 0}, {1, 0}, 0x1p-24, {0, 0x1p-23}}};
    for (int i = 0; i < COUNT(cases); i++) {
        host_gemm gemm;
        create_dot(&gemm, cases[i].name, cases[i].a[0], cases[i].a[1], cases[i].b[0],
                   cases[i].b[1]);
        if (!allows(&gemm, cases[i].right) || allows(&gemm, cases[i].wrong[0]) ||
            allows(&gemm, cases[i].wrong[1]))
            fail_msg("case %d is misjudged", i);
        destroy(&gemm);
    }
}

static void assert_blames(const host_gemm *gemm, const char *place) {
    assert_fails(gx_gemm_verify(&gemm->desc), GX_ERROR_MISMATCH, place);
}

static void one_wrong_element_is_found_in_every_type(NO_STATE) {
    const gemm_type_list all = all_gemm_types();
    int checked = 0;
    for (const gemm_types *types = all.types; types < all.types + all.count; types++) {
        if (is_integer(types->a) || types->math != GX_MATH_DEFAULT)
            continue;
        host_gemm gemm;
        create(&gemm, types->name, 2, 19, 21, 23);
        assert_ok(gx_gemm_verify(&gemm.desc));
        assert_true(measure_accuracy(&gemm.desc).error == 0);
        const int64_t index = (19 + 17) * 21 + 20;
        const number value = get(&gemm.d, index);
        if (is_complex(types->d))
            set(&gemm.d, index, value.real, value.imaginary + 1e-3);
        else
            set(&gemm.d, index, 2 * value.real + copysign(1, value.real), 0);
        assert_blames(&gemm, "matrix 1, row 17, column 20 is");
        destroy(&gemm);
        checked++;
    }
    assert_int_equal(checked, 40);
}

static void negate(const gx_tensor *d, int64_t top, int64_t left, int64_t rows, int64_t cols) {
    for (int64_t row = top; row < top + rows; row++)
        for (int64_t index = row * d->shape[2] + left; index < row * d->shape[2] + left + cols;
             index++)
            set(d, index, -get(d, index).real, 0);
}

static void a_sample_finds_a_wrong_tile_line_or_nan(NO_STATE) {
    enum { M = 1029, N = 1035 };
    host_gemm gemm;
    create(&gemm, "f32", 1, M, N, 131); /* just too large to check every element */
    assert_ok(gx_gemm_verify(&gemm.desc));
    static const int64_t faults[][4] = {
        {512, 64, 2, 2}, {M - 1, N - 1, 1, 1}, {77, 0, 1, N}, {0, 1033, M, 1}};
    for (int i = 0; i < COUNT(faults); i++) {
        negate(&gemm.d, faults[i][0], faults[i][1], faults[i][2], faults[i][3]);
        assert_blames(&gemm, "but should be");
        negate(&gemm.d, faults[i][0], faults[i][1], faults[i][2], faults[i][3]);
    }
    for (int col = 2; col < 4; col++) { /* at most one of which is in the sample */
        const double kept = get(&gemm.d, col).real;
        set(&gemm.d, col, NAN, 0);
        assert_blames(&gemm, "is nan");
        set(&gemm.d, col, kept, 0);
    }
    destroy(&gemm);
}

static void the_norm_catches_what_the_bound_allows(NO_STATE) {
    host_gemm gemm;
    create(&gemm, "f32", 1, 40, 40, 4096);
    /* Inputs cut to the 10 fraction bits of TF32. */
    host_gemm coarse;
    create(&coarse, "f32", 1, 40, 40, 4096);
    for (int64_t i = 0; i < element_count(&coarse.a); i++)
        set(&coarse.a, i, number_round(get(&coarse.a, i), GX_F16).real, 0);
    coarse.desc.d = &gemm.d;
    assert_ok(gx_gemm_reference(&coarse.desc));
    assert_ok(gx_gemm_verify(&gemm.desc));
    const accuracy measured = measure_accuracy(&gemm.desc);
    assert_true(measured.error > 5 * measured.limit);
    destroy(&gemm);
    destroy(&coarse);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(narrow_floats_have_their_published_codes),
        cmocka_unit_test(every_tie_rounds_to_even),
        cmocka_unit_test(fp8_saturates_and_the_rest_overflow),
        cmocka_unit_test(the_reference_applies_the_complex_formula),
        cmocka_unit_test(the_reference_sums_in_higher_precision),
        cmocka_unit_test(the_bound_is_k_plus_4_epsilons),
        cmocka_unit_test(d_must_be_rounded_to_nearest),
        cmocka_unit_test(infinity_and_nan_must_be_where_ieee_puts_them),
        cmocka_unit_test(one_wrong_element_is_found_in_every_type),
        cmocka_unit_test(a_sample_finds_a_wrong_tile_line_or_nan),
        cmocka_unit_test(the_norm_catches_what_the_bound_allows)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
