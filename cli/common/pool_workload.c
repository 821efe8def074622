#include "common/pool_workload.h"

#include "common/device.h"
#include "common/number.h"
#include "common/shape.h"
#include "common/util.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A prime, so that no vector's lanes hold the same planes for long. */
enum { DRAWN_PLANES = 37, SPOILED_BYTE = 0xa5 };

static void **address_of(gx_pool_buffers *set, int op) {
    return op == POOL_X ? &set->x : op == POOL_Y ? &set->y : &set->indices;
}

static gx_tensor operand_of(const pool_workload *work, int op) {
    gx_tensor tensors[POOL_OPERANDS];
    pool_spec_describe(&work->spec, work->sets, tensors);
    return tensors[op];
}

static bool is_output(const pool_workload *work, int op) {
    return (op == POOL_X) == (work->spec.pass == GX_POOL_BACKWARD) &&
           work->planes[op].dtype != GX_NO_DTYPE;
}

/* Gradients are small integers, whose sums do not depend on a peer's order. */
static void draw(const gx_tensor *planes, bool gradients) {
    random_source random = {gradients};
    const size_t size = gx_dtype_size(planes->dtype), bytes = dense_bytes(planes);
    random_fill(&random, planes->data, bytes);
    for (size_t at = 0; at < bytes && !is_integer(planes->dtype); at += size)
        number_store((char *)planes->data + at, planes->dtype,
                     gradients ? (number){(double)random_between(&random, -4, 4), 0}
                               : number_draw(&random, planes->dtype));
}

static void solve_planes(pool_workload *work) {
    pool_spec few = work->spec;
    few.shape[1] = min64(few.shape[0] * few.shape[1], DRAWN_PLANES);
    few.shape[0] = 1;
    few.channels_last = false;
    if (few.indices.kind == GX_INDEX_IN_BUFFER)
        few.indices.kind = GX_INDEX_IN_PLANE;
    const gx_pool_desc desc = pool_spec_describe(&few, NULL, work->planes);
    for (int op = 0; op < POOL_OPERANDS; op++)
        work->planes[op].data = allocate_or_exit(dense_bytes(&work->planes[op]));
    draw(desc.x, false);
    require_ok(gx_pool_reference(GX_POOL_FORWARD, &desc));
    work->source = *desc.x;
    work->source.data =
        memcpy(allocate_or_exit(dense_bytes(desc.x)), desc.x->data, dense_bytes(desc.x));
    if (few.pass == GX_POOL_BACKWARD) {
        draw(desc.y, true);
        require_ok(gx_pool_reference(GX_POOL_BACKWARD, &desc));
    }
}

static int64_t plane_elements(const gx_tensor *tensor) {
    return element_count(tensor) / tensor->shape[0] / tensor->shape[1];
}

static inline void copy_element(char *to, const char *from, int64_t size) {
    for (int64_t known = 1; known <= 8; known *= 2) /* each of which the compiler makes a move */
        if (size == known)
            memcpy(to, from, (size_t)known);
}

static void add_plane_offset(const pool_workload *work, char *element, int64_t n, int64_t c) {
    const pool_spec *spec = &work->spec;
    const int64_t channels = spec->shape[1], plane = plane_elements(&work->source);
    int64_t index = spec->indices.dtype == GX_I32 ? *(int32_t *)element : *(int64_t *)element;
    if (index >= 0)
        index =
            n * channels * plane + (spec->channels_last ? index * channels + c : c * plane + index);
    if (spec->indices.dtype == GX_I32)
        *(int32_t *)element = (int32_t)index;
    else
        *(int64_t *)element = index;
}

/* A whole operand in host memory. Release it with free. */
static char *expand(const pool_workload *work, int op, const gx_tensor *planes) {
    const gx_tensor whole = operand_of(work, op);
    const int64_t size = (int64_t)gx_dtype_size(whole.dtype), plane = plane_elements(&whole);
    const int64_t channels = whole.shape[1], together = work->spec.channels_last ? channels : 1;
    const bool adds_offset = op == POOL_INDICES && work->spec.indices.kind == GX_INDEX_IN_BUFFER;
    char *const memory = allocate_or_exit(dense_bytes(&whole)), *to = memory;
    for (int64_t first = 0; first < whole.shape[0] * channels; first += together) {
        for (int64_t i = 0; i < plane; i++) {
            for (int64_t c = 0, drawn = first % DRAWN_PLANES; c < together; c++, to += size) {
                copy_element(to, (const char *)planes->data + (drawn * plane + i) * size, size);
                if (adds_offset)
                    add_plane_offset(work, to, first / channels, first % channels + c);
                drawn = drawn + 1 == DRAWN_PLANES ? 0 : drawn + 1;
            }
        }
    }
    return memory;
}

static void load(const pool_workload *work, int op, const gx_tensor *planes, int set_count) {
    const gx_tensor whole = operand_of(work, op);
    char *host = expand(work, op, planes);
    for (int i = 0; i < set_count; i++) {
        gx_pool_buffers set = work->sets[i];
        require_ok(
            gx_copy_to_device(work->context, *address_of(&set, op), host, dense_bytes(&whole)));
    }
    free(host);
}

void pool_workload_init(pool_workload *work, gx_context *context, const pool_spec *spec) {
    const gx_device_info *device = gx_context_info(context);
    const double bytes = pool_spec_bytes(spec);
    *work = (pool_workload){.context = context, .spec = *spec, .set_count = 1};
    gx_plan *plan; /* it names a mistake before anything is allocated */
    require_ok(pool_workload_plan(work, NULL, &plan));
    gx_plan_destroy(plan);
    if (bytes > (double)device->memory_bytes / (device->device == GX_CPU ? 2 : 1))
        fatal(EXIT_BAD_INPUT,
              "the tensors take %.1f GB, which is too much to check on %s, with its %.1f GB",
              bytes / 1e9, device->name, (double)device->memory_bytes / 1e9);
    work->set_count = sets_to_rotate(device, (int64_t)bytes, POOL_MAX_SETS);
    solve_planes(work);
    for (int op = 0; op < POOL_OPERANDS; op++) {
        const gx_tensor whole = operand_of(work, op);
        for (int i = 0; i < work->set_count; i++)
            require_ok(gx_malloc(context, dense_bytes(&whole), address_of(&work->sets[i], op)));
        if (whole.dtype != GX_NO_DTYPE && !is_output(work, op))
            load(work, op, &work->planes[op], work->set_count);
    }
}

void pool_workload_free(pool_workload *work) {
    for (int op = 0; op < POOL_OPERANDS; op++) {
        for (int i = 0; i < work->set_count; i++)
            gx_free(work->context, *address_of(&work->sets[i], op));
        free(work->planes[op].data);
    }
    free(work->source.data);
}

gx_status pool_workload_plan(const pool_workload *work, const char *algorithm, gx_plan **plan) {
    gx_tensor tensors[POOL_OPERANDS];
    gx_pool_desc desc = pool_spec_describe(&work->spec, work->sets, tensors);
    desc.algorithm = algorithm;
    return gx_pool_plan(work->context, work->spec.pass, &desc, plan);
}

void pool_workload_load_source(const pool_workload *work) {
    load(work, POOL_X, &work->source, 1);
}

enum { CHUNK_BYTES = 1 << 24 };

void pool_workload_spoil(const pool_workload *work) {
    char *rubbish = memset(allocate_or_exit(CHUNK_BYTES), SPOILED_BYTE, CHUNK_BYTES);
    for (int op = 0; op < POOL_OPERANDS; op++) {
        const gx_tensor whole = operand_of(work, op);
        const int64_t bytes = is_output(work, op) ? (int64_t)dense_bytes(&whole) : 0;
        for (int64_t at = 0; at < bytes; at += CHUNK_BYTES)
            require_ok(gx_copy_to_device(work->context, (char *)whole.data + at, rubbish,
                                         (size_t)min64(bytes - at, CHUNK_BYTES)));
    }
    free(rubbish);
}

static bool verify_operand(const pool_workload *work, int op, char *why, size_t room) {
    static const char *const names[] = {"dx", "y", "indices"};
    const gx_tensor whole = operand_of(work, op);
    const int64_t bytes = (int64_t)dense_bytes(&whole), size = (int64_t)gx_dtype_size(whole.dtype);
    char *right = expand(work, op, &work->planes[op]), *found = allocate_or_exit(CHUNK_BYTES);
    bool same = true;
    for (int64_t first = 0; first < bytes && same; first += CHUNK_BYTES) {
        const size_t count = (size_t)min64(bytes - first, CHUNK_BYTES);
        require_ok(gx_copy_to_host(work->context, found, (char *)whole.data + first, count));
        same = memcmp(found, right + first, count) == 0;
        int64_t at = 0;
        while (!same && memcmp(found + at, right + first + at, (size_t)size) == 0)
            at += size;
        if (!same)
            snprintf(why, room, "%s: element %lld in memory is %.17g but should be %.17g",
                     names[op], (long long)((first + at) / size),
                     number_load(found + at, whole.dtype).real,
                     number_load(right + first + at, whole.dtype).real);
    }
    free(right);
    free(found);
    return same;
}

bool pool_workload_verify(const pool_workload *work, bool with_indices, char *why, size_t room) {
    for (int op = 0; op < (with_indices ? POOL_OPERANDS : POOL_INDICES); op++)
        if (is_output(work, op) && !verify_operand(work, op, why, room))
            return false;
    return true;
}
