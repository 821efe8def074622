#include "core/gemm_problem.h"

#include "core/arithmetic.h"
#include "core/dtype.h"

typedef enum dimension { ONE, M, N, K } dimension;

static const struct {
    const char *name;
    dimension rows, cols;
} operands[GXI_OPERAND_COUNT] = {
    [GXI_A] = {"A", M, K},
    [GXI_B] = {"B", K, N},
    [GXI_C] = {"C", M, N},
    [GXI_D] = {"D", M, N},
    [GXI_A_ZERO] = {"a_zero_point", M, ONE},
    [GXI_B_ZERO] = {"b_zero_point", ONE, N},
    [GXI_ALPHA] = {"alpha", ONE, ONE},
    [GXI_BETA] = {"beta", ONE, ONE},
};

const char *gxi_operand_name(gxi_operand operand) {
    return operands[operand].name;
}

bool gxi_operand_has_rows_of_d(gxi_operand operand) {
    return operands[operand].rows == M;
}

void gxi_gemm_transpose(gxi_gemm_problem *problem) {
    const gxi_gemm_problem before = *problem;
    for (gxi_operand operand = 0; operand < GXI_OPERAND_COUNT; operand++) {
        const gxi_matrix *source = &before.operand[gxi_operand_transposed(operand)];
        problem->operand[operand] = *source;
        problem->operand[operand].row_stride = source->col_stride;
        problem->operand[operand].col_stride = source->row_stride;
    }
    problem->m = before.n;
    problem->n = before.m;
    problem->a_zero = before.b_zero;
    problem->b_zero = before.a_zero;
    problem->transposed = !before.transposed;
}

static int64_t length_of(const gxi_gemm_problem *problem, dimension which) {
    return which == M ? problem->m : which == N ? problem->n : which == K ? problem->k : 1;
}

int64_t gxi_gemm_rows(const gxi_gemm_problem *problem, gxi_operand operand) {
    return length_of(problem, operands[operand].rows);
}

int64_t gxi_gemm_cols(const gxi_gemm_problem *problem, gxi_operand operand) {
    return length_of(problem, operands[operand].cols);
}

int64_t gxi_gemm_distinct_matrices(const gxi_gemm_problem *problem, gxi_operand operand) {
    int64_t count = 1;
    for (int axis = 0; axis < problem->batch_rank; axis++)
        if (problem->operand[operand].batch_stride[axis] != 0)
            count *= problem->batch_shape[axis];
    return count;
}

static void extend(gxi_extent *extent, int64_t length, int64_t stride_bytes) {
    *(stride_bytes < 0 ? &extent->begin : &extent->end) += (length - 1) * stride_bytes;
}

gxi_extent gxi_gemm_extent(const gxi_gemm_problem *problem, gxi_operand operand) {
    const gxi_matrix *matrix = &problem->operand[operand];
    const int64_t size = gxi_dtype(matrix->dtype)->size;
    const int64_t rows = gxi_gemm_rows(problem, operand), cols = gxi_gemm_cols(problem, operand);
    if (size == 0 || rows == 0 || cols == 0)
        return (gxi_extent){0, 0};
    gxi_extent extent = {0, size};
    extend(&extent, rows, matrix->row_stride * size);
    extend(&extent, cols, matrix->col_stride * size);
    for (int axis = 0; axis < problem->batch_rank && !matrix->pointers; axis++)
        extend(&extent, problem->batch_shape[axis], matrix->batch_stride[axis] * size);
    return extent;
}

size_t gxi_gemm_workspace_limit(const gxi_gemm_problem *problem) {
    const gx_dtype a = problem->operand[GXI_A].dtype, b = problem->operand[GXI_B].dtype;
    const int64_t rows = gxi_gemm_distinct_matrices(problem, GXI_A) * problem->m +
                         gxi_gemm_distinct_matrices(problem, GXI_B) * problem->n;
    const int64_t size = gxi_max(gxi_dtype(a)->size, gxi_dtype(b)->size);
    const int64_t copied_size = gxi_has_f32_parts(a) ? size * 3 / 2 : size;
    /* A plan adds the slack that lets it align the caller's workspace. */
    return (size_t)(rows * problem->k * copied_size + ((int64_t)64 << 20) -
                    GXI_WORKSPACE_ALIGNMENT - problem->scratch_taken);
}
