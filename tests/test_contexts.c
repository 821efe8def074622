/* Opening devices, and what is said when one cannot be opened. */
#include "common/device.h"
#include "support/problem.h"
#include "support/testing.h"

#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>

static gx_status try_to_create(gx_context_desc desc) {
    gx_context *context = NULL;
    const gx_status status = gx_context_create(&desc, &context);
    assert_true((context != NULL) == (status == GX_OK));
    gx_context_destroy(context);
    return status;
}

static bool multiplies_with_amx(void) {
    const target on = {.context = device_open((gx_context_desc){.threads = 2})};
    problem *self = problem_create(&on, spec_of(1, 256, 256, 512, "NN"), NULL);
    assert_true(problem_is_solved(self, problem_run_plan(self, NULL), NULL));
    const bool does = strstr(gx_plan_algorithm(self->plan), "amx");
    assert_int_equal(does, gx_context_has_feature(on.context, "amx"));
    problem_destroy(self);
    gx_context_destroy(on.context);
    return does;
}

/* Linux denies AMX while a signal stack is too small for its tiles. Permission lasts, so this test
 * comes first. */
static void amx_is_left_out_where_it_is_denied(NO_STATE) {
    static char small[8192];
    stack_t usual;
    assert_int_equal(sigaltstack(&(stack_t){.ss_sp = small, .ss_size = sizeof small}, &usual), 0);
    assert_false(multiplies_with_amx());
    assert_int_equal(sigaltstack(&usual, NULL), 0);
    if (!multiplies_with_amx())
        skip();
}

static void each_bad_field_is_named(NO_STATE) {
    assert_invalid(try_to_create((gx_context_desc){.device = (gx_device)7}), "device: 7");
    assert_invalid(try_to_create((gx_context_desc){.threads = -2}), "threads: -2");
    assert_invalid(try_to_create((gx_context_desc){.reserved = {[5] = 1}}), "reserved");
    assert_fails(try_to_create((gx_context_desc){.ordinal = 1}), GX_ERROR_NO_DEVICE, "no device 1");
}

static void with_no_driver_the_error_says_what_to_install(NO_STATE) {
    if (dlopen("libcuda.so.1", RTLD_LAZY))
        skip();
    int count = -1;
    assert_fails(gx_device_count(GX_CUDA, &count), GX_ERROR_NO_DEVICE, "NVIDIA driver");
    assert_int_equal(count, 0);
    assert_fails(try_to_create((gx_context_desc){.device = GX_CUDA}), GX_ERROR_NO_DEVICE,
                 "install");
    assert_ok(try_to_create((gx_context_desc){.device = GX_CPU}));
}

static void algorithms_have_distinct_names_and_real_tiles(NO_STATE) {
    target_list list = {0};
    targets_open(&list, GX_CPU, two_threads);
    targets_open(&list, GX_CUDA, NULL);
    for (const target *on = list.targets; on < list.targets + list.count; on++) {
        const char *prefix = gx_context_info(on->context)->device == GX_CPU ? "cpu." : "cuda.";
        assert_null(gx_gemm_algorithm(on->context, -1));
        assert_true(algorithm_count(on->context) > 0);
        for (int i = 0; i < algorithm_count(on->context); i++) {
            const gx_algorithm_info *algorithm = gx_gemm_algorithm(on->context, i);
            assert_memory_equal(algorithm->name, prefix, strlen(prefix));
            assert_true(algorithm->tile_m > 0 && algorithm->tile_n > 0 && algorithm->tile_k > 0);
            for (int other = 0; other < i; other++)
                assert_string_not_equal(algorithm->name,
                                        gx_gemm_algorithm(on->context, other)->name);
        }
    }
    targets_close(&list);
}

static void the_instruction_set_can_be_capped(NO_STATE) {
    setenv("GEMMEX_MAX_ISA", "sse9", 1);
    assert_invalid(try_to_create((gx_context_desc){0}), "sse9");
    assert_contains(gx_last_error(), "portable");

    setenv("GEMMEX_MAX_ISA", "portable", 1);
    gx_context *context = device_open((gx_context_desc){.threads = 3});
    unsetenv("GEMMEX_MAX_ISA");
    assert_string_equal(gx_context_info(context)->isa, "portable");
    assert_int_equal(gx_context_info(context)->processors, 3);
    for (int i = 0; i < algorithm_count(context); i++)
        assert_contains(gx_gemm_algorithm(context, i)->name, "cpu.portable.");
    gx_context_destroy(context);
}

static void *fail_differently(void *unused) {
    gx_tensor_resolve(&(gx_tensor){.dtype = GX_I8, .rank = 99}, &(gx_tensor){0});
    return unused;
}

static void each_thread_has_its_own_sentence(NO_STATE) {
    assert_invalid(try_to_create((gx_context_desc){.threads = -2}), "threads");
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, fail_differently, NULL), 0);
    assert_int_equal(pthread_join(thread, NULL), 0);
    assert_contains(gx_last_error(), "threads");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(amx_is_left_out_where_it_is_denied),
        cmocka_unit_test(each_bad_field_is_named),
        cmocka_unit_test(with_no_driver_the_error_says_what_to_install),
        cmocka_unit_test(algorithms_have_distinct_names_and_real_tiles),
        cmocka_unit_test(the_instruction_set_can_be_capped),
        cmocka_unit_test(each_thread_has_its_own_sentence)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
