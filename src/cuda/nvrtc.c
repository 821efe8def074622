#include "cuda/nvrtc.h"

#include "core/status.h"
#include "cuda/embedded_kernels.h"

#include <dlfcn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define OLDEST_MAJOR 12
#define MAX_OPTIONS 64

void gxi_kernel_option(gxi_kernel_source *source, const char *format, ...) {
    size_t used = strlen(source->options);
    if (used > 0 && used + 1 < sizeof source->options)
        source->options[used++] = ' ';
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(source->options + used, sizeof source->options - used, format, arguments);
    va_end(arguments);
}

/* The toolkit's installer does not always put its libraries on the loader's path. */
static void *open_library(int major) {
    static const char *const folders[] = {"", "/usr/local/cuda/lib64/"};
    void *library = NULL;
    for (size_t i = 0; !library && i < sizeof folders / sizeof *folders; i++) {
        char path[64];
        (void)snprintf(path, sizeof path, "%slibnvrtc.so.%d", folders[i], major);
        library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    }
    return library;
}

#define FIND(function) (*(void **)&nvrtc->function = dlsym(library, #function))

gx_status gxi_nvrtc_open(int driver_major, gxi_nvrtc *nvrtc) {
    void *library = NULL;
    for (int major = driver_major; !library && major >= OLDEST_MAJOR; major--)
        library = open_library(major);
    if (!library || !FIND(nvrtcVersion) || !FIND(nvrtcGetErrorString) ||
        !FIND(nvrtcCreateProgram) || !FIND(nvrtcDestroyProgram) || !FIND(nvrtcCompileProgram) ||
        !FIND(nvrtcGetProgramLogSize) || !FIND(nvrtcGetProgramLog) || !FIND(nvrtcGetCUBINSize) ||
        !FIND(nvrtcGetCUBIN) || nvrtc->nvrtcVersion(&nvrtc->major, &nvrtc->minor) != 0)
        return GXI_FAIL(GX_ERROR_NO_DEVICE,
                        "NVRTC (libnvrtc.so.%d) was not found, and the GPU back end compiles its "
                        "kernels with it: install the CUDA %d toolkit, or `pip install "
                        "nvidia-cuda-nvrtc%s` and add its lib folder to LD_LIBRARY_PATH",
                        driver_major, driver_major, driver_major == OLDEST_MAJOR ? "-cu12" : "");
    return GX_OK;
}

static const char *text_of(const char *file) {
    for (int i = 0; i < gxi_kernel_file_count; i++)
        if (strcmp(gxi_kernel_file_names[i], file) == 0)
            return gxi_kernel_file_texts[i];
    return NULL;
}

static gx_status report_failure(const gxi_nvrtc *nvrtc, void *program, const char *file,
                                int result) {
    size_t size = 0;
    nvrtc->nvrtcGetProgramLogSize(program, &size);
    char *log = calloc(size + 1, 1);
    if (log)
        nvrtc->nvrtcGetProgramLog(program, log);
    gxi_set_error("NVRTC %d.%d could not compile %s (%s): %s", nvrtc->major, nvrtc->minor, file,
                  nvrtc->nvrtcGetErrorString(result), log ? log : "");
    free(log);
    return GX_ERROR_DEVICE;
}

static int compile_program(const gxi_nvrtc *nvrtc, void *program, gxi_kernel_source source) {
    const char *options[MAX_OPTIONS] = {"-std=c++17", "-default-device"};
    int count = 2;
    char *rest = source.options;
    while (rest && count < MAX_OPTIONS)
        options[count++] = strsep(&rest, " ");
    return nvrtc->nvrtcCompileProgram(program, count, options);
}

gx_status gxi_nvrtc_compile(const gxi_nvrtc *nvrtc, const gxi_kernel_source *source,
                            gxi_cubin *cubin) {
    char file[64];
    (void)snprintf(file, sizeof file, "%s.cu", source->name);
    void *program = NULL;
    *cubin = (gxi_cubin){0};
    int result = nvrtc->nvrtcCreateProgram(&program, text_of(file), file, gxi_kernel_file_count,
                                           gxi_kernel_file_texts, gxi_kernel_file_names);
    if (result == 0)
        result = compile_program(nvrtc, program, *source);
    if (result == 0)
        result = nvrtc->nvrtcGetCUBINSize(program, &cubin->size);
    if (result == 0 && (cubin->bytes = malloc(cubin->size)))
        result = nvrtc->nvrtcGetCUBIN(program, cubin->bytes);

    gx_status status = GX_OK;
    if (result != 0)
        status = report_failure(nvrtc, program, file, result);
    else if (!cubin->bytes)
        status = GXI_FAIL(GX_ERROR_OUT_OF_MEMORY, "no host memory for the code of %s", file);
    if (status != GX_OK) {
        free(cubin->bytes);
        *cubin = (gxi_cubin){0};
    }
    nvrtc->nvrtcDestroyProgram(&program);
    return status;
}
