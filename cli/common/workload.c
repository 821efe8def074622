#include "common/workload.h"

#include "common/random.h"
#include "common/util.h"

#include <stdlib.h>
#include <string.h>

enum {
    BOUNDARY = 256,
    CACHES_TO_ROTATE = 3, /* replacement is not strictly by age, so one cache's worth is too few */
    SPOILED_BYTE = 0x5a
};

/* The bytes that each operand of a set takes in the pool. */
typedef struct set_layout {
    size_t a, b, d;
    int count;
} set_layout;

static size_t slot_bytes(int64_t elements, int offset, size_t element_bytes) {
    return (size_t)round_up(max64(elements + offset, 1) * (int64_t)element_bytes, BOUNDARY);
}

static size_t output_bytes(const gemm_spec *spec) {
    return (size_t)(spec->batch * spec->m * spec->n) * sizeof(int32_t);
}

static set_layout lay_out(const workload_pool *pool, const gemm_spec *spec) {
    set_layout set = {slot_bytes(spec->batch * spec->m * spec->k, spec->a_offset, 1),
                      slot_bytes(spec->batch * spec->k * spec->n, spec->b_offset, 1),
                      slot_bytes(spec->batch * spec->m * spec->n, spec->d_offset, sizeof(int32_t)),
                      1};
    const gx_device_info *device = gx_context_info(pool->context);
    if (device->device != GX_CPU && !pool->untimed)
        set.count +=
            (int)min64(CACHES_TO_ROTATE * device->cache_bytes / (int64_t)(set.a + set.b + set.d),
                       WORKLOAD_MAX_SETS - 1);
    return set;
}

void workload_pool_reserve(workload_pool *pool, const gemm_spec *spec) {
    const gx_device_info *device = gx_context_info(pool->context);
    if (gemm_spec_bytes(spec) > (double)device->memory_bytes)
        fatal(EXIT_BAD_INPUT, "A, B and D take %.1f GB, but %s has %.1f GB",
              gemm_spec_bytes(spec) / 1e9, device->name, (double)device->memory_bytes / 1e9);
    const set_layout set = lay_out(pool, spec);
    pool->input_bytes =
        (size_t)max64((int64_t)pool->input_bytes, (int64_t)(set.a + set.b) * set.count);
    pool->output_bytes = (size_t)max64((int64_t)pool->output_bytes, (int64_t)set.d * set.count);
}

static bool on_host(const workload_pool *pool) {
    return gx_context_info(pool->context)->device == GX_CPU;
}

static unsigned char *device_memory(gx_context *context, size_t bytes) {
    void *memory = NULL;
    require_ok(gx_malloc(context, bytes, &memory));
    return memory;
}

void workload_pool_allocate(workload_pool *pool) {
    pool->inputs = device_memory(pool->context, pool->input_bytes);
    pool->outputs = device_memory(pool->context, pool->output_bytes);
    pool->host_inputs = on_host(pool) ? pool->inputs : allocate_or_exit(pool->input_bytes);
    pool->host_output = on_host(pool) ? NULL : allocate_or_exit(pool->output_bytes);
    random_source random = {0};
    random_fill(&random, pool->host_inputs, pool->input_bytes);
    if (!on_host(pool))
        require_ok(
            gx_copy_to_device(pool->context, pool->inputs, pool->host_inputs, pool->input_bytes));
}

void workload_pool_free(workload_pool *pool) {
    if (!on_host(pool))
        free(pool->host_inputs);
    free(pool->host_output);
    gx_free(pool->context, pool->inputs);
    gx_free(pool->context, pool->outputs);
}

void workload_init(workload *work, const workload_pool *pool, const gemm_spec *spec) {
    const set_layout set = lay_out(pool, spec);
    work->pool = pool;
    work->spec = *spec;
    work->set_count = set.count;
    for (size_t i = 0; i < (size_t)set.count; i++) {
        const unsigned char *a = pool->inputs + i * (set.a + set.b);
        work->sets[i] =
            (gx_gemm_buffers){.a = a + spec->a_offset,
                              .b = a + set.a + spec->b_offset,
                              .d = pool->outputs + i * set.d + spec->d_offset * sizeof(int32_t)};
    }
}

void workload_init_alone(workload *work, workload_pool *pool, const gemm_spec *spec) {
    workload_pool_reserve(pool, spec);
    workload_pool_allocate(pool);
    workload_init(work, pool, spec);
}

gx_status workload_plan(const workload *work, const char *algorithm, gx_plan **plan) {
    gemm_tensors tensors;
    gx_gemm_desc desc = gemm_spec_describe(&work->spec, &work->sets[0], &tensors);
    desc.algorithm = algorithm;
    return gx_gemm_plan(work->pool->context, &desc, plan);
}

void workload_spoil(const workload *work) {
    const workload_pool *pool = work->pool;
    const size_t bytes = output_bytes(&work->spec);
    memset(on_host(pool) ? work->sets[0].d : pool->host_output, SPOILED_BYTE, bytes);
    if (!on_host(pool))
        require_ok(gx_copy_to_device(pool->context, work->sets[0].d, pool->host_output, bytes));
    require_ok(gx_synchronize(pool->context, NULL));
}

bool workload_verify(const workload *work) {
    const workload_pool *pool = work->pool;
    gx_gemm_buffers host = work->sets[0];
    if (!on_host(pool)) {
        host.a = pool->host_inputs + ((const unsigned char *)host.a - pool->inputs);
        host.b = pool->host_inputs + ((const unsigned char *)host.b - pool->inputs);
        host.d = pool->host_output;
        require_ok(
            gx_copy_to_host(pool->context, host.d, work->sets[0].d, output_bytes(&work->spec)));
    }
    gemm_tensors tensors;
    const gx_gemm_desc desc = gemm_spec_describe(&work->spec, &host, &tensors);
    const gx_status status = gx_gemm_verify(&desc);
    if (status != GX_ERROR_MISMATCH)
        require_ok(status);
    return status == GX_OK;
}
