/* Drawn pooling problems on every device and algorithm, byte for byte against the reference.
 *
 * usage: test_pool_sweep [TEST [CASES]], where TEST is a pattern such as "*gpu" */
#include "common/number.h"
#include "common/util.h"
#include "support/block.h"
#include "support/targets.h"
#include "support/testing.h"
#include "sweep/pool_case.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_ROWS = 8, MOST_FAILURES = 5 };
static int cpu_cases = 3000, gpu_cases = 400;

/* How many cases each algorithm has taken. */
static int taken[GX_POOL_BACKWARD + 1][MOST_ROWS];

typedef struct trial {
    const target *on;
    pool_case test;
    block blocks[POOL_OPERANDS];
    unsigned char *device[POOL_OPERANDS], *before[POOL_OPERANDS], *right[POOL_OPERANDS];
} trial;

/* The workspace is at an odd address, and full of rubbish. */
static gx_status run_plan(const trial *self, const gx_pool_desc *desc,
                          const gx_pool_desc *planned) {
    gx_context *context = self->on->context;
    gx_plan *plan;
    gx_status status = gx_pool_plan(context, self->test.pass, planned, &plan);
    if (status != GX_OK)
        return status;
    const size_t bytes = gx_plan_workspace_size(plan);
    block workspace = block_create(context, bytes + 1, 1);
    memset(workspace.host, NAN_BYTE, bytes + 1);
    require_ok(block_upload(&workspace));
    const gx_pool_buffers buffers = {desc->x->data, desc->y->data,
                                     desc->indices ? desc->indices->data : NULL};
    status = gx_pool_run(plan, &buffers, workspace.device + 1, bytes, NULL);
    require_ok(gx_synchronize(context, NULL));
    block_destroy(&workspace);
    gx_plan_destroy(plan);
    return status;
}

static gx_status run(const trial *self, const char *algorithm, bool with_plan) {
    gx_tensor tensors[POOL_OPERANDS], unplaced[POOL_OPERANDS];
    gx_pool_desc desc = describe_pool_case(&self->test, self->device, tensors);
    gx_pool_desc planned = describe_pool_case(&self->test, NULL, unplaced);
    desc.algorithm = planned.algorithm = algorithm;
    for (int op = 0; op < POOL_OPERANDS; op++) {
        if (self->right[op]) {
            memcpy(self->blocks[op].host, self->before[op], self->blocks[op].bytes);
            require_ok(block_upload(&self->blocks[op]));
        }
    }
    if (with_plan)
        return run_plan(self, &desc, &planned);
    const gx_status status =
        (self->test.pass == GX_POOL_FORWARD ? gx_max_pool : gx_max_pool_backward)(self->on->context,
                                                                                  &desc, NULL);
    return status == GX_OK ? gx_synchronize(self->on->context, NULL) : status;
}

/* A sum that is NaN may have any payload. A maximum keeps its own. */
static bool is_right(const trial *self, int op) {
    const gx_dtype dtype = self->test.operands[op].tensor.dtype;
    const size_t size = gx_dtype_size(dtype);
    const unsigned char *found = self->blocks[op].host, *right = self->right[op];
    require_ok(block_download(&self->blocks[op]));
    for (size_t at = 0; at < self->blocks[op].bytes; at += size) {
        if (memcmp(found + at, right + at, size) == 0)
            continue;
        const double is = number_load(found + at, dtype).real,
                     should = number_load(right + at, dtype).real;
        if (op != POOL_X || !isnan(is) || !isnan(should)) {
            print_error("operand %d has %g at byte %zu, not %g\n", op, is, at, should);
            return false;
        }
    }
    return true;
}

/* Row -1 is the default, which may not refuse. */
static bool row_passes(const trial *self, int index, int row) {
    const char *name =
        row < 0 ? NULL : gx_pool_algorithm(self->on->context, self->test.pass, row)->name;
    const gx_status status = run(self, name, (index / 48 + row) % 4 == 0);
    if (status == GX_ERROR_UNSUPPORTED && name)
        return true;
    if (status != GX_OK)
        print_error("%s\n", gx_last_error());
    bool passes = status == GX_OK;
    for (int op = 0; op < POOL_OPERANDS && passes; op++)
        passes = !self->right[op] || is_right(self, op);
    if (!passes) {
        print_error("case %d on %s, with %s\n", index, self->on->label,
                    name ? name : "the default");
        print_pool_case(&self->test);
    }
    if (name && !self->on->fuller)
        __atomic_fetch_add(&taken[self->test.pass][row], 1, __ATOMIC_RELAXED);
    return passes;
}

static int failures_of(const target *on, int index) {
    trial self = {.on = on, .test = draw_pool_case(index)};
    for (int op = 0; op < POOL_OPERANDS; op++) {
        const placed_tensor *placed = &self.test.operands[op];
        if (placed->tensor.dtype == GX_NO_DTYPE)
            continue;
        self.blocks[op] = block_create(on->context, placed->bytes, placed->end_alignment);
        self.device[op] = self.blocks[op].device;
        self.before[op] = allocate_or_exit(placed->bytes);
        self.right[op] = allocate_or_exit(placed->bytes);
    }
    fill_pool_case(&self.test, self.before);
    for (int op = 0; op < POOL_OPERANDS; op++)
        if (self.right[op])
            memcpy(self.right[op], self.before[op], self.blocks[op].bytes);
    const gx_pool_desc desc =
        describe_pool_case(&self.test, self.right, (gx_tensor[POOL_OPERANDS]){0});
    require_ok(gx_pool_reference(self.test.pass, &desc));

    int failures = 0;
    for (int row = -1; row < 0 || gx_pool_algorithm(on->context, self.test.pass, row); row++)
        failures += !row_passes(&self, index, row);
    for (int op = 0; op < POOL_OPERANDS; op++) {
        block_destroy(&self.blocks[op]);
        free(self.before[op]);
        free(self.right[op]);
    }
    return failures;
}

static void sweep(gx_device device, int cases) {
    static const int thread_counts[] = {1, 3, 0};
    target_list list = {0};
    targets_open(&list, device, thread_counts);
    if (list.count == 0) {
        skip();
        return;
    }
    memset(taken, 0, sizeof taken);
    int failures = 0;
    /* Targets take turns, with a period that the types and families do not share. */
#pragma omp parallel for schedule(dynamic) reduction(+ : failures) if (device != GX_CPU)
    for (int i = 0; i < cases; i++)
        if (failures < MOST_FAILURES)
            failures += failures_of(&list.targets[(i / 2 + i / 48) % list.count], i);
    for (gx_pool_pass pass = GX_POOL_FORWARD; pass <= GX_POOL_BACKWARD; pass++)
        for (int row = 0; gx_pool_algorithm(list.targets[0].context, pass, row); row++)
            failures += taken[pass][row] == 0;
    targets_close(&list);
    assert_int_equal(failures, 0);
}

static void every_byte_is_right_on_the_cpu(NO_STATE) {
    sweep(GX_CPU, thinned(cpu_cases));
}

static void every_byte_is_right_on_a_gpu(NO_STATE) {
    sweep(GX_CUDA, gpu_cases);
}

int main(int argc, char **argv) {
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    if (argc > 2)
        cpu_cases = gpu_cases = (int)parse_integer("CASES", argv[2], 1, INT32_MAX);
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_byte_is_right_on_the_cpu),
                                       cmocka_unit_test(every_byte_is_right_on_a_gpu)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
