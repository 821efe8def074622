/* A batched int8 GEMM on each device found: planned, timed and verified. */
#include <gemmex/gemmex.h>
#include <stdio.h>
#include <stdlib.h>

enum { BATCH = 4, M = 1024, N = 2048, K = 1024 };

static int8_t a[BATCH * M * K], b[BATCH * K * N];
static int32_t d[BATCH * M * N];

static void check(gx_status status) {
    if (status != GX_OK) {
        fprintf(stderr, "%s\n", gx_last_error());
        exit(EXIT_FAILURE);
    }
}

static void fill_with_noise(int8_t *values, size_t count, uint32_t state) {
    for (size_t i = 0; i < count; i++) {
        state = state * 1664525 + 1013904223;
        values[i] = (int8_t)(state >> 24);
    }
}

static void *upload(gx_context *context, const void *host, size_t bytes) {
    void *device = NULL;
    check(gx_malloc(context, bytes, &device));
    check(gx_copy_to_device(context, device, host, bytes));
    return device;
}

static void run_on(gx_context *context) {
    gx_tensor tensor_a = {.dtype = GX_I8, .rank = 3, .shape = {BATCH, M, K}};
    gx_tensor tensor_b = {.dtype = GX_I8, .rank = 3, .shape = {BATCH, K, N}};
    gx_tensor tensor_d = {.dtype = GX_I32, .rank = 3, .shape = {BATCH, M, N}};
    const gx_gemm_desc product = {.a = &tensor_a, .b = &tensor_b, .d = &tensor_d};
    gx_plan *plan = NULL;
    check(gx_gemm_plan(context, &product, &plan)); /* a plan needs no addresses */

    void *device_a = upload(context, a, sizeof a), *device_b = upload(context, b, sizeof b);
    void *device_d = NULL, *workspace = NULL;
    check(gx_malloc(context, sizeof d, &device_d));
    check(gx_malloc(context, gx_plan_workspace_size(plan), &workspace));
    const gx_gemm_buffers buffers = {.a = device_a, .b = device_b, .d = device_d};
    check(gx_gemm_run(plan, &buffers, workspace, gx_plan_workspace_size(plan), NULL));
    check(gx_copy_to_host(context, d, device_d, sizeof d));

    tensor_a.data = a;
    tensor_b.data = b;
    tensor_d.data = d;
    check(gx_gemm_verify(&product));

    double seconds = 0;
    check(gx_gemm_time(plan, &buffers, 1, &seconds));
    printf("%s: verified; %.1f us, %.0f GOP/s, by %s\n", gx_context_info(context)->name,
           seconds * 1e6, 2e-9 * BATCH * M * N * K / seconds, gx_plan_algorithm(plan));

    gx_free(context, workspace);
    gx_free(context, device_d);
    gx_free(context, device_b);
    gx_free(context, device_a);
    gx_plan_destroy(plan);
}

int main(void) {
    fill_with_noise(a, sizeof a, 1);
    fill_with_noise(b, sizeof b, 2);
    printf("%d int8 products of %d x %d by %d x %d\n", BATCH, M, K, K, N);

    gx_context *context = NULL;
    check(gx_context_create(NULL, &context));
    run_on(context);
    gx_context_destroy(context);

    int gpus = 0;
    if (gx_device_count(GX_CUDA, &gpus) != GX_OK)
        printf("No GPU: %s\n", gx_last_error());
    for (int gpu = 0; gpu < gpus; gpu++) {
        const gx_context_desc desc = {.device = GX_CUDA, .ordinal = gpu};
        if (gx_context_create(&desc, &context) == GX_OK)
            run_on(context);
        else
            printf("GPU %d cannot be used: %s\n", gpu, gx_last_error());
        gx_context_destroy(context);
    }
    return EXIT_SUCCESS;
}
