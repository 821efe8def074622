/* Contexts and device memory: argument checks in front of the back ends. */
#include "core/host_memory.h"
#include "core/status.h"
#include "cpu/cpu_backend.h"
#include "cuda/cuda_backend.h"
#include "ops/capabilities.h"
#include "tuning/log.h"

#include <stdatomic.h>
#include <stdlib.h>

static gx_status find_backend(gx_device device, const gxi_backend **backend) {
    if (device != GX_CPU && device != GX_CUDA)
        return GXI_INVALID("device: %d is not GX_CPU or GX_CUDA", (int)device);
    *backend = device == GX_CPU ? &gxi_cpu_backend : &gxi_cuda_backend;
    return GX_OK;
}

gx_status gx_device_count(gx_device device, int *count) {
    GXI_REQUIRE(count);
    *count = 0;
    const gxi_backend *backend;
    GXI_TRY(find_backend(device, &backend));
    return backend->count_devices(count);
}

static gx_status check_hooks(const gx_thread_pool *pool, const gx_allocator *allocator) {
    if (pool) {
        GXI_TRY(gxi_check_reserved("gx_thread_pool", pool->reserved, sizeof pool->reserved));
        if (!pool->parallel_for)
            return GXI_INVALID("thread_pool: parallel_for is NULL; give one, or no thread_pool");
    }
    if (allocator) {
        GXI_TRY(
            gxi_check_reserved("gx_allocator", allocator->reserved, sizeof allocator->reserved));
        if (!allocator->allocate || !allocator->release)
            return GXI_INVALID("allocator: %s is NULL; give both functions, or no allocator",
                               allocator->allocate ? "release" : "allocate");
    }
    return GX_OK;
}

static gx_status check_desc(const gx_context_desc *desc) {
    GXI_TRY(gxi_check_reserved("gx_context_desc", desc->reserved, sizeof desc->reserved));
    if (desc->threads < 0)
        return GXI_INVALID("threads: %d is negative; give a count, or 0 for OpenMP's",
                           desc->threads);
    GXI_TRY(check_hooks(desc->thread_pool, desc->allocator));
    int count;
    GXI_TRY(gx_device_count(desc->device, &count));
    if (desc->ordinal < 0 || desc->ordinal >= count)
        return GXI_FAIL(GX_ERROR_NO_DEVICE, "ordinal: there is no device %d; the last is %d",
                        desc->ordinal, count - 1);
    return GX_OK;
}

static gx_status open_context(gx_context *context, const gx_context_desc *desc) {
    const char *tuning = secure_getenv("GEMMEX_TUNING");
    if (tuning && tuning[0] && gx_tuning_read(tuning, &context->tuning) != GX_OK) {
        char reason[960];
        (void)snprintf(reason, sizeof reason, "%s", gx_last_error());
        return GXI_INVALID("GEMMEX_TUNING: %s", reason);
    }
    GXI_TRY(gxi_open_log(context));
    GXI_TRY(context->backend->open(context, desc));
    gxi_list_features(context);
    return GX_OK;
}

static void free_context(gx_context *context) {
    gx_tuning_destroy(context->tuning);
    gxi_close_log(context);
    gxi_release_spares(context, &context->plan_caches);
    gxi_release_spares(context, &context->scratch);
    gxi_release(&context->allocator, context);
}

gx_status gx_context_create(const gx_context_desc *desc, gx_context **context) {
    static const gx_context_desc defaults;
    static atomic_uint_fast64_t next_id = 1;
    GXI_REQUIRE(context);
    *context = NULL;
    if (!desc)
        desc = &defaults;
    const gxi_backend *backend;
    GXI_TRY(find_backend(desc->device, &backend));
    GXI_TRY(check_desc(desc));

    const gx_allocator allocator = desc->allocator ? *desc->allocator : (gx_allocator){0};
    gx_context *made;
    GXI_TRY(gxi_allocate(&allocator, sizeof *made, "a context", (void **)&made));
    *made = (gx_context){
        .backend = backend,
        .id = atomic_fetch_add(&next_id, 1),
        .info = {.device = desc->device, .ordinal = desc->ordinal},
        .has_hooks = desc->thread_pool || desc->allocator,
        .thread_pool = desc->thread_pool ? *desc->thread_pool : (gx_thread_pool){0},
        .allocator = allocator,
    };
    const gx_status status = open_context(made, desc);
    if (status == GX_OK)
        *context = made;
    else
        free_context(made);
    return status;
}

void gx_context_destroy(gx_context *context) {
    if (!context)
        return;
    context->backend->close(context);
    free_context(context);
}

const gx_device_info *gx_context_info(const gx_context *context) {
    return context ? &context->info : NULL;
}

gx_status gx_malloc(gx_context *context, size_t bytes, void **memory) {
    GXI_REQUIRE(memory);
    *memory = NULL;
    GXI_REQUIRE(context);
    return bytes == 0 ? GX_OK : context->backend->allocate(context, bytes, memory);
}

void gx_free(gx_context *context, void *memory) {
    if (context && memory)
        context->backend->release(context, memory);
}

gx_status gx_copy_to_device(gx_context *context, void *to, const void *from, size_t bytes) {
    GXI_REQUIRE(context);
    if (bytes == 0)
        return GX_OK;
    GXI_REQUIRE(to);
    GXI_REQUIRE(from);
    return context->backend->copy(context, to, from, bytes);
}

/* Every back end so far tells the direction from the addresses. */
gx_status gx_copy_to_host(gx_context *context, void *to, const void *from, size_t bytes) {
    return gx_copy_to_device(context, to, from, bytes);
}

gx_status gx_synchronize(gx_context *context, gx_stream stream) {
    GXI_REQUIRE(context);
    return context->backend->synchronize(context, stream);
}
