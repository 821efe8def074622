/* The table of algorithms, and the back end's entry points. */
#include "cpu/cpu_backend.h"

#include "core/arithmetic.h"
#include "core/status.h"
#include "cpu/device.h"
#include "cpu/memory.h"
#include "cpu/packed.h"
#include "cpu/threads.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

/* Best instruction set first. Each set starts with a blocked row that takes every problem; the
 * first such row that the CPU can run gives the context its packed format. */
static const struct {
    gxi_cpu_isa isa;
    const gxi_gemm_algorithm *algorithm;
} table[] = {
#ifdef __x86_64__
    {GXI_ISA_AVX512VNNI, &gxi_cpu_avx512vnni_6x64},  {GXI_ISA_AVX512VNNI, &gxi_cpu_avx512vnni_dot},
    {GXI_ISA_AVX512VNNI, &gxi_cpu_avx512vnni_sweep}, {GXI_ISA_AVX512VNNI, &gxi_cpu_avx512vnni_tiny},
#endif
    {GXI_ISA_PORTABLE, &gxi_cpu_portable},
};

static gx_status count_devices(int *count) {
    *count = 1;
    return GX_OK;
}

static gx_status open_cpu(gx_context *context, const gx_context_desc *desc) {
    gxi_cpu_machine machine;
    GXI_TRY(gxi_cpu_detect(&machine));
    GXI_TRY(gxi_cpu_allocate(context, sizeof(gxi_cpu_device), &context->device));

    gx_device_info *info = &context->info;
    *info = (gx_device_info){.device = GX_CPU,
                             .processors = gxi_cpu_open_threads(desc->threads),
                             .memory_bytes = machine.memory_bytes,
                             .cache_bytes = machine.last_cache_bytes};
    (void)snprintf(info->name, sizeof info->name, "%s", machine.name);
    context->algorithm_count = 0;
    for (int row = 0; row < GXI_COUNT(table); row++) {
        if (!machine.usable[table[row].isa])
            continue;
        if (context->algorithm_count == 0)
            (void)snprintf(info->isa, sizeof info->isa, "%s", gxi_cpu_isa_name(table[row].isa));
        context->algorithms[context->algorithm_count++] = table[row].algorithm;
    }
    gxi_cpu_device *device = context->device;
    *device = (gxi_cpu_device){.machine = machine, .packer = context->algorithms[0]->kernel};
    return GX_OK;
}

static void close_cpu(gx_context *context) {
    gxi_cpu_release(context, context->device);
}

static gx_status copy(gx_context *context, void *to, const void *from, size_t bytes) {
    (void)context;
    memmove(to, from, bytes);
    return GX_OK;
}

static gx_status synchronize(gx_context *context, gx_stream stream) {
    (void)context, (void)stream;
    return GX_OK;
}

static void return_scratch(gx_context *context, void *memory, gx_stream stream) {
    (void)context, (void)memory, (void)stream;
}

static gx_status time_calls(gx_context *context, gxi_timed_call call, void *closure, int64_t calls,
                            int samples, double *seconds) {
    (void)context;
    for (int sample = 0; sample < samples; sample++) {
        struct timespec start;
        struct timespec end;
        (void)clock_gettime(CLOCK_MONOTONIC, &start);
        for (int64_t index = 0; index < calls; index++)
            GXI_TRY(call(closure, index, NULL));
        (void)clock_gettime(CLOCK_MONOTONIC, &end);
        seconds[sample] =
            (double)(end.tv_sec - start.tv_sec) + 1e-9 * (double)(end.tv_nsec - start.tv_nsec);
    }
    return GX_OK;
}

const gxi_backend gxi_cpu_backend = {
    .count_devices = count_devices,
    .open = open_cpu,
    .close = close_cpu,
    .allocate = gxi_cpu_allocate,
    .release = gxi_cpu_release,
    .copy = copy,
    .synchronize = synchronize,
    .borrow_scratch = gxi_cpu_borrow_scratch,
    .return_scratch = return_scratch,
    .packed_format = gxi_cpu_packed_format,
    .pack_b = gxi_cpu_pack_b,
    .time = time_calls,
};
