/* An ordinary cuBLAS program, which compare_cublas.sh runs with and without the preload. */
#include "common/number.h"
#include "cuda/runtime.h"
#include "device_matrices.h"
#include "timing.h"

#include <cublas_v2.h>
#include <stdio.h>
#include <string.h>

static const char usage[] =
    "usage: time_cublas [--once] < CASES\n"
    "A line is: single|strided|pointers TYPE LAYOUT BATCH M N K\n"
    "For each, prints the microseconds of a call on a stream and in a graph, or 0 if refused.\n";

enum { SAMPLES = 5, MOST_CALLS = 64, PATTERN_ELEMENTS = 1 << 14 };

#define OPERAND_BYTES ((size_t)1 << 30)

static cublasHandle_t handle;
static cudaStream_t stream;
static char *inputs, *outputs;

/* Power, and so the clock, depends on the data. */
static void fill_inputs(gx_dtype dtype) {
    static gx_dtype filled_with;
    static number pattern[PATTERN_ELEMENTS];
    if (dtype == filled_with)
        return;
    filled_with = dtype;
    random_source random = {1};
    const size_t size = gx_dtype_size(dtype);
    for (int i = 0; i < PATTERN_ELEMENTS; i++)
        number_store((char *)pattern + i * size, dtype, number_draw(&random, dtype));
    size_t done = PATTERN_ELEMENTS * size;
    REQUIRE_CUDA(cudaMemcpyAsync(inputs, pattern, done, cudaMemcpyHostToDevice, stream));
    for (; done < 2 * OPERAND_BYTES; done *= 2)
        REQUIRE_CUDA(cudaMemcpyAsync(inputs + done, inputs, done, cudaMemcpyDefault, stream));
}

static const void *place(const nv_call *call, const char *at, gx_dtype dtype, int rows, int cols) {
    if ((double)call->batch * rows * cols * (double)gx_dtype_size(dtype) > OPERAND_BYTES)
        fatal(EXIT_BAD_INPUT, "an operand may have at most %zu bytes", OPERAND_BYTES);
    return device_matrices(call, at, (size_t)rows * cols * gx_dtype_size(dtype));
}

/* Of `count` calls, or of a graph that holds them. */
static double seconds_each(const nv_call *call, int count, cudaGraphExec_t graph, int samples) {
    double seconds[SAMPLES];
    for (int sample = 0; sample < samples; sample++) {
        REQUIRE_CUDA(cudaStreamSynchronize(stream));
        const double start = seconds_now();
        if (graph)
            REQUIRE_CUDA(cudaGraphLaunch(graph, stream));
        for (int i = 0; !graph && i < count; i++)
            (void)nv_issue(&linked_cublas, call);
        REQUIRE_CUDA(cudaStreamSynchronize(stream));
        seconds[sample] = (seconds_now() - start) / count;
    }
    return median(seconds, samples);
}

static void print_times(const nv_call *call) {
    const int count =
        (int)times_within(SAMPLE_SECONDS, seconds_each(call, 1, NULL, 1), 1, MOST_CALLS);
    const double on_stream = seconds_each(call, count, NULL, SAMPLES);
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    REQUIRE_CUDA(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    for (int i = 0; i < count; i++)
        (void)nv_issue(&linked_cublas, call);
    if (cudaStreamEndCapture(stream, &graph) != cudaSuccess) {
        (void)cudaGetLastError();
        printf("%.2f 0\n", 1e6 * on_stream);
        return;
    }
    REQUIRE_CUDA(cudaGraphInstantiateWithFlags(&executable, graph, 0));
    printf("%.2f %.2f\n", 1e6 * on_stream, 1e6 * seconds_each(call, count, executable, SAMPLES));
    REQUIRE_CUDA(cudaGraphExecDestroy(executable));
    REQUIRE_CUDA(cudaGraphDestroy(graph));
}

static void run(const cublas_case *product, bool once) {
    const cublas_types *types = cublas_types_named(product->types);
    fill_inputs(types->input_dtype);
    number one, zero = {0, 0};
    number_store(&one, types->scalar_dtype, (number){1, 0});
    nv_call call = cublas_call_of(product);
    call.handle = handle;
    call.alpha = &one;
    call.beta = &zero;
    call.a.data = place(&call, inputs, types->input_dtype, call.m, call.k);
    call.b.data = place(&call, inputs + OPERAND_BYTES, types->input_dtype, call.k, call.n);
    call.c.data = place(&call, outputs, types->output_dtype, call.m, call.n);
    if (nv_issue(&linked_cublas, &call) != CUBLAS_STATUS_SUCCESS || once)
        puts("0 0");
    else
        print_times(&call);
    fflush(stdout);
    const void *arrays[] = {call.a.data, call.b.data, call.c.data};
    for (int i = 0; call.entry == NV_BATCHED_EX && i < COUNT(arrays); i++)
        REQUIRE_CUDA(cudaFree((void *)arrays[i]));
}

/* cuBLAS's own advice for Hopper. With none, it allocates within a graph. */
static void give_workspace(void) {
    const size_t bytes = 32 << 20;
    void *workspace;
    REQUIRE_CUDA(cudaMalloc(&workspace, bytes));
    if (cublasSetWorkspace(handle, workspace, bytes))
        fatal(EXIT_FAILURE, "cuBLAS took no workspace");
}

int main(int argc, char **argv) {
    static const char *const entries[] = {
        [NV_GEMM_EX] = "single", [NV_BATCHED_EX] = "pointers", [NV_STRIDED_EX] = "strided"};
    const bool once = argc == 2 && strcmp(argv[1], "--once") == 0;
    if (argc > 1 + once)
        exit_with_usage(usage, strcmp(argv[1], "--help") == 0);
    REQUIRE_CUDA(cudaMalloc((void **)&inputs, 2 * OPERAND_BYTES));
    REQUIRE_CUDA(cudaMalloc((void **)&outputs, OPERAND_BYTES));
    REQUIRE_CUDA(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    if (cublasCreate(&handle) || cublasSetStream(handle, stream))
        fatal(EXIT_FAILURE, "cuBLAS gave no handle");
    give_workspace();
    char entry[16], types[16], layout[3] = "", sizes[4][16];
    while (scanf("%15s %15s %2s %15s %15s %15s %15s", entry, types, layout, sizes[0], sizes[1],
                 sizes[2], sizes[3]) == 7) {
        int size[4];
        for (int i = 0; i < COUNT(size); i++)
            size[i] = (int)parse_integer("a size", sizes[i], 1, INT32_MAX);
        run(&(cublas_case){(nv_entry)FIND_NAME("a form", entry, entries), types, layout, size[0],
                           size[1], size[2], size[3]},
            once);
    }
    return 0;
}
