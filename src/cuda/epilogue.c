#include "cuda/epilogue.h"

#include "core/arithmetic.h"
#include "core/dtype.h"
#include "cuda/factor.h"

bool gxi_cuda_d_is_row_major(const gxi_gemm_problem *problem) {
    const gxi_matrix *d = &problem->operand[GXI_D];
    if (problem->m == 1 || problem->n == 1)
        return problem->m == 1;
    return gxi_abs(d->col_stride) < gxi_abs(d->row_stride);
}

const char *gxi_cuda_type_name(gx_dtype dtype) {
    return dtype == GX_I8    ? "s8"
           : dtype == GX_I32 ? "s32"
           : dtype == GX_I64 ? "s64"
                             : gx_dtype_name(dtype);
}

static const char *type_of(const gxi_gemm_problem *problem, gxi_operand operand) {
    return gxi_cuda_type_name(gxi_gemm_has(problem, operand) ? problem->operand[operand].dtype
                                                             : problem->sum);
}

static const char *multiplier_type(const gxi_gemm_problem *problem, gxi_operand operand) {
    return gxi_gemm_has(problem, operand) ? type_of(problem, operand) : "Known";
}

void gxi_cuda_epilogue_options(gxi_kernel_source *source, const gxi_gemm_problem *problem) {
    gxi_kernel_option(source,
                      "-DA_TYPE=%s -DB_TYPE=%s -DC_TYPE=%s -DD_TYPE=%s -DSUM_TYPE=%s -DHAS_C=%d "
                      "-DHAS_A_ZERO=%d -DHAS_B_ZERO=%d -DD_ROW_MAJOR=%d -DACCUMULATES=%d",
                      type_of(problem, GXI_A), type_of(problem, GXI_B), type_of(problem, GXI_C),
                      type_of(problem, GXI_D), gxi_cuda_type_name(problem->sum),
                      gxi_gemm_has(problem, GXI_C), gxi_gemm_has_a_zero(problem),
                      gxi_gemm_has_b_zero(problem), gxi_cuda_d_is_row_major(problem),
                      problem->operand[GXI_D].dtype == GX_I64 || problem->k > GXI_CUDA_MAX_SPLIT_K);
    gxi_kernel_option(source, "-DPOINTER_ARRAYS=%d -DALPHA_TYPE=%s -DBETA_TYPE=%s",
                      gxi_gemm_has_pointers(problem), multiplier_type(problem, GXI_ALPHA),
                      multiplier_type(problem, GXI_BETA));
}

static gxi_kernel_scalar scalar_of(gxi_scalar scalar, gx_dtype sum) {
    if (sum == GX_I32)
        return (gxi_kernel_scalar){.integer = scalar.integer};
    if (gxi_has_f32_parts(sum))
        return (gxi_kernel_scalar){.f32 = {(float)scalar.real, (float)scalar.imaginary}};
    return (gxi_kernel_scalar){.f64 = {scalar.real, scalar.imaginary}};
}

static gxi_kernel_matrix matrix_of(const gxi_gemm_problem *problem, gxi_operand operand,
                                   void *const *data) {
    const gxi_matrix *from = &problem->operand[operand];
    gxi_kernel_matrix matrix = {.data = gxi_gemm_has(problem, operand) ? data[operand] : NULL,
                                .indirect = from->pointers,
                                .row_stride = from->row_stride,
                                .col_stride = from->col_stride};
    for (int axis = 0; axis < problem->batch_rank; axis++)
        matrix.batch_stride[axis] = from->batch_stride[axis];
    return matrix;
}

gxi_kernel_gemm gxi_cuda_epilogue_parameters(const gxi_gemm_problem *problem, void *const *data) {
    return (gxi_kernel_gemm){
        .m = problem->m,
        .n = problem->n,
        .k = problem->k,
        .splits = 1,
        .split_k = problem->k,
        .alpha = scalar_of(problem->alpha, problem->sum),
        .beta = scalar_of(problem->beta, problem->sum),
        .alpha_at = data[GXI_ALPHA],
        .beta_at = data[GXI_BETA],
        .a_zero = problem->a_zero,
        .b_zero = problem->b_zero,
        .batch = gxi_cuda_batch_of(problem),
        .d = matrix_of(problem, GXI_D, data),
        .c = matrix_of(problem, GXI_C, data),
        .a_zeros = matrix_of(problem, GXI_A_ZERO, data),
        .b_zeros = matrix_of(problem, GXI_B_ZERO, data),
    };
}
