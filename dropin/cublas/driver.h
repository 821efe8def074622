/* The part of the CUDA driver API that the drop-in uses. tests/dropin/test_cublas_api.c holds these
 * declarations against cuda.h. */
#ifndef DROPIN_CUBLAS_DRIVER_H
#define DROPIN_CUBLAS_DRIVER_H

enum { NV_CU_STREAM_CAPTURE_MODE_RELAXED = 2 };

typedef struct CUctx_st *nv_cuda_context;

#define NV_DRIVER_FUNCTIONS(X)                                                                     \
    X(cuCtxGetId, nv_cuda_context, unsigned long long *)                                           \
    X(cuCtxGetDevice, int *)                                                                       \
    X(cuThreadExchangeStreamCaptureMode, unsigned *)

#endif
