/* Groups whose members have nothing in common. The sweep cuts single products into groups. */
#include "common/random.h"
#include "common/util.h"
#include "support/problem.h"
#include "support/small_gemm.h"
#include "support/testing.h"

#include <stdlib.h>

typedef struct member {
    workload_pool pool;
    workload work;
    gemm_tensors tensors;
} member;

static void check_group(const target *on, const char *type_names, int count, int64_t largest) {
    const gemm_type_list types = gemm_type_list_parse(type_names);
    random_source random = {(uint64_t)count};
    member *members = allocate_or_exit((size_t)count * sizeof *members);
    gx_gemm_desc *descs = allocate_or_exit((size_t)count * sizeof *descs);
    for (int i = 0; i < count; i++) {
        const int64_t m = random_log_between(&random, 1, largest);
        const int64_t n = random_log_between(&random, 2, largest);
        const int64_t k = random_log_between(&random, 2, 2 * largest);
        gemm_spec spec =
            spec_of(i % 7 == 3 ? 3 : 1, m, n, k, types.count > 1 && i % 2 ? "TN" : "NT");
        spec.types = types.types[i % types.count];
        members[i].pool = (workload_pool){.context = on->context, .untimed = true};
        workload_init_alone(&members[i].work, &members[i].pool, &spec);
        workload_spoil(&members[i].work);
        descs[i] = gemm_spec_describe(&spec, &members[i].work.sets[0], &members[i].tensors);
    }
    assert_ok(gx_gemm_grouped(on->context, descs, count, NULL));
    for (int i = 0; i < count; i++) {
        const workload_verdict verdict = workload_verify(&members[i].work);
        if (!verdict.right)
            fail_msg("member %d of %d on %s: %s", i, count, on->label, verdict.why);
        workload_pool_free(&members[i].pool);
    }
    free(descs);
    free(members);
}

static void members_may_differ_in_everything(NO_STATE) {
    target_list list = {0};
    targets_open(&list, GX_CPU, two_threads);
    targets_open(&list, GX_CUDA, NULL);
    for (const target *on = list.targets; on < list.targets + list.count; on++) {
        check_group(on, "i8", 1100, 24); /* a GPU's search for a member takes three rounds */
        check_group(on, "f16", 40, 1000);
        check_group(on, "u8i8,f32,f64", 6, 700);
    }
    targets_close(&list);
}

/* Two copies of the small product, each with a D of its own. */
typedef struct pair {
    gx_tensor second_d;
    gx_gemm_desc descs[2];
} pair;

static void make_pair(small_gemm *gemm, pair *two) {
    two->second_d = gemm->d;
    two->second_d.data = gemm->d_data + SMALL_M * (ptrdiff_t)SMALL_N;
    two->descs[0] = two->descs[1] = gemm->desc;
    two->descs[1].d = &two->second_d;
}

static void a_bad_member_is_named_and_none_runs(void **state) {
    small_gemm *gemm = *state;
    pair two;
    make_pair(gemm, &two);
    two.second_d.shape[0]++;
    assert_invalid(gx_gemm_grouped(gemm->context, two.descs, 2, NULL), "descs[1]: D: shape");
    make_pair(gemm, &two);
    two.second_d.data = NULL;
    assert_invalid(gx_gemm_grouped(gemm->context, two.descs, 2, NULL), "descs[1]: D: data is NULL");
    two.second_d.data = (void *[]){NULL};
    two.descs[1].pointer_arrays = GX_POINTERS_D;
    assert_invalid(gx_gemm_grouped(gemm->context, two.descs, 2, NULL), "descs[1]: D: address 0");
    assert_invalid(gx_gemm_grouped(gemm->context, two.descs, -1, NULL), "count: -1");
    assert_invalid(gx_gemm_grouped(gemm->context, two.descs, 65537, NULL), "65536");
    assert_invalid(gx_gemm_grouped(gemm->context, NULL, 2, NULL), "descs is NULL");
    assert_ok(gx_gemm_grouped(gemm->context, NULL, 0, NULL));
    assert_d_is(gemm, UNWRITTEN);
}

static void no_member_may_touch_the_output_of_another(void **state) {
    small_gemm *gemm = *state;
    pair two;
    make_pair(gemm, &two);
    two.second_d.data = gemm->d_data + 3;
    assert_invalid(gx_gemm_grouped(gemm->context, two.descs, 2, NULL), "D overlaps D of descs[1]");
    make_pair(gemm, &two);
    two.descs[1].c = &gemm->d;
    assert_invalid(gx_gemm_grouped(gemm->context, two.descs, 2, NULL),
                   "descs[0]: D overlaps C of descs[1]");
    assert_d_is(gemm, UNWRITTEN);

    make_pair(gemm, &two); /* side by side in one array */
    gemm->d.strides[0] = two.second_d.strides[0] = 2 * (int64_t)SMALL_N;
    two.second_d.data = gemm->d_data + SMALL_N;
    assert_ok(gx_gemm_grouped(gemm->context, two.descs, 2, NULL));
    for (int i = 0; i <= 2 * SMALL_M * SMALL_N; i++)
        assert_int_equal(gemm->d_data[i], i < 2 * SMALL_M * SMALL_N ? SMALL_PRODUCT : UNWRITTEN);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(members_may_differ_in_everything),
                                       small_gemm_test(a_bad_member_is_named_and_none_runs),
                                       small_gemm_test(no_member_may_touch_the_output_of_another)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
