/* cuBLAS with its default algorithm, and cuBLASLt with each of its heuristics as a variant. Both
 * are column-major, so they compute D^T = B^T A^T. */
#include "cuda/runtime.h"

#include <cublasLt.h>
#include <cublas_v2.h>
#include <stdio.h>

enum { WORKSPACE_BYTES = 256 << 20, MOST_HEURISTICS = 16, LARGEST_ALIGNMENT = 256 };

#define REQUIRE_CUBLAS(call)                                                                       \
    do {                                                                                           \
        const cublasStatus_t status = (call);                                                      \
        if (status != CUBLAS_STATUS_SUCCESS)                                                       \
            fatal(EXIT_FAILURE, "%s: %s", #call, cublasGetStatusString(status));                   \
    } while (0)

static const int32_t one = 1, zero = 0;

/* Made on first use, and kept for the whole run as a program would keep them. */
static cublasHandle_t handle;
static cublasLtHandle_t lt_handle;
static void *workspace;

/* A matrix as cuBLAS sees it. */
typedef struct stored_matrix {
    int rows, cols; /* the leading dimension is `rows` */
    cublasOperation_t operation;
} stored_matrix;

typedef struct cublas_state {
    int batch, m, n, k;
    stored_matrix a, b, d;
    cublasLtMatmulDesc_t matmul;
    cublasLtMatrixLayout_t a_layout, b_layout, d_layout;
    cublasLtMatmulAlgo_t algorithm;
} cublas_state;

static const char *version(void) {
    static char text[40];
    const size_t number = cublasLtGetVersion();
    snprintf(text, sizeof text, "%zu.%zu.%zu", number / 10000, number / 100 % 100, number % 100);
    return text;
}

static stored_matrix store(int rows, int cols, bool transposed) {
    return transposed ? (stored_matrix){rows, cols, CUBLAS_OP_T}
                      : (stored_matrix){cols, rows, CUBLAS_OP_N};
}

static int64_t elements(stored_matrix matrix) {
    return (int64_t)matrix.rows * matrix.cols;
}

static uint32_t alignment_of(const void *address) {
    const uintptr_t bits = (uintptr_t)address | LARGEST_ALIGNMENT;
    return (uint32_t)(bits & -bits);
}

/* NULL for what its manual rules out: unsigned types, and inputs off a 4-byte boundary. */
static cublas_state *describe(const workload *work, gx_stream stream) {
    const gemm_spec *spec = &work->spec;
    if (spec->types.a != GX_I8 || spec->types.b != GX_I8 || alignment_of(work->sets[0].a) < 4 ||
        alignment_of(work->sets[0].b) < 4)
        return NULL;
    if (!handle) {
        REQUIRE_CUDA(cudaMalloc(&workspace, WORKSPACE_BYTES));
        REQUIRE_CUBLAS(cublasLtCreate(&lt_handle));
        REQUIRE_CUBLAS(cublasCreate(&handle));
        REQUIRE_CUBLAS(cublasSetStream(handle, stream));
        REQUIRE_CUBLAS(cublasSetWorkspace(handle, workspace, WORKSPACE_BYTES));
    }
    const int m = (int)spec->m, n = (int)spec->n, k = (int)spec->k;
    cublas_state *self = allocate_or_exit(sizeof *self);
    *self = (cublas_state){.batch = (int)spec->batch,
                           .m = m,
                           .n = n,
                           .k = k,
                           .a = store(m, k, spec->layout.a_transposed),
                           .b = store(k, n, spec->layout.b_transposed),
                           .d = store(m, n, false)};
    return self;
}

/* A refusal can leave a launch error behind, which the next call would take for its own. */
static bool accepted(cublasStatus_t status) {
    if (status != CUBLAS_STATUS_SUCCESS)
        cudaGetLastError();
    return status == CUBLAS_STATUS_SUCCESS;
}

static void *prepare_default(const workload *work, bool packed_b, int variant, gx_stream stream) {
    return variant > 0 || packed_b ? NULL : describe(work, stream);
}

static bool run_default(void *state, const gx_gemm_buffers *set, gx_stream stream) {
    (void)stream;
    const cublas_state *self = state;
    const stored_matrix a = self->a, b = self->b, d = self->d;
    if (self->batch == 1)
        return accepted(cublasGemmEx(handle, b.operation, a.operation, self->n, self->m, self->k,
                                     &one, set->b, CUDA_R_8I, b.rows, set->a, CUDA_R_8I, a.rows,
                                     &zero, set->d, CUDA_R_32I, d.rows, CUBLAS_COMPUTE_32I,
                                     CUBLAS_GEMM_DEFAULT));
    return accepted(cublasGemmStridedBatchedEx(
        handle, b.operation, a.operation, self->n, self->m, self->k, &one, set->b, CUDA_R_8I,
        b.rows, elements(b), set->a, CUDA_R_8I, a.rows, elements(a), &zero, set->d, CUDA_R_32I,
        d.rows, elements(d), self->batch, CUBLAS_COMPUTE_32I, CUBLAS_GEMM_DEFAULT));
}

static cublasLtMatrixLayout_t lt_layout(stored_matrix matrix, cudaDataType type, int32_t batch) {
    cublasLtMatrixLayout_t layout = NULL;
    const int64_t stride = batch > 1 ? elements(matrix) : 0;
    REQUIRE_CUBLAS(cublasLtMatrixLayoutCreate(&layout, type, (uint64_t)matrix.rows,
                                              (uint64_t)matrix.cols, matrix.rows));
    REQUIRE_CUBLAS(cublasLtMatrixLayoutSetAttribute(layout, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT,
                                                    &batch, sizeof batch));
    REQUIRE_CUBLAS(cublasLtMatrixLayoutSetAttribute(
        layout, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, &stride, sizeof stride));
    return layout;
}

static cublasLtMatmulPreference_t lt_preference(const gx_gemm_buffers *set) {
    const uint64_t workspace_bytes = WORKSPACE_BYTES;
    const struct {
        cublasLtMatmulPreferenceAttributes_t attribute;
        uint32_t bytes;
    } alignments[] = {{CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, alignment_of(set->b)},
                      {CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, alignment_of(set->a)},
                      {CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, alignment_of(set->d)},
                      {CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, alignment_of(set->d)}};
    cublasLtMatmulPreference_t preference = NULL;
    REQUIRE_CUBLAS(cublasLtMatmulPreferenceCreate(&preference));
    REQUIRE_CUBLAS(cublasLtMatmulPreferenceSetAttribute(preference,
                                                        CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES,
                                                        &workspace_bytes, sizeof workspace_bytes));
    for (int i = 0; i < COUNT(alignments); i++)
        REQUIRE_CUBLAS(cublasLtMatmulPreferenceSetAttribute(
            preference, alignments[i].attribute, &alignments[i].bytes, sizeof(uint32_t)));
    return preference;
}

static void release_lt(void *state) {
    cublas_state *self = state;
    cublasLtMatmulDescDestroy(self->matmul);
    cublasLtMatrixLayoutDestroy(self->a_layout);
    cublasLtMatrixLayoutDestroy(self->b_layout);
    cublasLtMatrixLayoutDestroy(self->d_layout);
    free(self);
}

static void *prepare_lt(const workload *work, bool packed_b, int variant, gx_stream stream) {
    cublas_state *self = packed_b ? NULL : describe(work, stream);
    if (!self)
        return NULL;
    REQUIRE_CUBLAS(cublasLtMatmulDescCreate(&self->matmul, CUBLAS_COMPUTE_32I, CUDA_R_32I));
    REQUIRE_CUBLAS(cublasLtMatmulDescSetAttribute(self->matmul, CUBLASLT_MATMUL_DESC_TRANSA,
                                                  &self->b.operation, sizeof self->b.operation));
    REQUIRE_CUBLAS(cublasLtMatmulDescSetAttribute(self->matmul, CUBLASLT_MATMUL_DESC_TRANSB,
                                                  &self->a.operation, sizeof self->a.operation));
    self->a_layout = lt_layout(self->a, CUDA_R_8I, self->batch);
    self->b_layout = lt_layout(self->b, CUDA_R_8I, self->batch);
    self->d_layout = lt_layout(self->d, CUDA_R_32I, self->batch);

    cublasLtMatmulPreference_t preference = lt_preference(&work->sets[0]);
    cublasLtMatmulHeuristicResult_t heuristics[MOST_HEURISTICS];
    int count = 0;
    const bool found = accepted(cublasLtMatmulAlgoGetHeuristic(
        lt_handle, self->matmul, self->b_layout, self->a_layout, self->d_layout, self->d_layout,
        preference, MOST_HEURISTICS, heuristics, &count));
    cublasLtMatmulPreferenceDestroy(preference);
    if (!found || variant >= count) {
        release_lt(self);
        return NULL;
    }
    self->algorithm = heuristics[variant].algo;
    return self;
}

static bool run_lt(void *state, const gx_gemm_buffers *set, gx_stream stream) {
    const cublas_state *self = state;
    return accepted(cublasLtMatmul(lt_handle, self->matmul, &one, set->b, self->b_layout, set->a,
                                   self->a_layout, &zero, set->d, self->d_layout, set->d,
                                   self->d_layout, &self->algorithm, workspace, WORKSPACE_BYTES,
                                   stream));
}

const contender cublas_peer = {"cuBLAS", true, version, prepare_default, run_default, free};
const contender cublaslt_peer = {"cuBLASLt", true, version, prepare_lt, run_lt, release_lt};
