#include "core/gemm_problem.h"

#include "core/arithmetic.h"
#include "core/dtype.h"

typedef enum dimension { ONE, M, N, K, M_BLOCKS, N_BLOCKS, K_BLOCKS } dimension;

#define STEP(index) [GXI_FIRST_STEP + (index)] = {"steps[" #index "].operand", M, N}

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
    [GXI_A_SCALE] = {"a_scale", M, ONE},
    [GXI_B_SCALE] = {"b_scale", ONE, N},
    [GXI_A_BLOCKS] = {"a_scale", M_BLOCKS, K_BLOCKS},
    [GXI_B_BLOCKS] = {"b_scale", K_BLOCKS, N_BLOCKS},
    [GXI_BIAS] = {"bias", M, N},
    [GXI_OUT_SCALE] = {"out_scale", M, N},
    [GXI_OUT_ZERO] = {"out_zero_point", M, N},
    [GXI_GAMMA] = {"layernorm's gamma", M, N},
    [GXI_SHIFT] = {"layernorm's beta", M, N},
    STEP(0),
    STEP(1),
    STEP(2),
    STEP(3),
    STEP(4),
    STEP(5),
    STEP(6),
    STEP(7),
};

const char *gxi_operand_name(gxi_operand operand) {
    return operands[operand].name;
}

bool gxi_operand_has_rows_of_d(gxi_operand operand) {
    return operands[operand].rows == M || operand == GXI_A_BLOCKS;
}

bool gxi_operand_has_cols_of_d(gxi_operand operand) {
    return operands[operand].cols == N;
}

void gxi_gemm_transpose(gxi_gemm_problem *problem) {
    for (gxi_operand operand = 0; operand < gxi_gemm_operand_end(problem); operand++) {
        gxi_matrix *matrix = &problem->operand[operand];
        GXI_SWAP(matrix->row_stride, matrix->col_stride);
        if (gxi_operand_transposed(operand) < operand)
            GXI_SWAP(matrix[-1], matrix[0]);
    }
    for (int i = 0; i < problem->chain.count; i++) {
        gxi_link *link = &problem->chain.links[i];
        link->operand = link->operand ? (int)gxi_operand_transposed(link->operand) : 0;
    }
    GXI_SWAP(problem->m, problem->n);
    GXI_SWAP(problem->block_bits[GXI_A], problem->block_bits[GXI_B]);
    GXI_SWAP(problem->a_zero, problem->b_zero);
    problem->transposed = !problem->transposed;
}

void gxi_gemm_redirect(gxi_gemm_problem *problem, gx_dtype dtype, int64_t pitch) {
    gxi_matrix *d = &problem->operand[GXI_D];
    *d = (gxi_matrix){.dtype = dtype, .row_stride = pitch, .col_stride = 1};
    int64_t stride = problem->m * pitch;
    for (int axis = problem->batch_rank - 1; axis >= 0; axis--) {
        d->batch_stride[axis] = stride;
        stride *= problem->batch_shape[axis];
    }
}

static int64_t length_of(const gxi_gemm_problem *problem, dimension which) {
    const int64_t lengths[] = {1, problem->m, problem->n, problem->k};
    if (which < M_BLOCKS)
        return lengths[which];
    const int bits =
        which == K_BLOCKS ? GXI_SCALE_BLOCK_BITS : problem->block_bits[which - M_BLOCKS];
    return gxi_ceil_div(lengths[which - M_BLOCKS + M], (int64_t)1 << bits);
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
    const int64_t runs = gxi_ceil_div(problem->k, GXI_EXACT_I32_TERMS);
    const int64_t sums =
        gxi_gemm_has_chain(problem) && gxi_gemm_needs_true_sums(problem) && runs > 1
            ? runs * problem->batch * problem->m * gxi_round_up(problem->n, 8)
            : 0;
    /* A plan adds the slack that lets it align the caller's workspace. */
    return (size_t)(rows * problem->k * copied_size + sums * 4 + ((int64_t)64 << 20) -
                    GXI_WORKSPACE_ALIGNMENT - problem->scratch_taken);
}
