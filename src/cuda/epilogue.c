#include "cuda/epilogue.h"

#include "core/arithmetic.h"
#include "core/dtype.h"
#include "cuda/factor.h"

#include <stdio.h>
#include <string.h>

_Static_assert(GXI_KERNEL_LINKS == GXI_MAX_LINKS &&
                   GXI_KERNEL_INPUTS == GXI_OPERAND_COUNT - GXI_A_SCALE &&
                   GXI_KERNEL_A_BLOCKS == GXI_A_BLOCKS - GXI_A_SCALE,
               "kernels take every chain");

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

/* An Input's step. A dimension of length 1 has a stride of 1, but should get the step of a longer
 * one, so that a new m needs no new kernel. */
static int step_of(bool has_axis, bool has_other_axis, int64_t length, int64_t stride) {
    return !has_axis || stride == 0 || (length == 1 && has_other_axis) ? 0 : stride == 1 ? 1 : 2;
}

int gxi_cuda_matrix_input_bytes(const gxi_gemm_problem *problem) {
    int bytes = 0;
    for (gxi_operand operand = GXI_BIAS; operand < gxi_gemm_operand_end(problem); operand++) {
        const gxi_matrix *input = &problem->operand[operand];
        if (step_of(true, true, problem->m, input->row_stride) &&
            step_of(true, true, problem->n, input->col_stride))
            bytes += (int)gxi_dtype(input->dtype)->size;
    }
    return bytes;
}

static void link_text(const gxi_gemm_problem *problem, int number, char *text, size_t room) {
    static const char *const formulas[] = {[GXI_ADD] = "Add",
                                           [GXI_MULTIPLY] = "Multiply",
                                           [GXI_AT_LEAST] = "AtLeast",
                                           [GXI_AT_MOST] = "AtMost",
                                           [GXI_DIVIDE] = "Divide",
                                           [GXI_ROUND] = "Round<false>",
                                           [GXI_ALPHA_AND_C] = "AlphaAndC",
                                           [GXI_GELU] = "Gelu",
                                           [GXI_GELU_TANH] = "GeluTanh",
                                           [GXI_SILU] = "Silu",
                                           [GXI_LAYERNORM] = "Layernorm"};
    const gxi_link *link = &problem->chain.links[number];
    const char *formula =
        link->op == GXI_ROUND && link[-1].op == GXI_DIVIDE ? "Round<true>" : formulas[link->op];
    const gxi_matrix *input = &problem->operand[link->operand];
    const bool has_rows = gxi_operand_has_rows_of_d(link->operand),
               has_cols = gxi_operand_has_cols_of_d(link->operand);
    if (!link->operand)
        (void)snprintf(text, room, ",Link<%s,Constant<%d>>", formula, number);
    else
        (void)snprintf(text, room, ",Link<%s,Input<%d,%s,%d,%d>>", formula,
                       link->operand - GXI_A_SCALE, gxi_cuda_type_name(input->dtype),
                       step_of(has_rows, has_cols, problem->m, input->row_stride),
                       step_of(has_cols, has_rows, problem->n, input->col_stride));
}

/* What the epilogue computes in. */
static gx_dtype value_dtype(const gxi_gemm_problem *problem) {
    return gxi_gemm_has_chain(problem)               ? problem->chain.dtype
           : problem->operand[GXI_D].dtype == GX_I64 ? GX_I64
                                                     : problem->sum;
}

static void chain_options(gxi_kernel_source *source, const gxi_gemm_problem *problem) {
    const gx_dtype dtype = value_dtype(problem);
    /* Unsigned, so that overflow wraps. */
    const char *value = dtype == GX_I32 ? "u32" : dtype == GX_I64 ? "u64" : gx_dtype_name(dtype);
    gxi_kernel_option(source, "-DVALUE_TYPE=%s -DTOTAL_TYPE=%s", value,
                      problem->sum == GX_I32 && dtype == GX_F32 ? "s64" : value);
    char links[GXI_MAX_LINKS * 40] = "";
    for (int i = 0; i < problem->chain.count; i++)
        link_text(problem, i, links + strlen(links), sizeof links - strlen(links));
    if (gxi_gemm_has_chain(problem))
        gxi_kernel_option(source, "-DCHAIN=%s", links + 1);
    if (problem->chain.layernorm)
        gxi_kernel_option(source, "-DLAYERNORM");
    if (gxi_gemm_has_block_scales(problem))
        gxi_kernel_option(source, "-DBLOCK_SCALES -DA_BLOCK_BITS=%d -DB_BLOCK_BITS=%d",
                          problem->block_bits[GXI_A], problem->block_bits[GXI_B]);
}

void gxi_cuda_epilogue_options_for_any_d(gxi_kernel_source *source,
                                         const gxi_gemm_problem *problem) {
    gxi_kernel_option(source,
                      "-DA_TYPE=%s -DB_TYPE=%s -DC_TYPE=%s -DD_TYPE=%s -DSUM_TYPE=%s -DHAS_C=%d "
                      "-DHAS_A_ZERO=%d -DHAS_B_ZERO=%d -DACCUMULATES=%d",
                      type_of(problem, GXI_A), type_of(problem, GXI_B), type_of(problem, GXI_C),
                      type_of(problem, GXI_D), gxi_cuda_type_name(problem->sum),
                      gxi_gemm_has(problem, GXI_C), gxi_gemm_has_a_zero(problem),
                      gxi_gemm_has_b_zero(problem),
                      !gxi_gemm_has_chain(problem) && (problem->operand[GXI_D].dtype == GX_I64 ||
                                                       problem->k > GXI_CUDA_MAX_SPLIT_K));
    gxi_kernel_option(source, "-DPOINTER_ARRAYS=%d -DALPHA_TYPE=%s -DBETA_TYPE=%s",
                      gxi_gemm_has_pointers(problem), multiplier_type(problem, GXI_ALPHA),
                      multiplier_type(problem, GXI_BETA));
    chain_options(source, problem);
}

void gxi_cuda_epilogue_options(gxi_kernel_source *source, const gxi_gemm_problem *problem) {
    gxi_cuda_epilogue_options_for_any_d(source, problem);
    gxi_kernel_option(source, "-DD_ROW_MAJOR=%d", gxi_cuda_d_is_row_major(problem));
}

static gxi_kernel_scalar scalar_of(gxi_scalar scalar, gx_dtype dtype) {
    if (gxi_dtype(dtype)->kind == GXI_INTEGER)
        return (gxi_kernel_scalar){.integer = scalar.integer};
    if (gxi_has_f32_parts(dtype))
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
    gxi_kernel_gemm gemm = {
        .m = problem->m,
        .n = problem->n,
        .k = problem->k,
        .splits = 1,
        .split_k = problem->k,
        .alpha = scalar_of(problem->alpha, value_dtype(problem)),
        .beta = scalar_of(problem->beta, value_dtype(problem)),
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
    for (int i = 0; i < problem->chain.count; i++)
        memcpy(&gemm.chain.constants[i], &problem->chain.links[i].constant, sizeof(gxi_constant));
    for (gxi_operand operand = GXI_A_SCALE; operand < gxi_gemm_operand_end(problem); operand++)
        gemm.chain.inputs[operand - GXI_A_SCALE] = matrix_of(problem, operand, data);
    return gemm;
}
