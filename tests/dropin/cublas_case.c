#include "cublas_case.h"

#include "common/util.h"

static const cublas_types all_types[] = {
    {"i8", NV_CUDA_R_8I, NV_CUDA_R_32I, NV_CUBLAS_COMPUTE_32I, GX_I8, GX_I32, GX_I32},
    {"half", NV_CUDA_R_16F, NV_CUDA_R_16F, NV_CUBLAS_COMPUTE_16F, GX_F16, GX_F16, GX_F16},
    {"f16", NV_CUDA_R_16F, NV_CUDA_R_16F, NV_CUBLAS_COMPUTE_32F, GX_F16, GX_F16, GX_F32},
    {"f16:f32", NV_CUDA_R_16F, NV_CUDA_R_32F, NV_CUBLAS_COMPUTE_32F, GX_F16, GX_F32, GX_F32},
    {"bf16", NV_CUDA_R_16BF, NV_CUDA_R_16BF, NV_CUBLAS_COMPUTE_32F, GX_BF16, GX_BF16, GX_F32},
    {"bf16:f32", NV_CUDA_R_16BF, NV_CUDA_R_32F, NV_CUBLAS_COMPUTE_32F, GX_BF16, GX_F32, GX_F32},
    {"f32", NV_CUDA_R_32F, NV_CUDA_R_32F, NV_CUBLAS_COMPUTE_32F, GX_F32, GX_F32, GX_F32},
    {"tf32", NV_CUDA_R_32F, NV_CUDA_R_32F, NV_CUBLAS_COMPUTE_32F_FAST_TF32, GX_F32, GX_F32, GX_F32},
    {"emulated", NV_CUDA_R_32F, NV_CUDA_R_32F, NV_CUBLAS_COMPUTE_32F_EMULATED_16BFX9, GX_F32,
     GX_F32, GX_F32},
    {"f64", NV_CUDA_R_64F, NV_CUDA_R_64F, NV_CUBLAS_COMPUTE_64F, GX_F64, GX_F64, GX_F64},
    {"c64", NV_CUDA_C_32F, NV_CUDA_C_32F, NV_CUBLAS_COMPUTE_32F, GX_C64, GX_C64, GX_C64},
    {"emulated-c64", NV_CUDA_C_32F, NV_CUDA_C_32F, NV_CUBLAS_COMPUTE_32F_EMULATED_16BFX9, GX_C64,
     GX_C64, GX_C64},
    {"c128", NV_CUDA_C_64F, NV_CUDA_C_64F, NV_CUBLAS_COMPUTE_64F, GX_C128, GX_C128, GX_C128},
};

const cublas_types *cublas_types_named(const char *name) {
    return &all_types[FIND_NAME("a type", name, all_types)];
}

static unsigned operation_of(char letter) {
    return letter == 'N' ? NV_CUBLAS_OP_N : letter == 'T' ? NV_CUBLAS_OP_T : NV_CUBLAS_OP_C;
}

static nv_operand packed(const cublas_case *self, unsigned type, char letter, int rows, int cols) {
    const bool has_stride = self->entry != NV_GEMM_EX && self->entry != NV_BATCHED_EX;
    return (nv_operand){.type = type,
                        .leading = letter == 'N' ? cols : rows,
                        .stride = has_stride ? (long long)rows * cols : 0};
}

/* Being column-major, cuBLAS gets the factors in the other order. */
nv_call cublas_call_of(const cublas_case *self) {
    const cublas_types *types = cublas_types_named(self->types);
    return (nv_call){.entry = self->entry,
                     .trans_a = operation_of(self->layout[1]),
                     .trans_b = operation_of(self->layout[0]),
                     .m = self->n,
                     .n = self->m,
                     .k = self->k,
                     .batch = self->batch,
                     .a = packed(self, types->inputs, self->layout[1], self->k, self->n),
                     .b = packed(self, types->inputs, self->layout[0], self->m, self->k),
                     .c = packed(self, types->output, 'N', self->m, self->n),
                     .compute_type = types->compute,
                     .algorithm = NV_CUBLAS_GEMM_DEFAULT};
}
