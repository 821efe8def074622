#include "ops/gemm_normalise.h"

#include "core/arithmetic.h"

#include <string.h>

/* With an alpha of 0, no scale may bring a NaN or a sign into D. */
static void drop_scales(gxi_gemm_problem *problem) {
    gxi_chain *chain = &problem->chain;
    while (chain->count > 0 && chain->links[0].op != GXI_ALPHA_AND_C) {
        memmove(chain->links, chain->links + 1, (size_t)--chain->count * sizeof *chain->links);
        chain->layernorm -= chain->layernorm != 0;
    }
    problem->operand[GXI_A_SCALE] = problem->operand[GXI_B_SCALE] = (gxi_matrix){0};
    problem->alpha = (gxi_scalar){0};
}

static void drop_unread_operands(gxi_gemm_problem *problem) {
    if (gxi_scalar_is(problem->beta, 0))
        problem->operand[GXI_C] = (gxi_matrix){0};
    if (gxi_scalar_is(problem->alpha, 0))
        drop_scales(problem);
    if (!gxi_scalar_is(problem->alpha, 0) && problem->k != 0)
        return;
    problem->k = 0;
    problem->packed_b = false;
    problem->a_zero = problem->b_zero = 0;
    problem->operand[GXI_A_ZERO] = problem->operand[GXI_B_ZERO] = (gxi_matrix){0};
    problem->operand[GXI_A_BLOCKS] = problem->operand[GXI_B_BLOCKS] = (gxi_matrix){0};
    problem->operand[GXI_A] = (gxi_matrix){.dtype = problem->operand[GXI_A].dtype, .col_stride = 1};
    problem->operand[GXI_B] = (gxi_matrix){.dtype = problem->operand[GXI_B].dtype, .row_stride = 1};
}

static void swap_with_next_axis(gxi_gemm_problem *problem, int axis) {
    GXI_SWAP(problem->batch_shape[axis], problem->batch_shape[axis + 1]);
    for (gxi_operand operand = 0; operand < gxi_gemm_operand_end(problem); operand++) {
        int64_t *stride = problem->operand[operand].batch_stride;
        GXI_SWAP(stride[axis], stride[axis + 1]);
    }
}

static void remove_axis(gxi_gemm_problem *problem, int axis) {
    problem->batch_rank--;
    for (; axis < problem->batch_rank; axis++)
        swap_with_next_axis(problem, axis);
    problem->batch_shape[axis] = 0;
    for (gxi_operand operand = 0; operand < gxi_gemm_operand_end(problem); operand++)
        problem->operand[operand].batch_stride[axis] = 0;
}

/* Into D's memory order, which is the order in which axes can merge. */
static void sort_axes(gxi_gemm_problem *problem) {
    const int64_t *stride = problem->operand[GXI_D].batch_stride;
    for (int end = 1; end < problem->batch_rank; end++)
        for (int axis = end; axis > 0 && gxi_abs(stride[axis - 1]) < gxi_abs(stride[axis]); axis--)
            swap_with_next_axis(problem, axis - 1);
}

static bool continues_next_axis(const gxi_gemm_problem *problem, int axis) {
    for (gxi_operand operand = 0; operand < gxi_gemm_operand_end(problem); operand++) {
        const int64_t *stride = problem->operand[operand].batch_stride;
        if (stride[axis] != stride[axis + 1] * problem->batch_shape[axis + 1])
            return false;
    }
    return true;
}

static void merge_axes(gxi_gemm_problem *problem) {
    for (int axis = problem->batch_rank - 1; axis >= 0; axis--)
        if (problem->batch_shape[axis] == 1)
            remove_axis(problem, axis);
    sort_axes(problem);
    for (int axis = problem->batch_rank - 2; axis >= 0; axis--) {
        if (continues_next_axis(problem, axis)) {
            problem->batch_shape[axis + 1] *= problem->batch_shape[axis];
            remove_axis(problem, axis);
        }
    }
}

static bool continues_rows(const gxi_gemm_problem *problem, int axis) {
    if (problem->block_bits[GXI_A] != 0)
        return false;
    for (gxi_operand operand = 0; operand < gxi_gemm_operand_end(problem); operand++) {
        const gxi_matrix *matrix = &problem->operand[operand];
        if (gxi_operand_has_rows_of_d(operand)
                ? matrix->pointers || (problem->m > 1 && matrix->batch_stride[axis] !=
                                                             matrix->row_stride * problem->m)
                : matrix->batch_stride[axis] != 0)
            return false;
    }
    return true;
}

/* Matrices that share one B are one taller matrix, if their rows follow on. */
static void fold_batch_into_rows(gxi_gemm_problem *problem) {
    for (int axis = problem->batch_rank - 1; axis >= 0; axis--) {
        if (!continues_rows(problem, axis))
            continue;
        for (gxi_operand operand = 0; operand < gxi_gemm_operand_end(problem); operand++) {
            gxi_matrix *matrix = &problem->operand[operand];
            if (problem->m == 1 && gxi_operand_has_rows_of_d(operand))
                matrix->row_stride = matrix->batch_stride[axis];
        }
        problem->m *= problem->batch_shape[axis];
        problem->batch /= problem->batch_shape[axis];
        remove_axis(problem, axis);
    }
}

static bool runs_down_columns(const gxi_gemm_problem *problem) {
    const gxi_matrix *d = &problem->operand[GXI_D];
    return problem->m > 1 && (problem->n == 1 || gxi_abs(d->row_stride) < gxi_abs(d->col_stride));
}

void gxi_gemm_normalise(gxi_gemm_problem *problem) {
    drop_unread_operands(problem);
    merge_axes(problem);
    fold_batch_into_rows(problem);
    if (problem->packed_b || problem->chain.layernorm)
        return;
    if (problem->batch_rank > 0) {
        gxi_gemm_transpose(problem);
        fold_batch_into_rows(problem);
    }
    if (runs_down_columns(problem))
        gxi_gemm_transpose(problem);
}
