#include "support/operations.h"

#include "common/device.h"
#include "common/random.h"
#include "common/util.h"
#include "support/testing.h"

#include <pthread.h>

enum { SIDE = 256, SQUARE = SIDE * SIDE, INPUTS = 4 * SQUARE, MEMBERS = 16 };

/* Floats that are not round, and whose bytes serve as integers. */
static float inputs[INPUTS];

static void fill_inputs(void) {
    random_source random = {1};
    for (int i = 0; i < INPUTS; i++)
        inputs[i] = (float)random_between(&random, -1000000, 1000000) / 999983;
}

static gx_tensor batch_of(void *data, gx_dtype dtype, int64_t batch, int64_t rows, int64_t cols) {
    return (gx_tensor){.data = data, .dtype = dtype, .rank = 3, .shape = {batch, rows, cols}};
}

typedef struct product {
    gx_tensor a, b, d;
    gx_gemm_desc desc;
} product;

static gx_gemm_desc *describe(product *self, gx_dtype dtype, int64_t batch, int64_t m, int64_t n,
                              int64_t k, void *output) {
    *self = (product){batch_of(inputs, dtype, batch, m, k),
                      batch_of(inputs + SQUARE, dtype, batch, k, n),
                      batch_of(output, dtype == GX_I8 ? GX_I32 : dtype, batch, m, n),
                      {.a = &self->a, .b = &self->b, .d = &self->d}};
    return &self->desc;
}

static gx_status multiply_floats(gx_context *context, void *output) {
    return gx_gemm(context, describe(&(product){0}, GX_F32, 1, SIDE, SIDE, SIDE, output), NULL);
}

static gx_status multiply_deep(gx_context *context, void *output) {
    return gx_gemm(context, describe(&(product){0}, GX_I8, 1, 16, 24, 30000, output), NULL);
}

static gx_status multiply_tiny(gx_context *context, void *output) {
    return gx_gemm(context, describe(&(product){0}, GX_I8, 1000, 16, 16, 16, output), NULL);
}

static gx_status multiply_in_passes(gx_context *context, void *output) {
    product gemm;
    describe(&gemm, GX_I8, 1, SIDE, SIDE, SIDE, output);
    gemm.a.layout = GX_INT8X4;
    gemm.d.dtype = GX_F32;
    gemm.desc.steps = &(gx_step){.op = GX_STEP_LAYERNORM};
    gemm.desc.step_count = 1;
    return gx_gemm(context, &gemm.desc, NULL);
}

static gx_status multiply_group(gx_context *context, void *output) {
    product members[MEMBERS];
    gx_gemm_desc descs[MEMBERS];
    for (int i = 0; i < MEMBERS; i++)
        descs[i] = *describe(&members[i], GX_F32, 1, i ? 20 + i : 100, 100, i ? 40 : 600,
                             (char *)output + i * (OUTPUT_BYTES / MEMBERS));
    return gx_gemm_grouped(context, descs, MEMBERS, NULL);
}

static gx_status plan_and_run(gx_context *context, const gx_gemm_desc *desc) {
    gx_plan *plan;
    void *workspace = NULL;
    const gx_gemm_buffers buffers = gx_gemm_buffers_of(desc);
    gx_status status = gx_gemm_plan(context, desc, &plan);
    if (status == GX_OK)
        status = gx_malloc(context, gx_plan_workspace_size(plan), &workspace);
    if (status == GX_OK)
        status = gx_gemm_run(plan, &buffers, workspace, gx_plan_workspace_size(plan), NULL);
    gx_free(context, workspace);
    gx_plan_destroy(plan);
    return status;
}

static gx_status multiply_by_plan(gx_context *context, void *output) {
    return plan_and_run(context, describe(&(product){0}, GX_F32, 2, SIDE, 200, SIDE, output));
}

static gx_status multiply_packed(gx_context *context, void *output) {
    product gemm;
    describe(&gemm, GX_I8, 1, 100, 2 * SIDE, 4 * SIDE, output);
    gx_packed *packed;
    gx_status status = gx_pack_b(context, &gemm.b, NULL, &packed);
    gemm.desc.b = NULL;
    gemm.desc.packed_b = packed;
    if (status == GX_OK)
        status = gx_gemm(context, &gemm.desc, NULL);
    gx_packed_destroy(packed);
    return status;
}

static gx_status quantize_dynamic(gx_context *context, void *output) {
    const gx_tensor x = batch_of(inputs, GX_F32, 4, SIDE, SIDE);
    const gx_tensor q = batch_of(output, GX_I8, 4, SIDE, SIDE);
    const gx_tensor scale = batch_of((char *)output + INPUTS, GX_F32, 1, 1, SIDE);
    return gx_quantize_dynamic(context, &(gx_quantize_desc){.x = &x, .q = &q, .scale = &scale},
                               NULL);
}

static gx_status pool(gx_context *context, void *output, bool by_plan) {
    const gx_tensor x = batch_of(inputs, GX_F32, 4, SIDE, SIDE);
    const gx_tensor y = batch_of(output, GX_F32, 4, SIDE, SIDE / 4);
    const gx_pool_desc desc = {.x = &x, .y = &y, .window = (int64_t[]){4}};
    if (!by_plan)
        return gx_max_pool(context, &desc, NULL);
    gx_plan *plan;
    void *workspace = NULL;
    gx_status status = gx_pool_plan(context, GX_POOL_FORWARD, &desc, &plan);
    if (status == GX_OK)
        status = gx_malloc(context, gx_plan_workspace_size(plan), &workspace);
    if (status == GX_OK)
        status = gx_pool_run(plan, &(gx_pool_buffers){.x = inputs, .y = output}, workspace,
                             gx_plan_workspace_size(plan), NULL);
    gx_free(context, workspace);
    gx_plan_destroy(plan);
    return status;
}

static gx_status pool_once(gx_context *context, void *output) {
    return pool(context, output, false);
}

static gx_status pool_by_plan(gx_context *context, void *output) {
    return pool(context, output, true);
}

#define OPERATION(function)                                                                        \
    { #function, function }
static const struct {
    const char *name;
    gx_status (*run)(gx_context *context, void *output);
} operations[OPERATION_COUNT] = {OPERATION(multiply_floats), OPERATION(multiply_deep),
                                 OPERATION(multiply_tiny),   OPERATION(multiply_in_passes),
                                 OPERATION(multiply_group),  OPERATION(multiply_by_plan),
                                 OPERATION(multiply_packed), OPERATION(quantize_dynamic),
                                 OPERATION(pool_once),       OPERATION(pool_by_plan)};

const char *operation_name(int index) {
    return operations[index].name;
}

gx_status run_operation(int index, gx_context *context, operation_output *output) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, fill_inputs);
    memset(output, 0, sizeof *output);
    return operations[index].run(context, output);
}

void assert_usual_output(int index, int threads, const operation_output *output) {
    static operation_output usual;
    gx_context *context = device_open((gx_context_desc){.threads = threads});
    assert_ok(run_operation(index, context, &usual));
    gx_context_destroy(context);
    if (memcmp(usual.bytes, output->bytes, OUTPUT_BYTES) != 0)
        fail_msg("%s gives other bytes than without hooks", operation_name(index));
}
