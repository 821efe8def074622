/* The part of cuBLAS that the drop-in uses, declared here so that building needs no toolkit.
 * tests/dropin/test_cublas_api.c holds these declarations against cublas_api.h. */
#ifndef DROPIN_CUBLAS_API_H
#define DROPIN_CUBLAS_API_H

/* Each is cuBLAS's constant whose name lacks the NV_. */
#define NV_CONSTANTS(X)                                                                            \
    X(CUBLAS_STATUS_SUCCESS, 0)                                                                    \
    X(CUBLAS_STATUS_NOT_INITIALIZED, 1)                                                            \
    X(CUBLAS_STATUS_INVALID_VALUE, 7)                                                              \
    X(CUBLAS_STATUS_NOT_SUPPORTED, 15)                                                             \
    X(CUBLAS_OP_N, 0)                                                                              \
    X(CUBLAS_OP_T, 1)                                                                              \
    X(CUBLAS_OP_C, 2)                                                                              \
    X(CUBLAS_POINTER_MODE_DEVICE, 1)                                                               \
    X(CUBLAS_GEMM_DEFAULT, -1)                                                                     \
    X(CUBLAS_GEMM_DEFAULT_TENSOR_OP, 99)                                                           \
    X(CUBLAS_TENSOR_OP_MATH, 1)                                                                    \
    X(CUBLAS_PEDANTIC_MATH, 2)                                                                     \
    X(CUBLAS_TF32_TENSOR_OP_MATH, 3)                                                               \
    X(CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION, 16)                                        \
    X(CUBLAS_COMPUTE_16F, 64)                                                                      \
    X(CUBLAS_COMPUTE_32F, 68)                                                                      \
    X(CUBLAS_COMPUTE_32F_PEDANTIC, 69)                                                             \
    X(CUBLAS_COMPUTE_64F, 70)                                                                      \
    X(CUBLAS_COMPUTE_32I, 72)                                                                      \
    X(CUBLAS_COMPUTE_32I_PEDANTIC, 73)                                                             \
    X(CUBLAS_COMPUTE_32F_FAST_16F, 74)                                                             \
    X(CUBLAS_COMPUTE_32F_FAST_16BF, 75)                                                            \
    X(CUBLAS_COMPUTE_32F_FAST_TF32, 77)                                                            \
    X(CUDA_R_32F, 0)                                                                               \
    X(CUDA_R_64F, 1)                                                                               \
    X(CUDA_R_16F, 2)                                                                               \
    X(CUDA_R_8I, 3)                                                                                \
    X(CUDA_C_32F, 4)                                                                               \
    X(CUDA_C_64F, 5)                                                                               \
    X(CUDA_R_32I, 10)                                                                              \
    X(CUDA_R_16BF, 14)

/* Early releases of cuBLAS 12 lack these. */
#define NV_EMULATION_CONSTANTS(X)                                                                  \
    X(CUBLAS_FP32_EMULATED_BF16X9_MATH, 4)                                                         \
    X(CUBLAS_COMPUTE_32F_EMULATED_16BFX9, 78)

#define NV_ENUMERATOR(name, value) NV_##name = (value),
enum { NV_CONSTANTS(NV_ENUMERATOR) NV_EMULATION_CONSTANTS(NV_ENUMERATOR) };

/* Enums are unsigned, but for the algorithm's. */
typedef unsigned nv_status;
typedef struct cublasContext *nv_handle;
typedef struct CUstream_st *nv_stream;

#define NV_LEADING_PARAMETERS                                                                      \
    nv_handle handle, unsigned trans_a, unsigned trans_b, int m, int n, int k

#define NV_GEMM_PARAMETERS                                                                         \
    NV_LEADING_PARAMETERS, const void *alpha, const void *a, unsigned a_type, int lda,             \
        const void *b, unsigned b_type, int ldb, const void *beta, void *c, unsigned c_type,       \
        int ldc, unsigned compute_type, int algorithm

#define NV_BATCHED_PARAMETERS                                                                      \
    NV_LEADING_PARAMETERS, const void *alpha, const void *const *a, unsigned a_type, int lda,      \
        const void *const *b, unsigned b_type, int ldb, const void *beta, void *const *c,          \
        unsigned c_type, int ldc, int batch, unsigned compute_type, int algorithm

#define NV_STRIDED_PARAMETERS                                                                      \
    NV_LEADING_PARAMETERS, const void *alpha, const void *a, unsigned a_type, int lda,             \
        long long stride_a, const void *b, unsigned b_type, int ldb, long long stride_b,           \
        const void *beta, void *c, unsigned c_type, int ldc, long long stride_c, int batch,        \
        unsigned compute_type, int algorithm

// NOLINTBEGIN(bugprone-macro-parentheses): `element` is a type.
#define NV_TYPED_PARAMETERS(element)                                                               \
    NV_LEADING_PARAMETERS, const element *alpha, const element *a, int lda, long long stride_a,    \
        const element *b, int ldb, long long stride_b, const element *beta, element *c, int ldc,   \
        long long stride_c, int batch
// NOLINTEND(bugprone-macro-parentheses)

/* cuBLAS declares the first of these for C++ alone, as C has no type for its elements. */
#define NV_HALF_GEMM(X) X(cublasHgemmStridedBatched, NV_TYPED_PARAMETERS(void))
#define NV_OTHER_GEMMS(X)                                                                          \
    X(cublasSgemmStridedBatched, NV_TYPED_PARAMETERS(float))                                       \
    X(cublasGemmEx, NV_GEMM_PARAMETERS)                                                            \
    X(cublasGemmBatchedEx, NV_BATCHED_PARAMETERS)                                                  \
    X(cublasGemmStridedBatchedEx, NV_STRIDED_PARAMETERS)
#define NV_GEMMS(X) NV_HALF_GEMM(X) NV_OTHER_GEMMS(X)

#define NV_QUERIES(X)                                                                              \
    X(cublasGetStream_v2, nv_handle handle, nv_stream *stream)                                     \
    X(cublasGetPointerMode_v2, nv_handle handle, unsigned *mode)                                   \
    X(cublasGetMathMode, nv_handle handle, unsigned *mode)                                         \
    X(cublasGetSmCountTarget, nv_handle handle, int *count)

#define NV_MEMBER(name, ...) nv_status (*(name))(__VA_ARGS__);
typedef struct nv_cublas {
    NV_GEMMS(NV_MEMBER)
    NV_QUERIES(NV_MEMBER)
} nv_cublas;

#endif
