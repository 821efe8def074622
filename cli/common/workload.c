#include "common/workload.h"

#include "common/accuracy.h"
#include "common/number.h"
#include "common/util.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    BOUNDARY = 256,
    CACHES_TO_ROTATE = 3, /* replacement is not strictly by age, so one cache's worth is too few */
    SPOILED_BYTE = 0x5a,
    DRAWN_FLOATS = 1000003 /* then they repeat, which is quicker; a prime matches no row length */
};

/* The bytes that each operand of a set takes in the pool. */
typedef struct set_layout {
    size_t a, b, d;
    int count;
} set_layout;

static size_t slot_bytes(int64_t elements, int offset, gx_dtype dtype) {
    return (size_t)round_up(max64(elements + offset, 1) * (int64_t)gx_dtype_size(dtype), BOUNDARY);
}

static size_t output_bytes(const gemm_spec *spec) {
    return (size_t)(spec->batch * spec->m * spec->n) * gx_dtype_size(spec->types.d);
}

static set_layout lay_out(const workload_pool *pool, const gemm_spec *spec) {
    set_layout set = {slot_bytes(spec->batch * spec->m * spec->k, spec->a_offset, spec->types.a),
                      slot_bytes(spec->batch * spec->k * spec->n, spec->b_offset, spec->types.b),
                      slot_bytes(spec->batch * spec->m * spec->n, spec->d_offset, spec->types.d),
                      1};
    const gx_device_info *device = gx_context_info(pool->context);
    if (device->device != GX_CPU && !pool->untimed)
        set.count +=
            (int)min64(CACHES_TO_ROTATE * device->cache_bytes / (int64_t)(set.a + set.b + set.d),
                       WORKLOAD_MAX_SETS - 1);
    return set;
}

static void grow(size_t *bytes, size_t wanted) {
    *bytes = *bytes > wanted ? *bytes : wanted;
}

/* Sets take the same room in A's store as in B's, which may be one store. */
void workload_pool_reserve(workload_pool *pool, const gemm_spec *spec) {
    const gx_device_info *device = gx_context_info(pool->context);
    if (gemm_spec_bytes(spec) > (double)device->memory_bytes)
        fatal(EXIT_BAD_INPUT, "A, B and D take %.1f GB, but %s has %.1f GB",
              gemm_spec_bytes(spec) / 1e9, device->name, (double)device->memory_bytes / 1e9);
    const set_layout set = lay_out(pool, spec);
    const size_t input_bytes = (set.a + set.b) * (size_t)set.count;
    grow(&pool->input_bytes, input_bytes);
    grow(&pool->inputs[spec->types.a].bytes, input_bytes);
    grow(&pool->inputs[spec->types.b].bytes, input_bytes);
    grow(&pool->output_bytes, set.d * (size_t)set.count);
}

static bool on_host(const workload_pool *pool) {
    return gx_context_info(pool->context)->device == GX_CPU;
}

static unsigned char *device_memory(gx_context *context, size_t bytes) {
    void *memory = NULL;
    require_ok(gx_malloc(context, bytes, &memory));
    return memory;
}

static void draw_inputs(const input_store *store, gx_dtype dtype) {
    random_source random = {dtype};
    if (is_integer(dtype)) {
        random_fill(&random, store->host, store->bytes);
        return;
    }
    const size_t size = gx_dtype_size(dtype), period = DRAWN_FLOATS * size;
    for (size_t at = 0; at < store->bytes && at < period; at += size)
        number_store(store->host + at, dtype, number_draw(&random, dtype));
    for (size_t at = period; at < store->bytes; at += period)
        memcpy(store->host + at, store->host,
               (size_t)min64((int64_t)period, (int64_t)(store->bytes - at)));
}

static void upload(const workload_pool *pool, const input_store *store) {
    if (!on_host(pool))
        require_ok(gx_copy_to_device(pool->context, store->device, store->host, store->bytes));
}

void workload_pool_allocate(workload_pool *pool) {
    pool->outputs = device_memory(pool->context, pool->output_bytes);
    pool->host_output = on_host(pool) ? NULL : allocate_or_exit(pool->output_bytes);
    for (int dtype = 0; dtype < DTYPE_COUNT; dtype++) {
        input_store *store = &pool->inputs[dtype];
        if (store->bytes == 0)
            continue;
        store->device = device_memory(pool->context, store->bytes);
        store->host = on_host(pool) ? store->device : allocate_or_exit(store->bytes);
        draw_inputs(store, dtype);
        upload(pool, store);
    }
}

void workload_pool_free(workload_pool *pool) {
    for (input_store *store = pool->inputs; store < pool->inputs + DTYPE_COUNT; store++) {
        if (!on_host(pool))
            free(store->host);
        gx_free(pool->context, store->device);
    }
    free(pool->host_output);
    gx_free(pool->context, pool->outputs);
}

void workload_init(workload *work, const workload_pool *pool, const gemm_spec *spec) {
    const set_layout set = lay_out(pool, spec);
    work->pool = pool;
    work->spec = *spec;
    work->set_count = set.count;
    const gemm_types *types = &spec->types;
    const unsigned char *a = pool->inputs[types->a].device, *b = pool->inputs[types->b].device;
    for (size_t i = 0; i < (size_t)set.count; i++)
        work->sets[i] = (gx_gemm_buffers){
            .a = a + i * (set.a + set.b) + spec->a_offset * gx_dtype_size(types->a),
            .b = b + i * (set.a + set.b) + set.a + spec->b_offset * gx_dtype_size(types->b),
            .d = pool->outputs + i * set.d + spec->d_offset * gx_dtype_size(types->d)};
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
    memset(on_host(pool) ? work->sets[0].d : pool->host_output,
           is_integer(work->spec.types.d) ? SPOILED_BYTE : NAN_BYTE, bytes);
    if (!on_host(pool))
        require_ok(gx_copy_to_device(pool->context, work->sets[0].d, pool->host_output, bytes));
    require_ok(gx_synchronize(pool->context, NULL));
}

static unsigned char *host_copy(const workload_pool *pool, gx_dtype dtype, const void *input) {
    return pool->inputs[dtype].host + ((const unsigned char *)input - pool->inputs[dtype].device);
}

static void fill_operand(const workload *work, bool is_b, input_pattern pattern) {
    const gemm_spec *spec = &work->spec;
    const gx_dtype dtype = is_b ? spec->types.b : spec->types.a;
    const size_t size = gx_dtype_size(dtype);
    const int64_t count = spec->batch * spec->k * (is_b ? spec->n : spec->m);
    unsigned char *first = host_copy(work->pool, dtype, is_b ? work->sets[0].b : work->sets[0].a);
    for (int64_t i = 0; i < count; i++)
        number_store(first + (size_t)i * size, dtype, (number){pattern(i, is_b), 0});
    for (const gx_gemm_buffers *set = work->sets + 1; set < work->sets + work->set_count; set++)
        memcpy(host_copy(work->pool, dtype, is_b ? set->b : set->a), first, (size_t)count * size);
    upload(work->pool, &work->pool->inputs[dtype]);
}

void workload_fill(const workload *work, workload_pool *pool, input_pattern pattern) {
    fill_operand(work, false, pattern);
    fill_operand(work, true, pattern);
    pool->patterned = true;
}

const void *workload_fetch(const workload *work) {
    const workload_pool *pool = work->pool;
    if (on_host(pool))
        return work->sets[0].d;
    require_ok(gx_copy_to_host(pool->context, pool->host_output, work->sets[0].d,
                               output_bytes(&work->spec)));
    return pool->host_output;
}

workload_verdict workload_verify(const workload *work) {
    const gemm_types *types = &work->spec.types;
    const gx_gemm_buffers host = {.a = host_copy(work->pool, types->a, work->sets[0].a),
                                  .b = host_copy(work->pool, types->b, work->sets[0].b),
                                  .d = (void *)workload_fetch(work)};
    gemm_tensors tensors;
    const gx_gemm_desc desc = gemm_spec_describe(&work->spec, &host, &tensors);
    const gx_status status = gx_gemm_verify(&desc);
    if (status != GX_ERROR_MISMATCH)
        require_ok(status);
    workload_verdict verdict = {.right = status == GX_OK};
    if (!verdict.right) {
        snprintf(verdict.why, sizeof verdict.why, "%s", gx_last_error());
    } else if (!is_integer(types->d) && !work->pool->patterned) {
        const accuracy measured = measure_accuracy(&desc);
        verdict.error = measured.error;
        verdict.right = measured.error <= measured.limit;
        snprintf(verdict.why, sizeof verdict.why, "D: its error in norm is %.3g; the limit is %.3g",
                 measured.error, measured.limit);
    }
    return verdict;
}
