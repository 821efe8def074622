/* cuBLAS with its default algorithm, and cuBLASLt with each of its heuristics as a variant. Both
 * are column-major, so they compute D^T = B^T A^T. */
#include "common/number.h"
#include "cuda/runtime.h"

#include <cublasLt.h>
#include <cublas_v2.h>
#include <stdio.h>

enum { WORKSPACE_BYTES = 256 << 20, MOST_HEURISTICS = 16, LARGEST_ALIGNMENT = 256 };

#define BLOCK_SCALES_VERSION 120900

#define REQUIRE_CUBLAS(call)                                                                       \
    do {                                                                                           \
        const cublasStatus_t status = (call);                                                      \
        if (status != CUBLAS_STATUS_SUCCESS)                                                       \
            fatal(EXIT_FAILURE, "%s: %s", #call, cublasGetStatusString(status));                   \
    } while (0)

static const cudaDataType data_types[DTYPE_COUNT] = {
    [GX_I8] = CUDA_R_8I,        [GX_I32] = CUDA_R_32I, [GX_E4M3] = CUDA_R_8F_E4M3,
    [GX_E5M2] = CUDA_R_8F_E5M2, [GX_F16] = CUDA_R_16F, [GX_BF16] = CUDA_R_16BF,
    [GX_F32] = CUDA_R_32F,      [GX_F64] = CUDA_R_64F, [GX_C64] = CUDA_C_32F,
    [GX_C128] = CUDA_C_64F};

/* Made on first use, and kept for the whole run as a program would keep them. */
static cublasHandle_t handle;
static cublasLtHandle_t lt_handle;
static void *workspace;

/* A matrix as cuBLAS sees it. */
typedef struct stored_matrix {
    int rows, cols; /* the leading dimension is `rows` */
    cublasOperation_t operation;
    cudaDataType type;
} stored_matrix;

typedef struct cublas_state {
    int batch, m, n, k;
    stored_matrix a, b, d;
    cublasComputeType_t compute_type;
    cudaDataType scalar_type;
    _Alignas(16) unsigned char one[sizeof(number)], zero[sizeof(number)]; /* of scalar_type */
    cublasLtMatmulDesc_t matmul;
    cublasLtMatrixLayout_t a_layout, b_layout, d_layout;
    cublasLtMatmulAlgo_t algorithm;
} cublas_state;

static const char *version(void) {
    static char text[40];
    const size_t code = cublasLtGetVersion();
    snprintf(text, sizeof text, "%zu.%zu.%zu", code / 10000, code / 100 % 100, code % 100);
    return text;
}

static stored_matrix store(int rows, int cols, bool transposed, gx_dtype dtype) {
    return transposed ? (stored_matrix){rows, cols, CUBLAS_OP_T, data_types[dtype]}
                      : (stored_matrix){cols, rows, CUBLAS_OP_N, data_types[dtype]};
}

static int64_t elements(stored_matrix matrix) {
    return (int64_t)matrix.rows * matrix.cols;
}

static uint32_t alignment_of(const void *address) {
    const uintptr_t bits = (uintptr_t)address | LARGEST_ALIGNMENT;
    return (uint32_t)(bits & -bits);
}

static bool is_fp8(gx_dtype dtype) {
    return dtype == GX_E4M3 || dtype == GX_E5M2;
}

static bool takes_epilogue(const gemm_spec *spec) {
    return !has_epilogue(&spec->epilogue) ||
           (CUBLAS_VERSION >= BLOCK_SCALES_VERSION && is_fp8(spec->types.a) &&
            spec->epilogue.blocks && !spec->epilogue.bias && spec->epilogue.step_count == 0);
}

/* An fp8 D would need a C of another type, and scales. */
static bool lt_takes(const gemm_spec *spec, bool packed_b) {
    const gemm_types *types = &spec->types;
    return !packed_b && takes_epilogue(spec) && types->a != GX_U8 && types->b != GX_U8 &&
           (!is_integer(types->a) || types->d == GX_I32) && !is_fp8(types->d) &&
           !(types->a == GX_E5M2 && types->b == GX_E5M2);
}

static bool default_takes(const gemm_spec *spec, bool packed_b) {
    return lt_takes(spec, packed_b) && !is_fp8(spec->types.a);
}

static gx_dtype scalar_dtype_of(gx_dtype a) {
    if (is_integer(a))
        return GX_I32;
    return gx_dtype_size(a) < sizeof(float) ? GX_F32 : a;
}

/* With the default math mode, f32 is true f32 unless the compute type says TF32. */
static cublasComputeType_t compute_type_of(gx_dtype scalars, gx_math math) {
    if (math == GX_MATH_TF32)
        return CUBLAS_COMPUTE_32F_FAST_TF32;
    if (scalars == GX_I32)
        return CUBLAS_COMPUTE_32I;
    return scalars == GX_F64 || scalars == GX_C128 ? CUBLAS_COMPUTE_64F : CUBLAS_COMPUTE_32F;
}

/* Alignments that its manual rules out. It might take them and then fault. */
static bool is_ruled_out(const workload *work) {
    const gemm_spec *spec = &work->spec;
    const gx_gemm_buffers *set = &work->sets[0];
    const uint32_t inputs = (uint32_t)min64(alignment_of(set->a), alignment_of(set->b));
    if (spec->epilogue.blocks &&
        (spec->batch > 1 || spec->m % 4 != 0 || spec->k % ((int64_t)4 * SCALE_BLOCK) != 0))
        return true;
    if (is_fp8(spec->types.a))
        return inputs < 16 || alignment_of(set->d) < 16 || spec->k % 16 != 0 ||
               spec->n * (int64_t)gx_dtype_size(spec->types.d) % 16 != 0;
    return spec->types.a == GX_I8 && inputs < 4;
}

/* NULL for a problem that is ruled out. */
static cublas_state *describe(const workload *work, gx_stream stream) {
    const gemm_spec *spec = &work->spec;
    if (is_ruled_out(work))
        return NULL;
    if (!handle) {
        REQUIRE_CUDA(cudaMalloc(&workspace, WORKSPACE_BYTES));
        REQUIRE_CUBLAS(cublasLtCreate(&lt_handle));
        REQUIRE_CUBLAS(cublasCreate(&handle));
        REQUIRE_CUBLAS(cublasSetStream(handle, stream));
        REQUIRE_CUBLAS(cublasSetWorkspace(handle, workspace, WORKSPACE_BYTES));
    }
    const int m = (int)spec->m, n = (int)spec->n, k = (int)spec->k;
    const gx_dtype scalars = scalar_dtype_of(spec->types.a);
    cublas_state *self = allocate_or_exit(sizeof *self);
    *self = (cublas_state){.batch = (int)spec->batch,
                           .m = m,
                           .n = n,
                           .k = k,
                           .a = store(m, k, spec->layout.a_transposed, spec->types.a),
                           .b = store(k, n, spec->layout.b_transposed, spec->types.b),
                           .d = store(m, n, false, spec->types.d),
                           .compute_type = compute_type_of(scalars, spec->types.math),
                           .scalar_type = data_types[scalars]};
    number_store(self->one, scalars, (number){1, 0});
    return self;
}

/* A refusal can leave a launch error behind, which the next call would take for its own. */
static bool accepted(cublasStatus_t status) {
    if (status != CUBLAS_STATUS_SUCCESS)
        cudaGetLastError();
    return status == CUBLAS_STATUS_SUCCESS;
}

static void *prepare_default(const workload *work, bool packed_b, int variant, gx_stream stream) {
    (void)packed_b;
    return variant > 0 ? NULL : describe(work, stream);
}

static bool run_default(void *state, const void *buffers, gx_stream stream) {
    (void)stream;
    const cublas_state *self = state;
    const gx_gemm_buffers *set = buffers;
    const stored_matrix a = self->a, b = self->b, d = self->d;
    if (self->batch == 1)
        return accepted(cublasGemmEx(handle, b.operation, a.operation, self->n, self->m, self->k,
                                     self->one, set->b, b.type, b.rows, set->a, a.type, a.rows,
                                     self->zero, set->d, d.type, d.rows, self->compute_type,
                                     CUBLAS_GEMM_DEFAULT));
    return accepted(cublasGemmStridedBatchedEx(
        handle, b.operation, a.operation, self->n, self->m, self->k, self->one, set->b, b.type,
        b.rows, elements(b), set->a, a.type, a.rows, elements(a), self->zero, set->d, d.type,
        d.rows, elements(d), self->batch, self->compute_type, CUBLAS_GEMM_DEFAULT));
}

static cublasLtMatrixLayout_t lt_layout(stored_matrix matrix, int32_t batch) {
    cublasLtMatrixLayout_t layout = NULL;
    const int64_t stride = batch > 1 ? elements(matrix) : 0;
    REQUIRE_CUBLAS(cublasLtMatrixLayoutCreate(&layout, matrix.type, (uint64_t)matrix.rows,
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

/* Every set of buffers has the same scales. */
static void give_block_scales(cublasLtMatmulDesc_t matmul, const gx_gemm_buffers *set) {
#if CUBLAS_VERSION >= BLOCK_SCALES_VERSION
    const int32_t squares = CUBLASLT_MATMUL_MATRIX_SCALE_BLK128x128_32F,
                  lines = CUBLASLT_MATMUL_MATRIX_SCALE_VEC128_32F;
    const struct {
        cublasLtMatmulDescAttributes_t attribute;
        const void *value;
        size_t bytes;
    } settings[] = {{CUBLASLT_MATMUL_DESC_A_SCALE_MODE, &squares, sizeof squares},
                    {CUBLASLT_MATMUL_DESC_B_SCALE_MODE, &lines, sizeof lines},
                    {CUBLASLT_MATMUL_DESC_A_SCALE_POINTER, &set->b_scale, sizeof(void *)},
                    {CUBLASLT_MATMUL_DESC_B_SCALE_POINTER, &set->a_scale, sizeof(void *)}};
    for (int i = 0; i < COUNT(settings); i++)
        REQUIRE_CUBLAS(cublasLtMatmulDescSetAttribute(matmul, settings[i].attribute,
                                                      settings[i].value, settings[i].bytes));
#else
    (void)matmul, (void)set;
#endif
}

static void *prepare_lt(const workload *work, bool packed_b, int variant, gx_stream stream) {
    (void)packed_b;
    cublas_state *self = describe(work, stream);
    if (!self)
        return NULL;
    REQUIRE_CUBLAS(cublasLtMatmulDescCreate(&self->matmul, self->compute_type, self->scalar_type));
    REQUIRE_CUBLAS(cublasLtMatmulDescSetAttribute(self->matmul, CUBLASLT_MATMUL_DESC_TRANSA,
                                                  &self->b.operation, sizeof self->b.operation));
    REQUIRE_CUBLAS(cublasLtMatmulDescSetAttribute(self->matmul, CUBLASLT_MATMUL_DESC_TRANSB,
                                                  &self->a.operation, sizeof self->a.operation));
    if (work->spec.epilogue.blocks)
        give_block_scales(self->matmul, &work->sets[0]);
    self->a_layout = lt_layout(self->a, self->batch);
    self->b_layout = lt_layout(self->b, self->batch);
    self->d_layout = lt_layout(self->d, self->batch);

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

static bool run_lt(void *state, const void *buffers, gx_stream stream) {
    const cublas_state *self = state;
    const gx_gemm_buffers *set = buffers;
    return accepted(cublasLtMatmul(lt_handle, self->matmul, self->one, set->b, self->b_layout,
                                   set->a, self->a_layout, self->zero, set->d, self->d_layout,
                                   set->d, self->d_layout, &self->algorithm, workspace,
                                   WORKSPACE_BYTES, stream));
}

const contender cublas_peer = {.name = "cuBLAS",
                               .rated = true,
                               .version = version,
                               .takes = default_takes,
                               .prepare = prepare_default,
                               .run = run_default,
                               .release = free};
const contender cublaslt_peer = {.name = "cuBLASLt",
                                 .rated = true,
                                 .version = version,
                                 .takes = lt_takes,
                                 .prepare = prepare_lt,
                                 .run = run_lt,
                                 .release = release_lt};
