#include "cuda/factor.h"

#include "core/arithmetic.h"
#include "core/dtype.h"

/* About so many blocks of any kernel can start while the previous one runs. */
#define EARLY_BLOCKS 128

_Static_assert(GXI_KERNEL_BATCH_RANK == GXI_MAX_BATCH_RANK, "kernels take every batch");

gxi_kernel_batch gxi_cuda_batch_of(const gxi_gemm_problem *problem) {
    gxi_kernel_batch batch = {.count = problem->batch, .rank = problem->batch_rank};
    for (int axis = 0; axis < problem->batch_rank; axis++)
        batch.shape[axis] = problem->batch_shape[axis];
    return batch;
}

void gxi_cuda_dense_strides(const gxi_kernel_batch *distinct, int64_t size, long long *strides) {
    for (int axis = distinct->rank - 1; axis >= 0; axis--) {
        strides[axis] = distinct->shape[axis] == 1 ? 0 : size;
        size *= distinct->shape[axis];
    }
}

/* Lines run the way in which elements are closest. */
static bool is_k_major(int64_t rows, int64_t k, int64_t row_stride, int64_t k_stride) {
    if (rows == 1 || k <= 1)
        return rows == 1 || k == 0;
    return k_stride == 1 || (row_stride != 1 && gxi_abs(k_stride) <= gxi_abs(row_stride));
}

static gxi_cuda_factor describe(const gxi_gemm_problem *problem, gxi_operand operand,
                                const void *data, bool always_k_major) {
    const gxi_matrix *matrix = &problem->operand[operand];
    const bool is_a = operand == GXI_A;
    const int64_t rows = is_a ? problem->m : problem->n, k = problem->k;
    const int64_t row_stride = is_a ? matrix->row_stride : matrix->col_stride;
    const int64_t k_stride = is_a ? matrix->col_stride : matrix->row_stride;
    const int64_t size = gxi_dtype(matrix->dtype)->size;

    gxi_cuda_factor factor = {.k_major =
                                  always_k_major || is_k_major(rows, k, row_stride, k_stride),
                              .distinct = gxi_cuda_batch_of(problem)};
    gxi_kernel_lines *lines = &factor.lines;
    lines->element_bytes = (int)size;
    lines->count = factor.k_major ? rows : k;
    lines->length = size * (factor.k_major ? k : rows);
    lines->step = factor.k_major ? k_stride : row_stride;
    lines->line_stride = size * (factor.k_major ? row_stride : k_stride);
    if (lines->count == 1)
        lines->line_stride = gxi_round_up(lines->length, 16);

    lines->indirect = matrix->pointers;
    int64_t offsets = data ? (intptr_t)data : matrix->misaligned;
    for (int axis = 0; axis < problem->batch_rank; axis++) {
        lines->batch_stride[axis] = (matrix->pointers ? 1 : size) * matrix->batch_stride[axis];
        offsets |= lines->batch_stride[axis];
        if (matrix->batch_stride[axis] == 0)
            factor.distinct.shape[axis] = 1;
    }
    factor.distinct.count = gxi_gemm_distinct_matrices(problem, operand);
    lines->aligned =
        lines->step == 1 && lines->line_stride % 16 == 0 && (matrix->pointers || offsets % 16 == 0);
    if (data) {
        const gxi_extent extent = gxi_gemm_extent(problem, operand);
        lines->data = data;
        lines->pointers = data;
        lines->begin = lines->data + extent.begin;
        lines->end = lines->data + extent.end;
    }
    return factor;
}

gxi_cuda_factor gxi_cuda_factor_of(const gxi_gemm_problem *problem, gxi_operand operand,
                                   const void *data) {
    return describe(problem, operand, data, false);
}

gxi_cuda_factor gxi_cuda_k_major_factor_of(const gxi_gemm_problem *problem, gxi_operand operand,
                                           const void *data) {
    return describe(problem, operand, data, true);
}

gxi_matrix gxi_cuda_matrix_of(const gxi_cuda_factor *copy, gxi_operand operand, gx_dtype dtype) {
    const int64_t size = gxi_dtype(dtype)->size, pitch = copy->lines.line_stride / size;
    const bool row_major = copy->k_major == (operand == GXI_A);
    gxi_matrix matrix = {
        .dtype = dtype, .row_stride = row_major ? pitch : 1, .col_stride = row_major ? 1 : pitch};
    for (int axis = 0; axis < copy->distinct.rank; axis++)
        matrix.batch_stride[axis] = copy->lines.batch_stride[axis] / size;
    return matrix;
}

void gxi_cuda_slice_factor(gxi_cuda_factor *factor, int64_t first_k, int64_t terms) {
    gxi_kernel_lines *lines = &factor->lines;
    if (factor->k_major)
        lines->length = terms * lines->element_bytes;
    else
        lines->count = terms;
    if (first_k > 0)
        lines->data +=
            first_k * (factor->k_major ? lines->step * lines->element_bytes : lines->line_stride);
}

unsigned gxi_cuda_warmed_bytes(const gxi_cuda_factor *factor, int64_t blocks) {
    const int64_t extent = factor->lines.end - factor->lines.begin;
    const bool has_gaps = extent > 2 * gxi_cuda_factor_bytes(factor);
    if (factor->lines.indirect || has_gaps || extent <= 0 || extent > GXI_CUDA_MOST_WARMED_BYTES)
        return 0;
    return (unsigned)gxi_round_up(gxi_ceil_div(extent, gxi_min(blocks, EARLY_BLOCKS)), 128);
}
