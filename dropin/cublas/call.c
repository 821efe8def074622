#include "cublas/call.h"

#define LEADING_ARGUMENTS x->handle, x->trans_a, x->trans_b, x->m, x->n, x->k, x->alpha
#define TYPED_ARGUMENTS                                                                            \
    LEADING_ARGUMENTS, a.data, a.leading, a.stride, b.data, b.leading, b.stride, x->beta,          \
        (void *)c.data, c.leading, c.stride, x->batch

nv_status nv_issue(const nv_cublas *cublas, const nv_call *x) {
    const nv_operand a = x->a, b = x->b, c = x->c;
    switch (x->entry) {
    case NV_GEMM_EX:
        return cublas->cublasGemmEx(LEADING_ARGUMENTS, a.data, a.type, a.leading, b.data, b.type,
                                    b.leading, x->beta, (void *)c.data, c.type, c.leading,
                                    x->compute_type, x->algorithm);
    case NV_BATCHED_EX:
        return cublas->cublasGemmBatchedEx(LEADING_ARGUMENTS, (const void *const *)a.data, a.type,
                                           a.leading, (const void *const *)b.data, b.type,
                                           b.leading, x->beta, (void *const *)c.data, c.type,
                                           c.leading, x->batch, x->compute_type, x->algorithm);
    case NV_STRIDED_EX:
        return cublas->cublasGemmStridedBatchedEx(
            LEADING_ARGUMENTS, a.data, a.type, a.leading, a.stride, b.data, b.type, b.leading,
            b.stride, x->beta, (void *)c.data, c.type, c.leading, c.stride, x->batch,
            x->compute_type, x->algorithm);
    case NV_STRIDED_SINGLE:
        return cublas->cublasSgemmStridedBatched(TYPED_ARGUMENTS);
    default:
        return cublas->cublasHgemmStridedBatched(TYPED_ARGUMENTS);
    }
}
