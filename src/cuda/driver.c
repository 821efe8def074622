#include "cuda/driver.h"

#include "core/status.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>

#define OLDEST_DRIVER 12000
#define ADVICE "the GPU back end needs NVIDIA driver 525 or later; install it, or use the CPU"

gxi_cu_driver gxi_cu;

static char load_failure[512];

static const char *describe(int result) {
    const char *text = NULL;
    gxi_cu.cuGetErrorString(result, &text);
    return text ? text : "unknown error";
}

#define SYMBOL_ROW(name, version, ...) {#name #version, (void **)&gxi_cu.name},

static gx_status open_driver(void) {
    void *library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
    if (!library)
        return GXI_FAIL(GX_ERROR_NO_DEVICE, "no NVIDIA driver was found (%s): " ADVICE, dlerror());
    const struct {
        const char *name;
        void **address;
    } symbols[] = {GXI_CU_FUNCTIONS(SYMBOL_ROW)};
    for (size_t i = 0; i < sizeof symbols / sizeof *symbols; i++) {
        *symbols[i].address = dlsym(library, symbols[i].name);
        if (!*symbols[i].address)
            return GXI_FAIL(GX_ERROR_NO_DEVICE, "the NVIDIA driver lacks %s: " ADVICE,
                            symbols[i].name);
    }
    const int result = gxi_cu.cuInit(0);
    if (result != 0)
        return GXI_FAIL(GX_ERROR_NO_DEVICE,
                        "the NVIDIA driver did not start (%s, error %d): check that nvidia-smi "
                        "lists a GPU and that CUDA_VISIBLE_DEVICES does not hide it",
                        describe(result), result);
    GXI_TRY(GXI_CU(cuDriverGetVersion, &gxi_cu.version));
    if (gxi_cu.version < OLDEST_DRIVER)
        return GXI_FAIL(GX_ERROR_NO_DEVICE, "the NVIDIA driver is for CUDA %d.%d: " ADVICE,
                        gxi_cu.version / 1000, gxi_cu.version % 1000 / 10);
    return GX_OK;
}

static void load_once(void) {
    if (open_driver() != GX_OK)
        (void)snprintf(load_failure, sizeof load_failure, "%s", gx_last_error());
}

gx_status gxi_cu_load(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_once);
    return load_failure[0] ? GXI_FAIL(GX_ERROR_NO_DEVICE, "%s", load_failure) : GX_OK;
}

gx_status gxi_cu_check(int result, const char *function) {
    if (result == 0)
        return GX_OK;
    return GXI_FAIL(result == GXI_CUDA_ERROR_OUT_OF_MEMORY ? GX_ERROR_OUT_OF_MEMORY
                                                           : GX_ERROR_DEVICE,
                    "%s failed: %s (CUDA error %d)", function, describe(result), result);
}
