/* Its entry points are the drop-in's own entries.c, which leads here. */
#include "fake_cublas.h"

#include "cublas/route.h"

nv_status nv_route(nv_library *library, const nv_call *call) {
    if (!call->handle)
        return NV_CUBLAS_STATUS_NOT_INITIALIZED;
    call->handle->calls++;
    call->handle->last_call = *call;
    call->handle->last_version = library->version;
    return call->handle->answer;
}

#define QUERY(name, field)                                                                         \
    __attribute__((visibility("default"))) nv_status name(nv_handle handle,                        \
                                                          __typeof__(handle->field) *value) {      \
        if (!handle)                                                                               \
            return NV_CUBLAS_STATUS_NOT_INITIALIZED;                                               \
        *value = handle->field;                                                                    \
        return NV_CUBLAS_STATUS_SUCCESS;                                                           \
    }

QUERY(cublasGetStream_v2, stream)
QUERY(cublasGetPointerMode_v2, pointer_mode)
QUERY(cublasGetMathMode, math_mode)
QUERY(cublasGetSmCountTarget, processor_limit)
