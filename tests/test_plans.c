/* Plans, the one-shot call's cache of them, and packed operands. */
#include "common/device.h"
#include "support/problem.h"
#include "support/small_gemm.h"
#include "support/testing.h"

static void a_plan_keeps_nothing_of_its_descriptor(void **state) {
    small_gemm *gemm = *state;
    int64_t alpha = 10;
    gemm->desc.alpha = &(gx_tensor){.data = &alpha, .dtype = GX_I64};
    gx_plan *plan = NULL;
    assert_ok(gx_gemm_plan(gemm->context, &gemm->desc, &plan));
    alpha = 0;
    gemm->a = gemm->b = gemm->d = (gx_tensor){0};

    void *workspace = NULL;
    assert_ok(gx_malloc(gemm->context, gx_plan_workspace_size(plan), &workspace));
    const gx_gemm_buffers buffers = {.a = gemm->a_data, .b = gemm->b_data, .d = gemm->d_data};
    assert_ok(gx_gemm_run(plan, &buffers, workspace, gx_plan_workspace_size(plan), NULL));
    assert_d_is(gemm, 10 * SMALL_PRODUCT);
    gx_free(gemm->context, workspace);
    gx_plan_destroy(plan);
}

static void a_run_checks_its_workspace_and_addresses(void **state) {
    const small_gemm *gemm = *state;
    const target cpu = {.label = "cpu", .context = gemm->context};
    problem *self = problem_create(&cpu, spec_of(1, 300, 300, 300, "TN"), NULL);
    const size_t needed = gx_plan_workspace_size(self->plan);
    assert_true(needed > 0);
    gx_gemm_buffers buffers = self->work.sets[0];
    assert_invalid(gx_gemm_run(self->plan, &buffers, self->workspace, needed - 1, NULL),
                   "workspace");
    assert_invalid(gx_gemm_run(self->plan, &buffers, NULL, needed, NULL), "workspace");
    buffers.a = buffers.d;
    assert_invalid(gx_gemm_run(self->plan, &buffers, self->workspace, needed, NULL),
                   "D overlaps A");
    buffers.a = NULL;
    assert_invalid(gx_gemm_run(self->plan, &buffers, self->workspace, needed, NULL),
                   "A: data is NULL");
    assert_invalid(gx_gemm_time(self->plan, &buffers, 0, &(double){0}), "count");
    problem_destroy(self);
}

static void the_workspace_of_huge_problems_is_within_its_bound(NO_STATE) {
    static const int64_t shapes[][4] = {{1, 1 << 20, 1 << 20, 16}, {1, 64, 64, 1 << 30},
                                        {1 << 20, 17, 33, 65},     {1, 30001, 30003, 30005},
                                        {1, 1, 1 << 24, 3},        {64, 4096, 4096, 1}};
    target_list list = {0};
    targets_open(&list, GX_CPU, (const int[]){1, 256, 0});
    targets_open(&list, GX_CUDA, NULL);
    for (const target *on = list.targets; on < list.targets + list.count; on++) {
        for (size_t i = 0; i < sizeof shapes / sizeof *shapes * GEMM_LAYOUT_COUNT; i++) {
            const int64_t *size = shapes[i / GEMM_LAYOUT_COUNT];
            const gemm_spec spec = spec_of(size[0], size[1], size[2], size[3],
                                           gemm_layouts[i % GEMM_LAYOUT_COUNT].name);
            gemm_tensors tensors;
            const gx_gemm_desc desc = gemm_spec_describe(&spec, &(gx_gemm_buffers){0}, &tensors);
            size_t bytes = SIZE_MAX;
            assert_ok(gx_gemm_workspace_size(on->context, &desc, &bytes));
            assert_true(bytes <= workspace_bound(desc.a, desc.b));
        }
    }
    targets_close(&list);
}

/* Far more problems than the cache holds, twice over, differing in a scalar alone. */
static void cached_plans_are_never_confused(void **state) {
    small_gemm *gemm = *state;
    for (int call = 0; call < 6000; call++) {
        const int alpha = call % 3000;
        gemm->desc.alpha = SCALAR(alpha);
        assert_ok(small_gemm_run(gemm));
        assert_d_is(gemm, alpha * SMALL_PRODUCT);
    }
}

static void a_packed_b_is_a_copy(void **state) {
    small_gemm *gemm = *state;
    gx_packed *packed = NULL;
    assert_ok(gx_pack_b(gemm->context, &gemm->b, NULL, &packed));
    memset(gemm->b_data, 0, sizeof gemm->b_data);
    gemm->desc.packed_b = packed;
    assert_invalid(small_gemm_run(gemm), "both b and packed_b");
    gemm->desc.b = NULL;
    assert_ok(small_gemm_run(gemm));
    assert_d_is(gemm, SMALL_PRODUCT);
    gx_packed_destroy(packed);
}

static void a_packed_b_must_suit_its_plan_and_context(void **state) {
    small_gemm *gemm = *state;
    gx_packed *planned = NULL, *narrower = NULL;
    assert_ok(gx_pack_b(gemm->context, &gemm->b, NULL, &planned));
    gemm->b.shape[1]--;
    assert_ok(gx_pack_b(gemm->context, &gemm->b, NULL, &narrower));
    gemm->desc.b = NULL;
    gemm->desc.packed_b = planned;
    gx_plan *plan = NULL;
    assert_ok(gx_gemm_plan(gemm->context, &gemm->desc, &plan));

    gx_gemm_buffers buffers = {.a = gemm->a_data, .b = gemm->b_data, .d = gemm->d_data};
    assert_invalid(gx_gemm_run(plan, &buffers, NULL, 0, NULL), "packed_b is NULL");
    buffers.packed_b = narrower;
    assert_invalid(gx_gemm_run(plan, &buffers, NULL, 0, NULL), "(6, 4)");
    gx_context *other = device_open((gx_context_desc){.device = GX_CPU});
    assert_invalid(gx_gemm(other, &gemm->desc, NULL), "another context");

    gx_context_destroy(other);
    gx_plan_destroy(plan);
    gx_packed_destroy(narrower);
    gx_packed_destroy(planned);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        small_gemm_test(a_plan_keeps_nothing_of_its_descriptor),
        small_gemm_test(a_run_checks_its_workspace_and_addresses),
        cmocka_unit_test(the_workspace_of_huge_problems_is_within_its_bound),
        small_gemm_test(cached_plans_are_never_confused),
        small_gemm_test(a_packed_b_is_a_copy),
        small_gemm_test(a_packed_b_must_suit_its_plan_and_context)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
