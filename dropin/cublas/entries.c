/* The entry points. A program asks for them under the symbol version of its cuBLAS, and a process
 * may hold two, whose handles must not be mixed up. So this file is compiled once for each, with
 * MAJOR as a string, and BINDING as "@", or as "@@" for a version that programs can link to. */
#include "cublas/route.h"

#define VERSION "libcublas.so." MAJOR
#define EXPORT(name, ...)                                                                          \
    __attribute__((visibility("default"))) nv_status name(__VA_ARGS__) __asm__(#name "_" MAJOR);   \
    __asm__(".symver " #name "_" MAJOR ", " #name BINDING VERSION);
NV_GEMMS(EXPORT)

static nv_library library = {.version = VERSION};

#define LEADING_FIELDS(entry, batch) entry, handle, trans_a, trans_b, m, n, k, batch, alpha, beta
#define OPERAND(x, type, stride)                                                                   \
    { (const void *)(x), type, ld##x, stride }

nv_status cublasGemmEx(NV_GEMM_PARAMETERS) {
    return nv_route(&library, &(nv_call){LEADING_FIELDS(NV_GEMM_EX, 1), OPERAND(a, a_type, 0),
                                         OPERAND(b, b_type, 0), OPERAND(c, c_type, 0), compute_type,
                                         algorithm});
}

nv_status cublasGemmBatchedEx(NV_BATCHED_PARAMETERS) {
    return nv_route(&library, &(nv_call){LEADING_FIELDS(NV_BATCHED_EX, batch),
                                         OPERAND(a, a_type, 0), OPERAND(b, b_type, 0),
                                         OPERAND(c, c_type, 0), compute_type, algorithm});
}

#define STRIDED_CALL(entry, a_type, b_type, c_type, compute_type, algorithm)                       \
    (nv_call) {                                                                                    \
        LEADING_FIELDS(entry, batch), OPERAND(a, a_type, stride_a), OPERAND(b, b_type, stride_b),  \
            OPERAND(c, c_type, stride_c), compute_type, algorithm                                  \
    }

nv_status cublasGemmStridedBatchedEx(NV_STRIDED_PARAMETERS) {
    return nv_route(&library,
                    &STRIDED_CALL(NV_STRIDED_EX, a_type, b_type, c_type, compute_type, algorithm));
}

// NOLINTNEXTLINE(readability-non-const-parameter): C is written through the call.
nv_status cublasSgemmStridedBatched(NV_TYPED_PARAMETERS(float)) {
    return nv_route(&library,
                    &STRIDED_CALL(NV_STRIDED_SINGLE, NV_CUDA_R_32F, NV_CUDA_R_32F, NV_CUDA_R_32F,
                                  NV_CUBLAS_COMPUTE_32F, NV_CUBLAS_GEMM_DEFAULT));
}

nv_status cublasHgemmStridedBatched(NV_TYPED_PARAMETERS(void)) {
    return nv_route(&library,
                    &STRIDED_CALL(NV_STRIDED_HALF, NV_CUDA_R_16F, NV_CUDA_R_16F, NV_CUDA_R_16F,
                                  NV_CUBLAS_COMPUTE_16F, NV_CUBLAS_GEMM_DEFAULT));
}
