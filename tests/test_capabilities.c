/* What a context says that it can do, against what it does. */
#include "common/device.h"
#include "common/gemm_types.h"
#include "support/small_gemm.h"
#include "support/targets.h"
#include "support/testing.h"

#include <stdio.h>
#include <stdlib.h>

static target_list targets;

static int open_targets(NO_STATE) {
    targets_open(&targets, GX_CPU, two_threads);
    targets_open(&targets, GX_CUDA, NULL);
    return 0;
}

static int close_targets(NO_STATE) {
    targets_close(&targets);
    return 0;
}

static gx_support support_by_trial(gx_context *context, gemm_types types) {
    const gx_tensor a = matrix_of(NULL, types.a, 700, 900), b = matrix_of(NULL, types.b, 900, 800);
    const gx_tensor d = matrix_of(NULL, types.d, 700, 800);
    gx_support best = GX_SUPPORT_NONE;
    for (int i = 0; i < algorithm_count(context) && best != GX_SUPPORT_ACCELERATED; i++) {
        const char *name = gx_gemm_algorithm(context, i)->name;
        const gx_gemm_desc desc = {.a = &a, .b = &b, .d = &d, .algorithm = name};
        if (gx_gemm_workspace_size(context, &desc, &(size_t){0}) == GX_OK)
            best = strstr(name, "cpu.portable.") ? GX_SUPPORT_PORTABLE : GX_SUPPORT_ACCELERATED;
    }
    return best;
}

static void support_agrees_with_planning(NO_STATE) {
    for (const target *on = targets.targets; on < targets.targets + targets.count; on++) {
        for (int i = 0; i < DTYPE_COUNT * DTYPE_COUNT * DTYPE_COUNT; i++) {
            const gemm_types types = {.a = i % DTYPE_COUNT,
                                      .b = i / DTYPE_COUNT % DTYPE_COUNT,
                                      .d = i / DTYPE_COUNT / DTYPE_COUNT};
            assert_int_equal(gx_gemm_support(on->context, types.a, types.b, types.d),
                             support_by_trial(on->context, types));
        }
    }
}

static void no_support_comes_with_a_reason(NO_STATE) {
    gx_context *context = targets.targets[0].context;
    assert_int_equal(gx_gemm_support(context, GX_F32, GX_I8, GX_F32), GX_SUPPORT_NONE);
    assert_contains(gx_last_error(), "f32 by i8 is not supported");
    assert_int_equal(gx_gemm_support(context, GX_F32, GX_F32, (gx_dtype)99), GX_SUPPORT_NONE);
    assert_contains(gx_last_error(), "99");
    assert_int_equal(gx_gemm_support(NULL, GX_I8, GX_I8, GX_I32), GX_SUPPORT_NONE);
    assert_contains(gx_last_error(), "context is NULL");
}

static void features_name_each_family_once(NO_STATE) {
    for (const target *on = targets.targets; on < targets.targets + targets.count; on++) {
        const gx_context *context = on->context;
        assert_true(gx_context_has_feature(context, gx_context_info(context)->isa));
        for (int i = 0; i < algorithm_count(context); i++) {
            char family[32];
            assert_int_equal(sscanf(gx_gemm_algorithm(context, i)->name, "%*[^.].%31[^.]", family),
                             1);
            assert_true(gx_context_has_feature(context, family));
        }
        for (int i = 0; gx_context_feature(context, i); i++)
            for (int other = 0; other < i; other++)
                assert_string_not_equal(gx_context_feature(context, i),
                                        gx_context_feature(context, other));
        assert_null(gx_context_feature(context, -1));
        assert_false(gx_context_has_feature(context, "avx"));
        assert_false(gx_context_has_feature(context, NULL));
    }
    assert_null(gx_context_feature(NULL, 0));
}

static void a_cap_takes_features_away(NO_STATE) {
    setenv("GEMMEX_MAX_ISA", "portable", 1);
    gx_context *context = device_open((gx_context_desc){0});
    unsetenv("GEMMEX_MAX_ISA");
    assert_string_equal(gx_context_feature(context, 0), "portable");
    assert_null(gx_context_feature(context, 1));
    assert_int_equal(gx_gemm_support(context, GX_U8, GX_I8, GX_I32), GX_SUPPORT_PORTABLE);
    gx_context_destroy(context);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(support_agrees_with_planning),
                                       cmocka_unit_test(no_support_comes_with_a_reason),
                                       cmocka_unit_test(features_name_each_family_once),
                                       cmocka_unit_test(a_cap_takes_features_away)};
    return cmocka_run_group_tests(tests, open_targets, close_targets);
}
