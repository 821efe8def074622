/* A context that takes its memory from the host's allocator. */
#include "common/device.h"
#include "common/util.h"
#include "support/operations.h"
#include "support/small_gemm.h"
#include "support/targets.h"
#include "support/testing.h"

#include <malloc.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>

enum { HEADER_BYTES = 256, CALLERS = 4, THREADS = 2 };

typedef struct ledger {
    atomic_int requests, held, faults;
    int failing_request; /* counted from 1 */
    size_t most_from_malloc;
    bool watches_malloc;
} ledger;

static operation_output outputs[OPERATION_COUNT];

static size_t bytes_from_malloc(void) {
    const struct mallinfo2 usage = mallinfo2();
    return usage.uordblks + usage.hblkhd;
}

static void watch_malloc(ledger *self) {
    if (self->watches_malloc && bytes_from_malloc() > self->most_from_malloc)
        self->most_from_malloc = bytes_from_malloc();
}

/* Mappings full of noise, on which free would crash, and so would a use after release. */
static void *allocate(void *user, size_t bytes, size_t alignment) {
    ledger *self = user;
    watch_malloc(self);
    self->faults += bytes == 0 || bytes % alignment != 0 || HEADER_BYTES % alignment != 0;
    if (++self->requests == self->failing_request)
        return NULL;
    size_t *mapping = mmap(NULL, HEADER_BYTES + bytes, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapping == MAP_FAILED)
        return NULL;
    *mapping = HEADER_BYTES + bytes;
    self->held++;
    return memset((char *)mapping + HEADER_BYTES, 0xa5, bytes);
}

static void release(void *user, void *memory) {
    ledger *self = user;
    watch_malloc(self);
    size_t *mapping = (size_t *)((char *)memory - HEADER_BYTES);
    self->faults += munmap(mapping, *mapping) != 0;
    self->held--;
}

static gx_status open_on(ledger *self, int threads, gx_context **context) {
    const gx_allocator allocator = {allocate, release, .user = self};
    return gx_context_create(&(gx_context_desc){.threads = threads, .allocator = &allocator},
                             context);
}

static void close_and_balance(ledger *self, gx_context *context) {
    gx_context_destroy(context);
    assert_int_equal(self->held, 0);
    assert_int_equal(self->faults, 0);
}

/* It must come first, before this thread has plans or scratch. OpenMP would call malloc itself. */
static void nothing_comes_from_malloc(NO_STATE) {
    ledger memory = {0};
    gx_context *context;
    assert_ok(open_on(&memory, 1, &context));
    const size_t before = bytes_from_malloc();
    memory.watches_malloc = true;
    for (int i = 0; i < OPERATION_COUNT; i++)
        assert_ok(run_operation(i, context, &outputs[i]));
    close_and_balance(&memory, context);
    assert_int_equal(memory.most_from_malloc, before);
    for (int i = 0; i < OPERATION_COUNT; i++)
        assert_usual_output(i, 1, &outputs[i]);
}

static void a_repeated_call_keeps_nothing_more(NO_STATE) {
    ledger memory = {0};
    gx_context *context;
    assert_ok(open_on(&memory, THREADS, &context));
    for (int i = 0; i < OPERATION_COUNT; i++) {
        assert_ok(run_operation(i, context, &outputs[i]));
        const int held = memory.held;
        assert_ok(run_operation(i, context, &outputs[i]));
        assert_int_equal(memory.held, held);
    }
    const int requests = memory.requests;
    assert_ok(run_operation(0, context, &outputs[0]));
    assert_int_equal(memory.requests, requests);
    close_and_balance(&memory, context);
}

/* No two calls are alike. The first is the largest, so its scratch serves the rest. */
static void changing_shapes_hold_memory_flat(NO_STATE) {
    enum { SIDE = 100, SETTLING = 1000 };
    static int8_t factors[SIDE * SIDE];
    static int32_t sums[SIDE * SIDE];
    gx_context *context = device_open((gx_context_desc){.threads = 1});
    size_t settled = 0;
    for (int i = 0; i < thinned(SIDE * SIDE * SIDE); i++) {
        const int64_t m = SIDE - i % SIDE, n = SIDE - i / SIDE % SIDE, k = SIDE - i / SIDE / SIDE;
        const gx_tensor a = matrix_of(factors, GX_I8, m, k), b = matrix_of(factors, GX_I8, k, n),
                        d = matrix_of(sums, GX_I32, m, n);
        assert_ok(gx_gemm(context, &(gx_gemm_desc){.a = &a, .b = &b, .d = &d}, NULL));
        settled = i == SETTLING ? bytes_from_malloc() : settled;
    }
    assert_int_equal(bytes_from_malloc(), settled);
    gx_context_destroy(context);
}

/* Returns whether there were that many requests. */
static bool survives_failure(int operation, int failing_request) {
    ledger memory = {.failing_request = failing_request};
    gx_context *context;
    gx_status status = open_on(&memory, THREADS, &context);
    if (status == GX_OK)
        status = run_operation(operation, context, &outputs[operation]);
    const bool failed = memory.requests >= failing_request;
    if (failed)
        assert_fails(status, GX_ERROR_OUT_OF_MEMORY, "bytes of host memory for");
    else
        assert_ok(status);
    if (context) {
        memory.failing_request = 0;
        assert_ok(run_operation(operation, context, &outputs[operation]));
        assert_usual_output(operation, THREADS, &outputs[operation]);
    }
    close_and_balance(&memory, context);
    return failed;
}

static void each_request_may_fail(NO_STATE) {
    setenv("GEMMEX_LOG", "/dev/null", 1); /* a plan then keeps a line too */
    for (int operation = 0; operation < OPERATION_COUNT; operation++) {
        int request = 1;
        while (survives_failure(operation, request))
            request++;
        assert_true(request > 3); /* the context makes two */
    }
    unsetenv("GEMMEX_LOG");
}

typedef struct caller {
    pthread_t thread;
    gx_context *context;
    int first, wrong;
    operation_output output;
} caller;

static void *call_everything(void *closure) {
    caller *self = closure;
    for (int turn = self->first; turn < self->first + 3 * OPERATION_COUNT; turn++) {
        const int i = turn % OPERATION_COUNT;
        self->wrong += run_operation(i, self->context, &self->output) != GX_OK ||
                       memcmp(self->output.bytes, outputs[i].bytes, OUTPUT_BYTES) != 0;
    }
    return NULL;
}

static void threads_share_a_context(NO_STATE) {
    static caller callers[CALLERS];
    ledger memory = {0};
    gx_context *context;
    assert_ok(open_on(&memory, 1, &context));
    for (int i = 0; i < OPERATION_COUNT; i++)
        assert_ok(run_operation(i, context, &outputs[i]));
    for (int i = 0; i < CALLERS; i++) {
        callers[i].context = context;
        callers[i].first = i;
        assert_int_equal(pthread_create(&callers[i].thread, NULL, call_everything, &callers[i]), 0);
    }
    for (int i = 0; i < CALLERS; i++) {
        pthread_join(callers[i].thread, NULL);
        assert_int_equal(callers[i].wrong, 0);
    }
    close_and_balance(&memory, context);
}

static void *misalign(void *user, size_t bytes, size_t alignment) {
    return (char *)allocate(user, bytes + alignment, alignment) + 1;
}

static void release_misaligned(void *user, void *memory) {
    release(user, (char *)memory - 1);
}

static void a_bad_allocator_is_named(NO_STATE) {
    ledger memory = {0};
    gx_context *context;
    gx_allocator allocator = {.allocate = allocate};
    const gx_context_desc desc = {.allocator = &allocator};
    assert_invalid(gx_context_create(&desc, &context), "allocator: release is NULL");
    allocator = (gx_allocator){.release = release};
    assert_invalid(gx_context_create(&desc, &context), "allocator: allocate is NULL");
    allocator = (gx_allocator){allocate, release, .reserved = {[4] = 1}};
    assert_invalid(gx_context_create(&desc, &context), "gx_allocator: reserved[4]");
    allocator = (gx_allocator){misalign, release_misaligned, .user = &memory};
    assert_invalid(gx_context_create(&desc, &context), "when asked for an alignment of");
    close_and_balance(&memory, context);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(nothing_comes_from_malloc),
                                       cmocka_unit_test(a_repeated_call_keeps_nothing_more),
                                       cmocka_unit_test(changing_shapes_hold_memory_flat),
                                       cmocka_unit_test(each_request_may_fail),
                                       cmocka_unit_test(threads_share_a_context),
                                       cmocka_unit_test(a_bad_allocator_is_named)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
