/* Few rows against large weights, which the CPU runs transposed so that B is read in place. */
#include "common/util.h"
#include "support/problem.h"
#include "support/testing.h"

static void every_band_reaches_its_place_in_d(NO_STATE) {
    static const int thread_counts[] = {1, 3, 0};
    /* Short last bands and columns; several blocks of k; several blocks of columns. */
    const gemm_spec specs[] = {spec_of(2, 64, 777, 801, "NT"), spec_of(1, 45, 400, 2500, "NT"),
                               spec_of(1, 272, 200, 2900, "TT")};
    static const char *const kinds[][2] = {{"i8", NULL},
                                           {"u8i8", "a_zero,b_zero"},
                                           {"i8:bf16", "scales,bias,mul,relu"},
                                           {"f32", "bias,add"}};
    target_list list = {0};
    targets_open(&list, GX_CPU, thread_counts);
    for (int i = 0; i < COUNT(specs) * COUNT(kinds); i++) {
        const char *const *kind = kinds[i / COUNT(specs)];
        gemm_spec spec = specs[i % COUNT(specs)];
        spec.types = gemm_type_list_parse(kind[0]).types[0];
        if (kind[1])
            spec.epilogue = gemm_epilogue_parse(kind[1]);
        for (const target *on = list.targets; on < list.targets + list.count; on++) {
            if (on->fuller)
                continue;
            problem *self = problem_create(on, spec, NULL);
            assert_true(problem_is_solved(self, problem_run_plan(self, NULL), NULL));
            problem_destroy(self);
        }
    }
    targets_close(&list);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_band_reaches_its_place_in_d)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
