/* Offsets past 2^31, on every device and algorithm. It needs 9 GB on the host and on each GPU, so
 * only `make test-large` runs it.
 *
 * usage: test_large [TEST [ALGORITHM]], each a pattern such as "*_a_*" or "cuda.wgmma.*" */
#include "common/device.h"
#include "common/pool_workload.h"
#include "common/util.h"
#include "support/problem.h"
#include "support/testing.h"

#include <fnmatch.h>
#include <stdlib.h>

static const char *algorithm_pattern = "*";
static int algorithms_tried;

/* Says how many algorithms it ran. One at a time, where count_failures would hold a copy of D for
 * each thread. */
static int solve_with_each_algorithm(const target *on, gemm_spec spec) {
    problem *self = NULL;
    int tried = 0;
    for (int i = 0; i < algorithm_count(on->context); i++) {
        const char *name = gx_gemm_algorithm(on->context, i)->name;
        if (fnmatch(algorithm_pattern, name, FNM_EXTMATCH) != 0 ||
            !algorithm_takes(on->context, name, &spec.types))
            continue;
        self = self ? self : problem_create(on, spec, NULL);
        self->desc.algorithm = name;
        tried++;
        const gx_status status = gx_gemm(on->context, &self->desc, NULL);
        print_message("%s on %s%s\n", name, on->label,
                      status == GX_ERROR_UNSUPPORTED ? " refuses" : "");
        if (status != GX_ERROR_UNSUPPORTED)
            assert_true(problem_is_solved(self, status, NULL));
    }
    if (self)
        problem_destroy(self);
    return tried;
}

static void assert_solved_everywhere(gemm_spec spec, const char *types) {
    spec.types = gemm_types_parse(types);
    target_list list = {0};
    targets_open(&list, GX_CPU, two_threads);
    targets_open(&list, GX_CUDA, NULL);
    int tried = 0;
    for (const target *on = list.targets; on < list.targets + list.count; on++)
        tried += on->fuller ? 0 : solve_with_each_algorithm(on, spec);
    targets_close(&list);
    if (tried == 0)
        skip(); /* the pattern names no algorithm of these types */
    algorithms_tried += tried;
}

static void a_batch_of_outputs_past_2_to_the_31(NO_STATE) {
    assert_solved_everywhere(spec_of(8209, 512, 512, 1, "NN"), "i8");
}

static void one_output_past_2_to_the_31(NO_STATE) {
    assert_solved_everywhere(spec_of(1, 46341, 46341, 64, "NT"), "i8");
}

static void an_a_past_2_to_the_31(NO_STATE) {
    assert_solved_everywhere(spec_of(1, 46352, 16, 46352, "NT"), "i8");
}

static void a_b_past_2_to_the_31(NO_STATE) {
    assert_solved_everywhere(spec_of(1, 4, 46352, 46352, "NN"), "i8");
}

static void an_f32_output_past_2_to_the_31(NO_STATE) {
    assert_solved_everywhere(spec_of(1, 46341, 46341, 16, "NT"), "f32");
}

static void an_f16_a_past_2_to_the_31(NO_STATE) {
    assert_solved_everywhere(spec_of(1, 46352, 16, 46352, "NT"), "f16");
}

static int pool_with_each_algorithm(const target *on, const pool_spec *spec) {
    pool_workload work = {0};
    int tried = 0;
    for (int i = 0; i < pool_algorithm_count(on->context, spec->pass); i++) {
        const char *name = gx_pool_algorithm(on->context, spec->pass, i)->name;
        if (fnmatch(algorithm_pattern, name, FNM_EXTMATCH) != 0)
            continue;
        if (tried++ == 0)
            pool_workload_init(&work, on->context, spec);
        print_message("%s on %s\n", name, on->label);
        gx_tensor tensors[POOL_OPERANDS];
        gx_pool_desc desc = pool_spec_describe(spec, work.sets, tensors);
        desc.algorithm = name;
        pool_workload_spoil(&work);
        assert_ok((spec->pass == GX_POOL_FORWARD ? gx_max_pool
                                                 : gx_max_pool_backward)(on->context, &desc, NULL));
        char why[200];
        if (!pool_workload_verify(&work, true, why, sizeof why))
            fail_msg("%s", why);
    }
    pool_workload_free(&work);
    return tried;
}

static void pooling_past_2_to_the_31(NO_STATE) {
    pool_spec spec = {.dtype = GX_I8,
                      .channels_last = true,
                      .indices = pool_indices_parse("buffer64"),
                      .rank = 4,
                      .shape = {190, 2933, 64, 64},
                      .window = {4, 4},
                      .stride = {4, 4},
                      .dilation = {1, 1}};
    target_list list = {0};
    targets_open(&list, GX_CPU, two_threads);
    targets_open(&list, GX_CUDA, NULL);
    int tried = 0;
    for (const target *on = list.targets; on < list.targets + list.count; on++)
        for (spec.pass = GX_POOL_FORWARD; spec.pass <= GX_POOL_BACKWARD && !on->fuller; spec.pass++)
            tried += pool_with_each_algorithm(on, &spec);
    targets_close(&list);
    if (tried == 0)
        skip();
    algorithms_tried += tried;
}

int main(int argc, char **argv) {
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    if (argc > 2)
        algorithm_pattern = argv[2];
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_batch_of_outputs_past_2_to_the_31),
                                       cmocka_unit_test(one_output_past_2_to_the_31),
                                       cmocka_unit_test(an_a_past_2_to_the_31),
                                       cmocka_unit_test(a_b_past_2_to_the_31),
                                       cmocka_unit_test(an_f32_output_past_2_to_the_31),
                                       cmocka_unit_test(an_f16_a_past_2_to_the_31),
                                       cmocka_unit_test(pooling_past_2_to_the_31)};
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    if (failures == 0 && algorithms_tried == 0)
        fatal(EXIT_FAILURE, "the patterns select nothing");
    return failures;
}
