/* A context that runs on the host's threads. */
#include "common/device.h"
#include "common/util.h"
#include "support/operations.h"
#include "support/testing.h"

#include <fenv.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

enum { THREADS = 5 };

typedef struct host {
    gx_context *context;
    int loops, faults;
    bool is_inside;
} host;

static operation_output outputs[OPERATION_COUNT];

static gx_context *open_on(host *self, void (*parallel_for)(void *, int, gx_task, void *)) {
    *self = (host){
        .context = device_open((gx_context_desc){
            .threads = THREADS, .thread_pool = &(gx_thread_pool){parallel_for, .user = self}})};
    return self->context;
}

static void run_backwards(void *user, int count, gx_task task, void *closure) {
    host *self = user;
    self->loops++;
    self->faults += count < 2 || count > THREADS || self->is_inside;
    self->is_inside = true;
    while (count > 0)
        task(closure, --count);
    self->is_inside = false;
}

typedef struct worker {
    pthread_t thread;
    gx_task task;
    void *closure;
    int index;
    bool keeps_its_rounding;
} worker;

static void *work_rounding_down(void *argument) {
    worker *self = argument;
    fesetround(FE_DOWNWARD);
    self->task(self->closure, self->index);
    self->keeps_its_rounding = fegetround() == FE_DOWNWARD;
    return NULL;
}

static void run_at_once(void *user, int count, gx_task task, void *closure) {
    host *self = user;
    worker workers[THREADS];
    self->loops++;
    for (int i = 0; i < count; i++) {
        workers[i] = (worker){.task = task, .closure = closure, .index = i};
        assert_int_equal(pthread_create(&workers[i].thread, NULL, work_rounding_down, &workers[i]),
                         0);
    }
    for (int i = 0; i < count; i++) {
        pthread_join(workers[i].thread, NULL);
        self->faults += !workers[i].keeps_its_rounding;
    }
}

/* As a work-stealing pool does, it gives the waiting thread other work: here, every operation. */
static void run_with_other_calls_between(void *user, int count, gx_task task, void *closure) {
    static operation_output other;
    host *self = user;
    task(closure, 0);
    if (!self->is_inside) {
        self->is_inside = true;
        self->loops++;
        for (int i = 0; i < OPERATION_COUNT; i++)
            self->faults += run_operation(i, self->context, &other) != GX_OK;
        /* Enough new plans to evict any that shares their cache. */
        for (int64_t k = 1; k <= 1000; k++) {
            const gx_tensor a = {other.bytes, GX_I8, .rank = 2, .shape = {1, k}};
            const gx_tensor b = {other.bytes, GX_I8, .rank = 2, .shape = {k, 1}};
            const gx_tensor d = {&(int32_t){0}, GX_I32, .rank = 2, .shape = {1, 1}};
            self->faults +=
                gx_gemm(self->context, &(gx_gemm_desc){.a = &a, .b = &b, .d = &d}, NULL) != GX_OK;
        }
        self->is_inside = false;
    }
    for (int i = 1; i < count; i++)
        task(closure, i);
}

static void run_every_operation(void (*parallel_for)(void *, int, gx_task, void *)) {
    host pool;
    gx_context *context = open_on(&pool, parallel_for);
    for (int i = 0; i < OPERATION_COUNT; i++) {
        pool.loops = 0;
        assert_ok(run_operation(i, context, &outputs[i]));
        if (pool.loops == 0)
            fail_msg("%s did not use the pool", operation_name(i));
    }
    assert_int_equal(pool.faults, 0);
    gx_context_destroy(context);
}

static void assert_usual_outputs(void) {
    for (int i = 0; i < OPERATION_COUNT; i++)
        assert_usual_output(i, THREADS, &outputs[i]);
}

static long threads_in_process(void) {
    static const char label[] = "Threads:";
    FILE *status = fopen("/proc/self/status", "re");
    char line[256];
    long count = 0;
    while (status && fgets(line, sizeof line, status))
        if (strncmp(line, label, strlen(label)) == 0)
            count = strtol(line + strlen(label), NULL, 10);
    if (status)
        fclose(status);
    return count;
}

/* It must come first, before OpenMP has threads. */
static void a_pool_with_no_threads_starts_none(NO_STATE) {
    const long before = threads_in_process();
    run_every_operation(run_backwards);
    assert_int_equal(threads_in_process(), before);
    assert_usual_outputs();
    assert_true(threads_in_process() > before);
}

static void workers_round_as_the_caller_does_and_then_as_before(NO_STATE) {
    static operation_output nearest;
    run_every_operation(run_at_once);
    assert_usual_outputs();
    nearest = outputs[0];

    fesetround(FE_UPWARD);
    run_every_operation(run_at_once);
    assert_usual_outputs();
    fesetround(FE_TONEAREST);
    assert_true(memcmp(nearest.bytes, outputs[0].bytes, OUTPUT_BYTES) != 0);
}

static void a_waiting_thread_may_make_other_calls(NO_STATE) {
    run_every_operation(run_with_other_calls_between);
    assert_usual_outputs();
}

static void a_bad_pool_is_named(NO_STATE) {
    gx_context *context;
    gx_thread_pool pool = {0};
    const gx_context_desc desc = {.thread_pool = &pool};
    assert_invalid(gx_context_create(&desc, &context), "thread_pool: parallel_for is NULL");
    pool = (gx_thread_pool){run_backwards, .reserved = {1}};
    assert_invalid(gx_context_create(&desc, &context), "gx_thread_pool: reserved[0]");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_pool_with_no_threads_starts_none),
        cmocka_unit_test(workers_round_as_the_caller_does_and_then_as_before),
        cmocka_unit_test(a_waiting_thread_may_make_other_calls),
        cmocka_unit_test(a_bad_pool_is_named)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
