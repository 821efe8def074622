#include "common/workload.h"

#include "common/accuracy.h"
#include "common/device.h"
#include "common/number.h"
#include "common/util.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    BOUNDARY = 256,
    SPOILED_BYTE = 0x5a,
    VECTORS = 3,           /* the bias, gamma and beta */
    DRAWN_FLOATS = 1000003 /* then they repeat, which is quicker; a prime matches no row length */
};

/* So that sums of random bytes come out near 1, where every step does something. */
#define INTEGER_SCALE 0.002

/* The bytes that each operand of a set takes in the pool. */
typedef struct set_layout {
    size_t a, b, d;
    size_t vector, matrix; /* of the epilogue */
    size_t inputs;         /* all together */
    int count;
} set_layout;

static size_t slot_bytes(int64_t elements, int offset, gx_dtype dtype) {
    return (size_t)round_up(max64(elements + offset, 1) * (int64_t)gx_dtype_size(dtype), BOUNDARY);
}

static size_t output_bytes(const gemm_spec *spec) {
    return (size_t)(spec->batch * spec->m * spec->n) * gx_dtype_size(spec->types.d);
}

static set_layout lay_out(const workload_pool *pool, const gemm_spec *spec) {
    set_layout set = {
        .a = slot_bytes(spec->batch * spec->m * spec->k, spec->a_offset, spec->types.a),
        .b = slot_bytes(spec->batch * spec->k * spec->n, spec->b_offset, spec->types.b),
        .d = slot_bytes(spec->batch * spec->m * spec->n, spec->d_offset, spec->types.d),
        .count = 1};
    if (has_epilogue(&spec->epilogue)) {
        set.vector = slot_bytes(spec->n, 0, epilogue_input_dtype(&spec->types));
        set.matrix =
            slot_bytes(spec->batch * spec->m * spec->n, 0, epilogue_input_dtype(&spec->types));
    }
    set.inputs =
        set.a + set.b + VECTORS * set.vector + (size_t)gemm_spec_matrices(spec) * set.matrix;
    if (!pool->untimed)
        set.count = sets_to_rotate(gx_context_info(pool->context), (int64_t)(set.inputs + set.d),
                                   WORKLOAD_MAX_SETS);
    return set;
}

/* Enough for a scale for each block of each of so many rows. */
static size_t scale_bytes(const gemm_spec *spec, int64_t rows) {
    return slot_bytes(rows * (spec->epilogue.blocks ? spec->k / SCALE_BLOCK + 1 : 1), 0, GX_F32);
}

static void grow(size_t *bytes, size_t wanted) {
    *bytes = *bytes > wanted ? *bytes : wanted;
}

/* Sets take the same room in each of their stores, which may all be one. They share their scales.
 */
void workload_pool_reserve(workload_pool *pool, const gemm_spec *spec) {
    const gx_device_info *device = gx_context_info(pool->context);
    if (gemm_spec_bytes(spec) > (double)device->memory_bytes)
        fatal(EXIT_BAD_INPUT, "A, B and D take %.1f GB, but %s has %.1f GB",
              gemm_spec_bytes(spec) / 1e9, device->name, (double)device->memory_bytes / 1e9);
    const set_layout set = lay_out(pool, spec);
    const size_t input_bytes = set.inputs * (size_t)set.count;
    grow(&pool->input_bytes, input_bytes);
    grow(&pool->inputs[spec->types.a].bytes, input_bytes);
    grow(&pool->inputs[spec->types.b].bytes, input_bytes);
    grow(&pool->output_bytes, set.d * (size_t)set.count);
    if (!has_epilogue(&spec->epilogue))
        return;
    grow(&pool->inputs[epilogue_input_dtype(&spec->types)].bytes, input_bytes);
    grow(&pool->scales[is_integer(spec->types.a)].bytes,
         scale_bytes(spec, spec->m) + scale_bytes(spec, spec->n));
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

static void draw_scales(const input_store *store, double size) {
    random_source random = {1};
    for (size_t at = 0; at < store->bytes; at += sizeof(float))
        number_store(store->host + at, GX_F32,
                     (number){size * (1 + number_draw(&random, GX_F64).real / 2), 0});
}

/* Says whether any workload needs the store. */
static bool allocate_store(const workload_pool *pool, input_store *store) {
    if (store->bytes == 0)
        return false;
    store->device = device_memory(pool->context, store->bytes);
    store->host = on_host(pool) ? store->device : allocate_or_exit(store->bytes);
    return true;
}

void workload_pool_allocate(workload_pool *pool) {
    pool->outputs = device_memory(pool->context, pool->output_bytes);
    pool->host_output = on_host(pool) ? NULL : allocate_or_exit(pool->output_bytes);
    for (int dtype = 0; dtype < DTYPE_COUNT; dtype++) {
        if (allocate_store(pool, &pool->inputs[dtype])) {
            draw_inputs(&pool->inputs[dtype], dtype);
            upload(pool, &pool->inputs[dtype]);
        }
    }
    for (int integers = 0; integers < COUNT(pool->scales); integers++) {
        if (allocate_store(pool, &pool->scales[integers])) {
            draw_scales(&pool->scales[integers], integers ? INTEGER_SCALE : 1);
            upload(pool, &pool->scales[integers]);
        }
    }
}

static void free_stores(const workload_pool *pool, const input_store *stores, int count) {
    for (const input_store *store = stores; store < stores + count; store++) {
        if (!on_host(pool))
            free(store->host);
        gx_free(pool->context, store->device);
    }
}

void workload_pool_free(workload_pool *pool) {
    free_stores(pool, pool->inputs, COUNT(pool->inputs));
    free_stores(pool, pool->scales, COUNT(pool->scales));
    free(pool->host_output);
    gx_free(pool->context, pool->outputs);
}

static unsigned char *start_of(const input_store *store, bool hosts_copy) {
    return hosts_copy ? store->host : store->device;
}

/* All of a set's addresses but D's. */
static gx_gemm_buffers inputs_of(const workload *work, size_t index, bool hosts_copy) {
    const gemm_spec *spec = &work->spec;
    const gemm_types *types = &spec->types;
    const input_store *stores = work->pool->inputs;
    const set_layout set = lay_out(work->pool, spec);
    const size_t first = index * set.inputs;
    gx_gemm_buffers buffers = {.a = start_of(&stores[types->a], hosts_copy) + first +
                                    spec->a_offset * gx_dtype_size(types->a),
                               .b = start_of(&stores[types->b], hosts_copy) + first + set.a +
                                    spec->b_offset * gx_dtype_size(types->b)};
    if (!has_epilogue(&spec->epilogue))
        return buffers;
    const unsigned char *scales = start_of(&work->pool->scales[is_integer(types->a)], hosts_copy);
    buffers.a_scale = scales;
    buffers.b_scale = scales + scale_bytes(spec, spec->m);
    const unsigned char *next =
        start_of(&stores[epilogue_input_dtype(types)], hosts_copy) + first + set.a + set.b;
    buffers.bias = next;
    buffers.layernorm_gamma = next + set.vector;
    buffers.layernorm_beta = next + 2 * set.vector;
    next += VECTORS * set.vector;
    for (int i = 0; i < spec->epilogue.step_count; i++) {
        buffers.steps[i] = next;
        next += takes_matrix(spec->epilogue.steps[i]) ? set.matrix : 0;
    }
    return buffers;
}

void workload_init(workload *work, const workload_pool *pool, const gemm_spec *spec) {
    const set_layout set = lay_out(pool, spec);
    work->pool = pool;
    work->spec = *spec;
    work->set_count = set.count;
    for (size_t i = 0; i < (size_t)set.count; i++) {
        work->sets[i] = inputs_of(work, i, false);
        work->sets[i].d = pool->outputs + i * set.d + spec->d_offset * gx_dtype_size(spec->types.d);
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
    memset(on_host(pool) ? work->sets[0].d : pool->host_output,
           is_integer(work->spec.types.d) ? SPOILED_BYTE : NAN_BYTE, bytes);
    if (!on_host(pool))
        require_ok(gx_copy_to_device(pool->context, work->sets[0].d, pool->host_output, bytes));
    require_ok(gx_synchronize(pool->context, NULL));
}

static unsigned char *host_factor(const workload *work, int set, bool is_b) {
    const gx_gemm_buffers host = inputs_of(work, (size_t)set, true);
    return (unsigned char *)(is_b ? host.b : host.a);
}

static void fill_operand(const workload *work, bool is_b, input_pattern pattern) {
    const gemm_spec *spec = &work->spec;
    const gx_dtype dtype = is_b ? spec->types.b : spec->types.a;
    const size_t size = gx_dtype_size(dtype);
    const int64_t count = spec->batch * spec->k * (is_b ? spec->n : spec->m);
    unsigned char *first = host_factor(work, 0, is_b);
    for (int64_t i = 0; i < count; i++)
        number_store(first + (size_t)i * size, dtype, (number){pattern(i, is_b), 0});
    for (int set = 1; set < work->set_count; set++)
        memcpy(host_factor(work, set, is_b), first, (size_t)count * size);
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
    gx_gemm_buffers host = inputs_of(work, 0, true);
    host.d = (void *)workload_fetch(work);
    gemm_tensors tensors;
    const gx_gemm_desc desc = gemm_spec_describe(&work->spec, &host, &tensors);
    const gx_status status = gx_gemm_verify(&desc);
    if (status != GX_ERROR_MISMATCH)
        require_ok(status);
    workload_verdict verdict = {.right = status == GX_OK};
    if (!verdict.right) {
        snprintf(verdict.why, sizeof verdict.why, "%s", gx_last_error());
    } else if (has_error_in_norm(&work->spec) && !work->pool->patterned) {
        const accuracy measured = measure_accuracy(&desc);
        verdict.error = measured.error;
        verdict.right = measured.error <= measured.limit;
        snprintf(verdict.why, sizeof verdict.why, "D: its error in norm is %.3g; the limit is %.3g",
                 measured.error, measured.limit);
    }
    return verdict;
}
