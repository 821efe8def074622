/* Compiles floors.cu with NVRTC, and times its kernels as the GEMMs are timed. */
#include "cuda/runtime.h"
#include "embed.h"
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
    BF16_PRODUCTS_IN_AN_F32 = 6, /* the fastest way to f32 accuracy, with three parts of each */
    PEAK_ROUNDS = 16384          /* about 10 ms on an H100 */
};

EMBED_TEXT(floors_source, BENCH_FOLDER "/cuda/floors.cu");

static void require_nvrtc(nvrtcResult result) {
    if (result != NVRTC_SUCCESS)
        fatal(EXIT_FAILURE, "NVRTC: %s", nvrtcGetErrorString(result));
}

static int device_attribute(enum cudaDeviceAttr attribute, int ordinal) {
    int value = 0;
    REQUIRE_CUDA(cudaDeviceGetAttribute(&value, attribute, ordinal));
    return value;
}

static bool is_hopper(int ordinal) {
    return device_attribute(cudaDevAttrComputeCapabilityMajor, ordinal) == 9;
}

/* Returns a cubin, to be released with free. */
static char *compile(int ordinal) {
    const int major = device_attribute(cudaDevAttrComputeCapabilityMajor, ordinal);
    const int minor = device_attribute(cudaDevAttrComputeCapabilityMinor, ordinal);
    char architecture[48], operations[48];
    snprintf(architecture, sizeof architecture, "-arch=sm_%d%d%s", major, minor,
             is_hopper(ordinal) ? "a" : "");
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

static bool launch(void *state, const void *set, gx_stream stream) {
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
    launch(&self, NULL, self.stream); /* loads the kernel before any capture */
    return time_alone(&cuda_platform, &(timed_work){launch, &self, &self, 0, 1, calls}, SAMPLES,
                      self.stream);
}

/* `share` is the work in a round of this kernel, as a share of that in one of multiply_int8. */
static double peak_of(probe self, const gx_device_info *device, const char *kernel, double share) {
    return share * device->processors * THREADS * THREAD_OPERATIONS_PER_ROUND * PEAK_ROUNDS /
           seconds_of(self, kernel, device->processors, PEAK_ROUNDS, 1);
}

static void measure_peaks(probe self, const gx_device_info *device, double *peaks) {
    peaks[GX_I8] = peaks[GX_U8] = peak_of(self, device, "multiply_int8", 1);
    if (!is_hopper(device->ordinal))
        return;
    peaks[GX_E4M3] = peaks[GX_E5M2] = peak_of(self, device, "multiply_fp8", 1);
    peaks[GX_F16] = peak_of(self, device, "multiply_f16", 0.5);
    peaks[GX_BF16] = peak_of(self, device, "multiply_bf16", 0.5);
    peaks[GX_F32] = peaks[GX_C64] = peaks[GX_BF16] / BF16_PRODUCTS_IN_AN_F32;
    peaks[GX_F64] = peaks[GX_C128] = peak_of(self, device, "multiply_f64", 1.0 / 32);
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
    floors limits = {.launch_seconds = seconds_of(self, "empty", 1, 0, 500),
                     .level_count = 1,
                     .levels = {{bytes, bytes / fmin(fill, fmin(copy, read))}}};
    measure_peaks(self, device, limits.operations_per_second);

    REQUIRE_CUDA(cudaFree(self.memory));
    REQUIRE_CUDA(cudaLibraryUnload(self.library));
    free(cubin);
    return limits;
}
