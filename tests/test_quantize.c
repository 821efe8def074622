/* Quantization's known answers, on every device and the reference, and its refusals. */
#include "common/util.h"
#include "support/small_gemm.h"
#include "support/targets.h"
#include "support/testing.h"

#include <fenv.h>
#include <math.h>

enum { MOST = 12 };

typedef struct memory {
    float x[MOST], scales[MOST];
    uint8_t q[MOST], zeros[MOST];
} memory;

#define F32(value) (&(gx_tensor){.data = &(float){value}, .dtype = GX_F32})

static target_list targets;

/* Past the last target comes the reference. */
static memory quantized(int on, memory given, gx_dtype dtype, int64_t rows, int64_t cols,
                        gx_quantize_desc desc) {
    gx_context *context = targets.targets[on % targets.count].context;
    const bool reference = on == targets.count, dynamic = !desc.scale;
    memory *place;
    assert_ok(gx_malloc(context, sizeof given, (void **)&place));
    assert_ok(gx_copy_to_device(context, place, &given, sizeof given));
    const gx_tensor x = matrix_of(place->x, GX_F32, rows, cols),
                    q = matrix_of(place->q, dtype, rows, cols);
    const gx_tensor scales = matrix_of(place->scales, GX_F32, rows, 1);
    const gx_tensor zeros = matrix_of(place->zeros, dtype, rows, 1);
    desc.x = &x;
    desc.q = &q;
    if (dynamic) {
        desc.scale = &scales;
        desc.zero_point = dtype == GX_U8 ? &zeros : NULL;
    }
    assert_ok(reference ? gx_quantize_reference(dynamic ? GX_QUANTIZE_DYNAMIC : GX_QUANTIZE, &desc)
                        : (dynamic ? gx_quantize_dynamic : gx_quantize)(context, &desc, NULL));
    assert_ok(gx_copy_to_host(context, &given, place, sizeof given));
    gx_free(context, place);
    return given;
}

static void answers_that_other_libraries_got_wrong(NO_STATE) {
    static const struct {
        int count;
        memory given;
        float scale;
        int zero;
        int8_t right[MOST];
    } cases[] = {
        {6, {.x = {63.5F, -63.5F, 62.5F, 0.5F, -128.5F, 300}}, 1, 0, {64, -64, 62, 0, -128, 127}},
        {1, {.x = {45.5F}}, 7, 0, {6}}, /* a reciprocal gives 7 */
        {1, {.x = {0.5F}}, 1, 1, {1}},  /* the zero point comes after rounding */
        {2, {.x = {0.5F, -0.5F}}, 0.00787402F, 0, {63, -63}},
        {2, {.x = {0.5F, -0.5F}}, 0.007874015718698502F, 0, {64, -64}},
        {3, {.x = {NAN, INFINITY, -INFINITY}}, 2, -5, {-5, 127, -128}},
    };
    for (int on = 0; on <= targets.count; on++) {
        for (int i = 0; i < COUNT(cases); i++) {
            const gx_quantize_desc desc = {.scale = F32(cases[i].scale),
                                           .zero_point = SCALAR(cases[i].zero)};
            assert_memory_equal(quantized(on, cases[i].given, GX_I8, 1, cases[i].count, desc).q,
                                cases[i].right, MOST);
        }
    }
}

static void fp8_saturates_and_keeps_nan(NO_STATE) {
    const memory given = {.x = {1, -0.0F, 464, 1e9F, -INFINITY, -NAN, 17, 19}};
    const uint8_t e4m3[] = {0x38, 0x80, 0x7e, 0x7e, 0xfe, 0x7f, 0x58, 0x5a};
    const uint8_t e5m2[] = {0x3c, 0x80, 0x5f, 0x7b, 0xfb, 0x7f, 0x4c, 0x4d};
    const gx_quantize_desc desc = {.scale = F32(1)};
    for (int on = 0; on <= targets.count; on++) {
        assert_memory_equal(quantized(on, given, GX_E4M3, 1, 8, desc).q, e4m3, sizeof e4m3);
        assert_memory_equal(quantized(on, given, GX_E5M2, 1, 8, desc).q, e5m2, sizeof e5m2);
    }
}

static void dynamic_scales_follow_each_row(NO_STATE) {
    const memory given = {.x = {0, 0, 0, -254, 5, 127, 1, INFINITY, 2, -100, 410, 1}};
    for (int on = 0; on <= targets.count; on++) {
        const memory even = quantized(on, given, GX_I8, 3, 3, (gx_quantize_desc){0});
        assert_true(even.scales[0] == 1 && even.scales[1] == 2 && isnan(even.scales[2]));
        assert_memory_equal(even.q, ((int8_t[]){0, 0, 0, -127, 2, 64, 0, 0, 0}), 9);
        const memory shifted = quantized(on, given, GX_U8, 4, 3, (gx_quantize_desc){0});
        assert_true(shifted.scales[0] == 1 && shifted.zeros[0] == 0);
        assert_true(shifted.scales[3] == 2 && shifted.zeros[3] == 50);
        assert_memory_equal(shifted.q + 9, ((uint8_t[]){0, 255, 50}), 3);
        assert_true(quantized(on, given, GX_I8, 2, 0, (gx_quantize_desc){0}).scales[1] == 1);
    }
}

static void the_callers_rounding_changes_nothing(NO_STATE) {
    const memory given = {.x = {0.25F, 2.5F}};
    for (int on = 0; on < targets.count; on++) {
        fesetround(FE_UPWARD);
        const memory found = quantized(on, given, GX_I8, 1, 2, (gx_quantize_desc){.scale = F32(1)});
        const int after = fegetround();
        fesetround(FE_TONEAREST);
        assert_int_equal(after, FE_UPWARD);
        assert_memory_equal(found.q, ((int8_t[]){0, 2}), 2);
    }
}

#define assert_refused_with(function, change, words)                                               \
    do {                                                                                           \
        gx_tensor x = matrix_of(held.x, GX_F32, 3, 4), q = matrix_of(held.q, GX_I8, 3, 4);         \
        gx_tensor scale = matrix_of(held.scales, GX_F32, 3, 1);                                    \
        gx_quantize_desc desc = {.x = &x, .q = &q, .scale = &scale};                               \
        change; /* NOLINT(bugprone-macro-parentheses) */                                           \
        assert_invalid(function(targets.targets[0].context, &desc, NULL), words);                  \
    } while (0)

static void bad_scales_and_zero_points_are_named(NO_STATE) {
    memory held = {.x = {1, 2, 3}, .scales = {1, 1, 1}};
    const memory before = held;
    const gx_tensor zeros = matrix_of(held.zeros, GX_I8, 1, 4);
    assert_refused_with(gx_quantize, scale.shape[0] = 2,
                        "scale: shape (2, 1) does not broadcast to (3, 4)");
    assert_refused_with(gx_quantize, (desc.block[1] = 3, scale.shape[1] = 4),
                        "to (3, 2), the number of blocks");
    assert_refused_with(gx_quantize, desc.block[2] = 3, "block[2]");
    assert_refused_with(gx_quantize, desc.scale = F32(0), "scale: it is 0");
    assert_refused_with(gx_dequantize, desc.scale = F32(NAN), "must be finite");
    assert_refused_with(gx_quantize, desc.scale = NULL, "scale is missing");
    assert_refused_with(gx_quantize, scale.dtype = GX_F16, "scale: dtype f16");
    assert_refused_with(gx_quantize, desc.zero_point = SCALAR(128),
                        "128 is outside the range of i8");
    assert_refused_with(gx_quantize, (q.dtype = GX_E4M3, desc.zero_point = SCALAR(0)),
                        "only i8 and u8");
    assert_refused_with(gx_quantize_dynamic, desc.scale = F32(1), "scale: rank 0");
    assert_refused_with(gx_quantize_dynamic, q.dtype = GX_U8, "u8 has no symmetric range");
    assert_refused_with(gx_quantize_dynamic, desc.zero_point = &zeros, "is not that of scale");
    assert_memory_equal(&held, &before, sizeof held);
}

static void bad_tensors_are_named(NO_STATE) {
    memory held = {.scales = {1, 1, 1}};
    assert_refused_with(gx_quantize, q.shape[1] = 3, "q: shape (3, 3) is not that of x");
    assert_refused_with(gx_quantize, x.dtype = GX_F64, "x: dtype f64 is not supported");
    assert_refused_with(gx_quantize, x.data = NULL, "x: data is NULL");
    assert_refused_with(gx_quantize, q.data = held.x, "q overlaps x");
    assert_refused_with(gx_quantize, q.layout = GX_STRIDED,
                        "q: its strides make it overlap itself");
    assert_refused_with(gx_quantize_dynamic, scale.data = held.x + 1, "scale overlaps x");
    assert_refused_with(gx_quantize, desc.reserved[7] = 1, "reserved");
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(answers_that_other_libraries_got_wrong),
                                       cmocka_unit_test(fp8_saturates_and_keeps_nan),
                                       cmocka_unit_test(dynamic_scales_follow_each_row),
                                       cmocka_unit_test(the_callers_rounding_changes_nothing),
                                       cmocka_unit_test(bad_scales_and_zero_points_are_named),
                                       cmocka_unit_test(bad_tensors_are_named)};
    targets_open(&targets, GX_CPU, two_threads);
    targets_open(&targets, GX_CUDA, NULL);
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    targets_close(&targets);
    return failures;
}
