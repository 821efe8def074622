#include "common/device.h"
#include "common/util.h"
#include "options.h"
#include "pool.h"
#include "quantize.h"
#include "report.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#ifdef BENCH_CUDA
static const platform *const gpu_platform = &cuda_platform;
#else
static const platform *const gpu_platform = NULL;
#endif

#ifdef BENCH_OPENBLAS
static const contender *const cblas_own = &gemmex_drop_in, *const cblas_peer = &openblas_only_peer;
#else
static const contender *const cblas_own = NULL, *const cblas_peer = NULL;
#endif

/* Planning compiles a GPU's kernels, about a second each, and the context keeps them. */
static void compile_in_parallel(const contender *who, const workload_pool *pool,
                                const case_list *list) {
#pragma omp parallel for schedule(dynamic)
    for (int i = 0; i < list->count; i++) {
        workload work;
        workload_init(&work, pool, &list->cases[i].spec);
        void *state;
        for (int variant = 0; (state = who->prepare(&work, false, variant, NULL)); variant++)
            who->release(state);
    }
}

static bool same_group(const bench_case *one, const bench_case *other) {
    return one->packed_b == other->packed_b &&
           strcmp(one->spec.types.name, other->spec.types.name) == 0 &&
           strcmp(one->spec.epilogue.name, other->spec.epilogue.name) == 0;
}

/* Returns how many of gemmex's results were wrong. */
static int run_cases(bench_device *device, const case_list *list, FILE *csv) {
    case_result *results = allocate_or_exit((size_t)list->count * sizeof *results);
    int wrong = 0;
    for (int i = 0, group = 0; i < list->count; i++) {
        if (i == group) {
            choose_peers(device, &list->cases[i]);
            report_group_start(device, &list->cases[i]);
        }
        results[i] = measure_case(device, &list->cases[i]);
        wrong += results[i].gemmex.wrong;
        report_case(device, &results[i]);
        if (csv)
            csv_case(csv, device, &results[i]);
        if (i + 1 == list->count || !same_group(&list->cases[i], &list->cases[i + 1])) {
            report_group_end(device, results + group, i + 1 - group);
            group = i + 1;
        }
    }
    free(results);
    return wrong;
}

static void measure_and_report_floors(bench_device *device) {
    device->floors = device->platform->measure_floors(device->info, device->stream);
    report_device(device);
}

static int run_products(bench_device *device, const bench_options *options, FILE *csv) {
    const case_list list = list_cases(device->info->device, &options->cases);
    for (int i = 0; i < list.count; i++) {
        const gemm_spec for_peers = peer_spec(list.cases[i].spec), padded = pad_spec(for_peers);
        workload_pool_reserve(&device->pool, &list.cases[i].spec);
        workload_pool_reserve(&device->pool, &for_peers);
        workload_pool_reserve(&device->pool, &padded);
    }
    workload_pool_allocate(&device->pool);
    if (device->info->device != GX_CPU)
        compile_in_parallel(options->algorithms ? &gemmex_best : &gemmex_plan, &device->pool,
                            &list);

    measure_and_report_floors(device);
    const int wrong = run_cases(device, &list, csv);

    free(list.cases);
    workload_pool_free(&device->pool);
    return wrong;
}

static platform adapt(platform on, const bench_options *options) {
    if (options->race_milliseconds > 0)
        on.race_seconds = 1e-3 * options->race_milliseconds;
    if (options->algorithms) {
        on.peers[0] = &gemmex_best;
        on.peers[1] = NULL;
    } else if (options->cblas) {
        on.peers[0] = cblas_peer;
        on.peers[1] = NULL;
    }
    return on;
}

static int run_device(const platform *usual, gx_context_desc desc, const bench_options *options,
                      FILE *csv) {
    const platform on = adapt(*usual, options);
    gx_context *context = device_open(desc);
    bench_device device = {.platform = &on,
                           .own = options->cblas ? cblas_own : &gemmex_plan,
                           .info = gx_context_info(context),
                           .pool.context = context};
    device.stream = on.open(device.info);
    int wrong = 0;
    if (options->quantized[0] > 0 || options->pool_cases > 0) {
        measure_and_report_floors(&device);
        wrong = options->pool_cases > 0
                    ? run_pooling(&device, options->pool_cases, &options->cases)
                    : run_quantization(&device, options->quantized[0], options->quantized[1]);
    } else {
        wrong = run_products(&device, options, csv);
    }
    on.close(device.stream);
    gx_context_destroy(context);
    return wrong;
}

static int run_gpu(const bench_options *options, FILE *csv) {
    int count = 0;
    const bool present = gx_device_count(GX_CUDA, &count) == GX_OK;
    if (present && gpu_platform) {
        const gx_context_desc desc = {.device = GX_CUDA, .ordinal = options->device.ordinal};
        return run_device(gpu_platform, desc, options, csv);
    }
    const char *obstacle = present
                               ? "the benchmark was built without the CUDA toolkit, 12.8 or later"
                               : gx_last_error();
    if (options->one_device)
        fatal(EXIT_FAILURE, "%s", obstacle);
    printf("\nNo GPU is timed: %s\n", obstacle);
    return 0;
}

static int run_cpu(const bench_options *options, FILE *csv) {
    if (options->cblas && !cblas_own)
        fatal(EXIT_FAILURE, "--cblas: the benchmark was built without OpenBLAS");
    /* The drop-in keeps the threads of its first call. */
    const int most = options->device.threads ? options->device.threads : options->cblas ? 1 : 2;
    int wrong = 0;
    for (int threads = options->device.threads ? most : 1; threads <= most; threads++)
        wrong += run_device(&cpu_platform, (gx_context_desc){.threads = threads}, options, csv);
    return wrong;
}

int main(int argc, char **argv) {
    const bench_options options = parse_options(argc, argv);
    gemmex_set_form(options.form);
    setvbuf(stdout, NULL, _IOLBF, 0);
    FILE *csv = options.csv_path ? fopen(options.csv_path, "w") : NULL;
    if (options.csv_path && !csv)
        fatal(EXIT_BAD_INPUT, "%s: %s", options.csv_path, strerror(errno));
    if (csv)
        csv_header(csv);
    if (options.cases.random_count > 0)
        printf("Cases drawn with --seed %" PRIu64 "\n", options.cases.seed);

    /* The GPU goes first, while every core is still available to verify its results. */
    int wrong = 0;
    if (!options.one_device || options.device.device == GX_CUDA)
        wrong += run_gpu(&options, csv);
    if (!options.one_device || options.device.device == GX_CPU)
        wrong += run_cpu(&options, csv);

    if (csv && (ferror(csv) || fclose(csv) != 0))
        fatal(EXIT_FAILURE, "%s: %s", options.csv_path, strerror(errno));
    if (wrong > 0)
        fatal(EXIT_FAILURE, "%d of gemmex's results were wrong", wrong);
    return EXIT_SUCCESS;
}
