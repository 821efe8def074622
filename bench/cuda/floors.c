/* Compiles floors.cu with NVRTC, and times its kernels as the GEMMs are timed. */
#include "cuda/runtime.h"
#include "timing.h"

#include <math.h>
#include <nvrtc.h>
#include <stdio.h>

enum {
    THREADS = 256,
    SAMPLES = 9,
    ELEMENT_BYTES = 16,
    HALF_ELEMENTS = 32 << 20, /* 1 GiB in all, far past any L2 */
    THREAD_OPERATIONS_PER_ROUND = 32768,
    PEAK_ROUNDS = 16384 /* about 10 ms on an H100 */
};

__asm__(".pushsection .rodata\n"
        "floors_source: .incbin \"" FLOORS_SOURCE_PATH "\"\n"
        ".byte 0\n"
        ".popsection");
extern const char floors_source[] __attribute__((visibility("hidden")));

static void require_nvrtc(nvrtcResult result) {
    if (result != NVRTC_SUCCESS)
        fatal(EXIT_FAILURE, "NVRTC: %s", nvrtcGetErrorString(result));
}

/* Returns a cubin, to be released with free. */
static char *compile(int ordinal) {
    int major = 0, minor = 0;
    REQUIRE_CUDA(cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, ordinal));
    REQUIRE_CUDA(cudaDeviceGetAttribute(&minor, cudaDevAttrComputeCapabilityMinor, ordinal));
    char architecture[48], operations[48];
    snprintf(architecture, sizeof architecture, "-arch=sm_%d%d%s", major, minor,
             major == 9 ? "a" : "");
    snprintf(operations, sizeof operations, "-DTHREAD_OPERATIONS_PER_ROUND=%d",
             THREAD_OPERATIONS_PER_ROUND);
    const char *const options[] = {architecture, operations};

    nvrtcProgram program = NULL;
    size_t bytes = 0;
    require_nvrtc(nvrtcCreateProgram(&program, floors_source, "floors.cu", 0, NULL, NULL));
    if (nvrtcCompileProgram(program, COUNT(options), options) != NVRTC_SUCCESS) {
        require_nvrtc(nvrtcGetProgramLogSize(program, &bytes));
        char *log = allocate_or_exit(bytes);
        require_nvrtc(nvrtcGetProgramLog(program, log));
        fatal(EXIT_FAILURE, "NVRTC: %s", log);
    }
    require_nvrtc(nvrtcGetCUBINSize(program, &bytes));
    char *cubin = allocate_or_exit(bytes);
    require_nvrtc(nvrtcGetCUBIN(program, cubin));
    require_nvrtc(nvrtcDestroyProgram(&program));
    return cubin;
}

typedef struct probe {
    cudaLibrary_t library;
    void *memory;
    gx_stream stream;
    cudaKernel_t kernel;
    unsigned blocks;
    int parameter;
} probe;

static bool launch(void *state, const gx_gemm_buffers *set, gx_stream stream) {
    (void)set;
    probe *self = state;
    void *parameters[] = {&self->memory, &self->parameter};
    REQUIRE_CUDA(cudaLaunchKernel(self->kernel, (dim3){self->blocks, 1, 1}, (dim3){THREADS, 1, 1},
                                  parameters, 0, stream));
    return true;
}

static double seconds_of(probe self, const char *kernel, int blocks, int parameter, int calls) {
    REQUIRE_CUDA(cudaLibraryGetKernel(&self.kernel, self.library, kernel));
    self.blocks = (unsigned)blocks;
    self.parameter = parameter;
    const gx_gemm_buffers unused = {0};
    launch(&self, &unused, self.stream); /* loads the kernel before any capture */
    return time_alone(&cuda_platform, &(timed_work){launch, &self, &unused, 1, calls}, SAMPLES,
                      self.stream);
}

floors cuda_measure_floors(const gx_device_info *device, gx_stream stream) {
    const double bytes = 2.0 * HALF_ELEMENTS * ELEMENT_BYTES;
    const int blocks = HALF_ELEMENTS / THREADS;
    char *cubin = compile(device->ordinal);
    probe self = {.stream = stream};
    REQUIRE_CUDA(cudaLibraryLoadData(&self.library, cubin, NULL, NULL, 0, NULL, NULL, 0));
    REQUIRE_CUDA(cudaMalloc(&self.memory, (size_t)bytes));

    /* Each kernel relies on what the one before it wrote. */
    const double fill = seconds_of(self, "fill", 2 * blocks, 0, 4);
    const double copy = seconds_of(self, "copy", blocks, HALF_ELEMENTS, 4);
    const double read = seconds_of(self, "read", blocks, HALF_ELEMENTS, 4);
    const double multiply = seconds_of(self, "multiply", device->processors, PEAK_ROUNDS, 1);
    const floors limits = {.operations_per_second = (double)device->processors * THREADS *
                                                    THREAD_OPERATIONS_PER_ROUND * PEAK_ROUNDS /
                                                    multiply,
                           .launch_seconds = seconds_of(self, "empty", 1, 0, 500),
                           .level_count = 1,
                           .levels = {{bytes, bytes / fmin(fill, fmin(copy, read))}}};

    REQUIRE_CUDA(cudaFree(self.memory));
    REQUIRE_CUDA(cudaLibraryUnload(self.library));
    free(cubin);
    return limits;
}
