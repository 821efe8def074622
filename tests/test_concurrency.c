/* Calls from several threads, and from a forked child. */
#include "common/util.h"
#include "support/problem.h"
#include "support/testing.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum { CALLERS = 5, ROUNDS = 6, CHILD_SECONDS = 120 };

static void a_forked_child_can_use_threads_again(NO_STATE) {
    const gemm_spec spec = spec_of(2, 24, 1024, 512, "NN"); /* large enough to be threaded */
    target_list list = {0};
    targets_open(&list, GX_CPU, two_threads);
    assert_int_equal(count_failures(&list, solves_spec, &spec), 0);

    const pid_t child = fork();
    if (child == 0) {
        alarm(CHILD_SECONDS); /* ends a child that hangs */
        _exit(count_failures(&list, solves_spec, &spec));
    }
    assert_int_not_equal(child, -1);
    int status = 0;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
    assert_int_equal(count_failures(&list, solves_spec, &spec), 0);
    targets_close(&list);
}

typedef struct caller {
    problem *own; /* buffers and workspace */
    const gx_plan *shared_plan;
    pthread_barrier_t *start;
    bool right;
} caller;

static void *call_repeatedly(void *closure) {
    caller *self = closure;
    const problem *own = self->own;
    for (int round = 0; round < ROUNDS; round++) {
        pthread_barrier_wait(self->start);
        const gx_status status =
            round % 2 ? gx_gemm(own->on->context, &own->desc, NULL)
                      : gx_gemm_run(self->shared_plan, &own->work.sets[0], own->workspace,
                                    gx_plan_workspace_size(self->shared_plan), NULL);
        self->right &= problem_is_solved(own, status, NULL);
    }
    return NULL;
}

static bool serves_concurrent_callers(const target *on, const char *algorithm, const void *spec) {
    problem *planned =
        problem_create(on, in_first_types(on, algorithm, *(const gemm_spec *)spec), algorithm);
    if (!planned)
        return true;
    pthread_barrier_t start;
    pthread_barrier_init(&start, NULL, CALLERS);
    caller callers[CALLERS];
    pthread_t threads[CALLERS];
    for (int i = 0; i < CALLERS; i++) {
        /* Another offset gives each caller other data, so that shared scratch would show. */
        gemm_spec shifted = planned->work.spec;
        shifted.a_offset = shifted.b_offset = 16 * i;
        callers[i] = (caller){problem_create(on, shifted, algorithm), planned->plan, &start, true};
        if (pthread_create(&threads[i], NULL, call_repeatedly, &callers[i]) != 0)
            fatal(EXIT_FAILURE, "cannot start a thread");
    }
    bool right = true;
    for (int i = 0; i < CALLERS; i++) {
        pthread_join(threads[i], NULL);
        right &= callers[i].right;
        problem_destroy(callers[i].own);
    }
    pthread_barrier_destroy(&start);
    problem_destroy(planned);
    return right;
}

static void assert_callers_can_share(gx_device device) {
    const gemm_spec spec = spec_of(2, 16, 320, 1024, "NN");
    target_list list = {0};
    targets_open(&list, device, two_threads);
    if (list.count == 0)
        skip();
    assert_int_equal(count_failures(&list, serves_concurrent_callers, &spec), 0);
    targets_close(&list);
}

static void five_threads_share_a_cpu_context_and_plan(NO_STATE) {
    assert_callers_can_share(GX_CPU);
}

static void five_threads_share_a_gpu_context_and_plan(NO_STATE) {
    assert_callers_can_share(GX_CUDA);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_forked_child_can_use_threads_again),
                                       cmocka_unit_test(five_threads_share_a_cpu_context_and_plan),
                                       cmocka_unit_test(five_threads_share_a_gpu_context_and_plan)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
