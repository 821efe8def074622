/* On a GPU a recording is a CUDA graph, so that the host's share is left out. */
#include "cuda/runtime.h"
#include "timing.h"

typedef struct graph_recording {
    cudaGraphExec_t graph;
    cudaEvent_t start, end;
    int64_t calls;
} graph_recording;

static gx_stream open_gpu(const gx_device_info *device) {
    cudaStream_t stream = NULL;
    REQUIRE_CUDA(cudaSetDevice(device->ordinal));
    REQUIRE_CUDA(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    return stream;
}

static void close_gpu(gx_stream stream) {
    REQUIRE_CUDA(cudaStreamDestroy(stream));
}

static void wait_for(gx_stream stream) {
    REQUIRE_CUDA(cudaStreamSynchronize(stream));
}

static void *record(const timed_work *work, gx_stream stream) {
    graph_recording *recording = allocate_or_exit(sizeof *recording);
    recording->calls = work->calls;
    cudaGraph_t graph = NULL;
    REQUIRE_CUDA(cudaStreamBeginCapture(stream, cudaStreamCaptureModeRelaxed));
    if (!issue_calls(work, stream))
        fatal(EXIT_FAILURE, "a call that worked at first failed under graph capture");
    REQUIRE_CUDA(cudaStreamEndCapture(stream, &graph));
    REQUIRE_CUDA(cudaGraphInstantiate(&recording->graph, graph, 0));
    REQUIRE_CUDA(cudaGraphUpload(recording->graph, stream));
    REQUIRE_CUDA(cudaGraphDestroy(graph));
    REQUIRE_CUDA(cudaEventCreate(&recording->start));
    REQUIRE_CUDA(cudaEventCreate(&recording->end));
    return recording;
}

static double replay(void *closure, gx_stream stream) {
    const graph_recording *recording = closure;
    REQUIRE_CUDA(cudaEventRecord(recording->start, stream));
    REQUIRE_CUDA(cudaGraphLaunch(recording->graph, stream));
    REQUIRE_CUDA(cudaEventRecord(recording->end, stream));
    REQUIRE_CUDA(cudaEventSynchronize(recording->end));
    float milliseconds = 0;
    REQUIRE_CUDA(cudaEventElapsedTime(&milliseconds, recording->start, recording->end));
    return 1e-3 * milliseconds / (double)recording->calls;
}

static void discard(void *closure) {
    graph_recording *recording = closure;
    REQUIRE_CUDA(cudaGraphExecDestroy(recording->graph));
    REQUIRE_CUDA(cudaEventDestroy(recording->start));
    REQUIRE_CUDA(cudaEventDestroy(recording->end));
    free(recording);
}

const platform cuda_platform = {
    .peers = {&cublas_peer, &cublaslt_peer, &pytorch_peer},
    .pool_peers = {&cudnn_pool_peer, &pytorch_pool_peer},
    .race_seconds = 0.6, /* the power controller swings the clock for the first few hundred ms */
    .open = open_gpu,
    .close = close_gpu,
    .wait = wait_for,
    .record = record,
    .replay = replay,
    .discard = discard,
    .measure_floors = cuda_measure_floors,
};
