/* A stand-in for cuBLAS, which computes nothing and notes each call in its handle. */
#ifndef DROPIN_FAKE_CUBLAS_H
#define DROPIN_FAKE_CUBLAS_H

#include "cublas/call.h"

struct cublasContext {
    nv_stream stream;
    unsigned pointer_mode, math_mode;
    int processor_limit;
    nv_status answer;
    int calls;
    nv_call last_call;
    const char *last_version;
};

#endif
