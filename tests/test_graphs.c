/* Calls captured in CUDA graphs. The driver is opened here as the library opens it, so that this
 * builds with no toolkit. Every handle is a pointer, and every call returns 0 for success. */
#include "common/device.h"
#include "support/problem.h"
#include "support/testing.h"

#include <dlfcn.h>

enum { NON_BLOCKING_STREAM = 1, STRICTEST_CAPTURE = 0, EXIT_SKIPPED = 77 };

static struct {
    int (*cuDevicePrimaryCtxRetain)(void **context, int device);
    int (*cuCtxSetCurrent)(void *context);
    int (*cuStreamCreate)(gx_stream *stream, unsigned flags);
    int (*cuStreamBeginCapture_v2)(gx_stream stream, int mode);
    int (*cuStreamEndCapture)(gx_stream stream, void **graph);
    int (*cuGraphInstantiateWithFlags)(void **executable, void *graph, unsigned long long flags);
    int (*cuGraphDestroy)(void *graph);
    int (*cuGraphLaunch)(void *executable, gx_stream stream);
    int (*cuGraphExecDestroy)(void *executable);
} driver;

static target_list targets;
static gx_stream stream;

#define FIND(function) (*(void **)&driver.function = dlsym(library, #function))

static int open_stream(NO_STATE) {
    void *library = dlopen("libcuda.so.1", RTLD_NOW), *primary = NULL;
    const bool ready = library && FIND(cuDevicePrimaryCtxRetain) && FIND(cuCtxSetCurrent) &&
                       FIND(cuStreamCreate) && FIND(cuStreamBeginCapture_v2) &&
                       FIND(cuStreamEndCapture) && FIND(cuGraphInstantiateWithFlags) &&
                       FIND(cuGraphDestroy) && FIND(cuGraphLaunch) && FIND(cuGraphExecDestroy) &&
                       driver.cuDevicePrimaryCtxRetain(&primary, 0) == 0 &&
                       driver.cuCtxSetCurrent(primary) == 0 &&
                       driver.cuStreamCreate(&stream, NON_BLOCKING_STREAM) == 0;
    return ready ? 0 : -1;
}

static gx_status run_one_shot(const problem *self, gx_stream on) {
    return gx_gemm(self->on->context, &self->desc, on);
}

static void *capture(const problem *self, gx_status (*call)(const problem *, gx_stream)) {
    void *graph = NULL, *executable = NULL;
    assert_int_equal(driver.cuStreamBeginCapture_v2(stream, STRICTEST_CAPTURE), 0);
    const gx_status status = call(self, stream);
    const int ended = driver.cuStreamEndCapture(stream, &graph);
    assert_ok(status);
    assert_int_equal(ended, 0);
    assert_int_equal(driver.cuGraphInstantiateWithFlags(&executable, graph, 0), 0);
    assert_int_equal(driver.cuGraphDestroy(graph), 0);
    return executable;
}

/* Twice, because a replay must not rely on what its capture or its first run found in memory. */
static void assert_replays_and_destroy(const problem *self, void *executable) {
    for (int replay = 0; replay < 2; replay++) {
        assert_int_equal(driver.cuGraphLaunch(executable, stream), 0);
        assert_true(problem_is_solved(self, GX_OK, stream));
    }
    assert_int_equal(driver.cuGraphExecDestroy(executable), 0);
}

static void every_algorithm_can_be_captured(NO_STATE) {
    const gemm_spec spec = spec_of(2, 16, 320, 1024, "NN");
    assert_int_equal(count_failures(&targets, solves_spec, &spec), 0); /* compiles in parallel */
    for (const target *on = targets.targets; on < targets.targets + targets.count; on++) {
        if (gx_context_info(on->context)->ordinal != 0)
            continue; /* the stream belongs to the first GPU */
        for (int i = 0; i < algorithm_count(on->context); i++) {
            const char *name = gx_gemm_algorithm(on->context, i)->name;
            problem *self = problem_create(on, in_first_types(on, name, spec), name);
            if (!self)
                continue;
            assert_replays_and_destroy(self, capture(self, problem_run_plan));
            assert_replays_and_destroy(self, capture(self, run_one_shot));
            problem_destroy(self);
        }
    }
}

static void the_first_call_of_a_context_can_be_captured(NO_STATE) {
    problem *self = problem_create(&targets.targets[0], spec_of(1, 515, 517, 519, "TN"), NULL);
    const target fresh = {.label = "a new context",
                          .context = device_open((gx_context_desc){.device = GX_CUDA})};
    self->on = &fresh;
    assert_replays_and_destroy(self, capture(self, run_one_shot));
    problem_destroy(self);
    gx_context_destroy(fresh.context);
}

/* Odd sizes and a transposed A make the fast kernels repack into scratch. */
static problem *problem_with_scratch(const target *on, int64_t size) {
    const gemm_spec spec = spec_of(1, size, size + 2, size + 4, "TN");
    const gx_gemm_buffers unplaced = {0};
    gemm_tensors tensors;
    gx_gemm_desc desc = gemm_spec_describe(&spec, &unplaced, &tensors);
    for (int i = 0; i < algorithm_count(on->context); i++) {
        size_t bytes = 0;
        desc.algorithm = gx_gemm_algorithm(on->context, i)->name;
        if (gx_gemm_workspace_size(on->context, &desc, &bytes) == GX_OK && bytes > 0)
            return problem_create(on, spec, desc.algorithm);
    }
    return NULL;
}

static void graphs_do_not_share_scratch(NO_STATE) {
    const target *on = &targets.targets[0];
    problem *kept = problem_with_scratch(on, 515), *dropped = problem_with_scratch(on, 387),
            *larger = problem_with_scratch(on, 2051);
    assert_true(kept && dropped && larger);

    void *kept_graph = capture(kept, run_one_shot);
    assert_replays_and_destroy(dropped, capture(dropped, run_one_shot));
    assert_true(problem_is_solved(larger, run_one_shot(larger, stream), stream));
    assert_replays_and_destroy(kept, kept_graph);

    problem_destroy(kept);
    problem_destroy(dropped);
    problem_destroy(larger);
}

/* Its descriptors are gone by the time that the graph runs. */
static gx_status run_as_a_group(const problem *self, gx_stream on) {
    const gemm_spec *spec = &self->work.spec;
    gemm_tensors tensors[] = {self->tensors, self->tensors};
    gx_gemm_desc descs[2];
    tensors[0].a.shape[1] = tensors[0].d.shape[1] = spec->m / 4;
    tensors[1].a.shape[1] = tensors[1].d.shape[1] = spec->m - spec->m / 4;
    tensors[1].a.data = (int8_t *)tensors[1].a.data + spec->m / 4 * spec->k;
    tensors[1].d.data = (int32_t *)tensors[1].d.data + spec->m / 4 * spec->n;
    for (int i = 0; i < 2; i++)
        descs[i] = (gx_gemm_desc){.a = &tensors[i].a, .b = &tensors[i].b, .d = &tensors[i].d};
    return gx_gemm_grouped(self->on->context, descs, 2, on);
}

static void a_group_can_be_captured(NO_STATE) {
    problem *self = problem_create(&targets.targets[0], spec_of(1, 2000, 2048, 1024, "NT"), NULL);
    assert_replays_and_destroy(self, capture(self, run_as_a_group));
    problem_destroy(self);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_algorithm_can_be_captured),
        cmocka_unit_test(the_first_call_of_a_context_can_be_captured),
        cmocka_unit_test(a_group_can_be_captured), cmocka_unit_test(graphs_do_not_share_scratch)};
    targets_open(&targets, GX_CUDA, NULL);
    if (targets.count == 0) {
        print_message("skipped: %s\n", gx_last_error());
        return EXIT_SKIPPED;
    }
    const int failures = cmocka_run_group_tests(tests, open_stream, NULL);
    targets_close(&targets);
    return failures;
}
