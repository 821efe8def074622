#ifndef GXI_CUDA_NVRTC_H
#define GXI_CUDA_NVRTC_H

#include "cuda/kernel_source.h"

#include <gemmex/gemmex.h>

typedef struct gxi_nvrtc {
    int major, minor;
    int (*nvrtcVersion)(int *, int *);
    const char *(*nvrtcGetErrorString)(int);
    int (*nvrtcCreateProgram)(void **, const char *, const char *, int, const char *const *,
                              const char *const *);
    int (*nvrtcDestroyProgram)(void **);
    int (*nvrtcCompileProgram)(void *, int, const char *const *);
    int (*nvrtcGetProgramLogSize)(void *, size_t *);
    int (*nvrtcGetProgramLog)(void *, char *);
    int (*nvrtcGetCUBINSize)(void *, size_t *);
    int (*nvrtcGetCUBIN)(void *, char *);
} gxi_nvrtc;

/* Opens the newest NVRTC whose code a driver for this major version of CUDA can run. */
gx_status gxi_nvrtc_open(int driver_major, gxi_nvrtc *nvrtc);

gx_status gxi_nvrtc_compile(const gxi_nvrtc *nvrtc, const gxi_kernel_source *source,
                            gxi_cubin *cubin);

#endif
