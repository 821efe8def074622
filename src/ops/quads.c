#include "ops/quads.h"

#include "core/arithmetic.h"

/* Aligned rows spare a GPU a second copy, but their padding counts against the workspace limit. */
#define ROW_ALIGNMENT 16
#define MAX_PADDING_BYTES (8 << 20)

void gxi_replace_quads(gxi_gemm_problem *problem, gxi_operand factor, gxi_quads_copy *copy) {
    const gxi_matrix given = problem->operand[factor];
    const bool is_a = factor == GXI_A;
    const int64_t lines = is_a ? problem->m : problem->n, k = problem->k;
    gxi_gemm_problem *source = &copy->source;
    *source = (gxi_gemm_problem){.k = k / 4,
                                 .n = 4 * lines,
                                 .batch = gxi_gemm_distinct_matrices(problem, factor),
                                 .batch_rank = problem->batch_rank};
    source->operand[GXI_B] = given;
    source->operand[GXI_B].row_stride = is_a ? given.col_stride : given.row_stride;
    source->operand[GXI_B].col_stride = 1;

    const int64_t padded = gxi_round_up(k, ROW_ALIGNMENT);
    copy->pitch = (padded - k) * lines * source->batch <= MAX_PADDING_BYTES ? padded : k;
    const int64_t line_stride = lines == 1 ? 1 : copy->pitch;
    gxi_matrix dense = {.dtype = given.dtype,
                        .row_stride = is_a ? line_stride : 1,
                        .col_stride = is_a ? 1 : line_stride};
    int64_t bytes = lines * copy->pitch;
    for (int axis = problem->batch_rank - 1; axis >= 0; axis--) {
        const bool varies = given.batch_stride[axis] != 0;
        source->batch_shape[axis] = varies ? problem->batch_shape[axis] : 1;
        dense.batch_stride[axis] = varies ? bytes : 0;
        bytes *= source->batch_shape[axis];
    }
    copy->bytes = gxi_round_up(bytes, GXI_WORKSPACE_ALIGNMENT);
    problem->operand[factor] = dense;
    problem->scratch_taken += copy->bytes;
}
