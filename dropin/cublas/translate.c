#include "cublas/translate.h"

#include "cublas/environment.h"

/* A math mode's low bits are a number, and the others are flags. */
#define BASE_MATH_MODE 3U

static gx_dtype dtype_of(unsigned type) {
    static const gx_dtype dtypes[] = {
        [NV_CUDA_R_8I] = GX_I8,     [NV_CUDA_R_32I] = GX_I32, [NV_CUDA_R_16F] = GX_F16,
        [NV_CUDA_R_16BF] = GX_BF16, [NV_CUDA_R_32F] = GX_F32, [NV_CUDA_R_64F] = GX_F64,
        [NV_CUDA_C_32F] = GX_C64,   [NV_CUDA_C_64F] = GX_C128};
    return type < sizeof dtypes / sizeof *dtypes ? dtypes[type] : GX_NO_DTYPE;
}

static bool translate_operation(unsigned operation, gx_operation *translated) {
    *translated = operation == NV_CUBLAS_OP_N   ? GX_OP_N
                  : operation == NV_CUBLAS_OP_T ? GX_OP_T
                                                : GX_OP_C;
    return operation <= NV_CUBLAS_OP_C;
}

static bool is_fast(unsigned compute_type) {
    return compute_type == NV_CUBLAS_COMPUTE_32F_FAST_TF32 ||
           compute_type == NV_CUBLAS_COMPUTE_32F_FAST_16F ||
           compute_type == NV_CUBLAS_COMPUTE_32F_FAST_16BF;
}

/* The pedantic floats have none. Integers are exact, which is as pedantic as can be. */
static gx_dtype compute_dtype(unsigned compute_type, gx_dtype inputs) {
    if (is_fast(compute_type) || compute_type == NV_CUBLAS_COMPUTE_32F_EMULATED_16BFX9)
        return inputs == GX_F32 || inputs == GX_C64 ? inputs : GX_NO_DTYPE;
    switch (compute_type) {
    case NV_CUBLAS_COMPUTE_32I:
    case NV_CUBLAS_COMPUTE_32I_PEDANTIC:
        return GX_I32;
    case NV_CUBLAS_COMPUTE_16F:
        return GX_F16;
    case NV_CUBLAS_COMPUTE_32F:
        return inputs == GX_C64 ? GX_C64 : GX_F32;
    case NV_CUBLAS_COMPUTE_64F:
        return inputs == GX_C128 ? GX_C128 : GX_F64;
    default:
        return GX_NO_DTYPE;
    }
}

static gx_math math_of(unsigned compute_type, unsigned math_mode) {
    const nv_environment *environment = nv_read_environment();
    const unsigned base = math_mode & BASE_MATH_MODE;
    const bool names_emulation = compute_type == NV_CUBLAS_COMPUTE_32F_EMULATED_16BFX9;
    const bool may_round = is_fast(compute_type) || base == NV_CUBLAS_TF32_TENSOR_OP_MATH ||
                           base == NV_CUBLAS_TENSOR_OP_MATH;
    if (may_round && !names_emulation && !environment->forbids_tf32)
        return GX_MATH_TF32;
    const bool may_emulate = names_emulation || math_mode & NV_CUBLAS_FP32_EMULATED_BF16X9_MATH ||
                             environment->asks_for_emulation;
    return may_emulate && !environment->forbids_emulation ? GX_MATH_DEFAULT : GX_MATH_FMA;
}

static bool read_handle(const nv_cublas *cublas, const nv_call *call, nv_translation *to) {
    nv_stream stream;
    unsigned pointer_mode, math_mode;
    int processor_limit;
    if (cublas->cublasGetMathMode(call->handle, &math_mode) ||
        cublas->cublasGetStream_v2(call->handle, &stream) ||
        cublas->cublasGetPointerMode_v2(call->handle, &pointer_mode) ||
        cublas->cublasGetSmCountTarget(call->handle, &processor_limit))
        return false;
    to->settings =
        (gx_blas_call){.stream = stream,
                       .math = math_of(call->compute_type, math_mode),
                       .scalars_on_device = pointer_mode == NV_CUBLAS_POINTER_MODE_DEVICE};
    const bool is_pedantic = (math_mode & BASE_MATH_MODE) == NV_CUBLAS_PEDANTIC_MATH;
    return processor_limit == 0 && (!is_pedantic || to->compute == GX_I32);
}

bool nv_translate(const nv_cublas *cublas, const nv_call *call, nv_translation *to) {
    to->inputs = dtype_of(call->a.type);
    to->output = dtype_of(call->c.type);
    to->compute = compute_dtype(call->compute_type, to->inputs);
    const bool names_no_kernel = call->algorithm == NV_CUBLAS_GEMM_DEFAULT ||
                                 call->algorithm == NV_CUBLAS_GEMM_DEFAULT_TENSOR_OP;
    return to->inputs && to->output && to->compute && call->b.type == call->a.type &&
           names_no_kernel && call->m > 0 && call->n > 0 && call->k > 0 && call->batch > 0 &&
           translate_operation(call->trans_a, &to->trans_a) &&
           translate_operation(call->trans_b, &to->trans_b) && read_handle(cublas, call, to);
}
