/* A call of any of the five entry points, as data. */
#ifndef DROPIN_CUBLAS_CALL_H
#define DROPIN_CUBLAS_CALL_H

#include "cublas/api.h"

typedef enum nv_entry {
    NV_GEMM_EX,
    NV_BATCHED_EX, /* its operands' data are arrays of addresses */
    NV_STRIDED_EX,
    NV_STRIDED_SINGLE,
    NV_STRIDED_HALF
} nv_entry;

typedef struct nv_operand {
    const void *data;
    unsigned type;
    int leading;
    long long stride;
} nv_operand;

/* What an entry point has no parameter for holds the value that it implies. */
typedef struct nv_call {
    nv_entry entry;
    nv_handle handle;
    unsigned trans_a, trans_b;
    int m, n, k, batch;
    const void *alpha, *beta;
    nv_operand a, b, c;
    unsigned compute_type;
    int algorithm;
} nv_call;

nv_status nv_issue(const nv_cublas *cublas, const nv_call *x);

#endif
