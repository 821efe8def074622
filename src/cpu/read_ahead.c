#include "cpu/read_ahead.h"

#include "core/dtype.h"
#include "core/status.h"

#include <inttypes.h>

static gx_status check_pointers(const gxi_gemm_problem *problem, gxi_operand operand,
                                void *const *array) {
    const uintptr_t mask = (uintptr_t)gxi_dtype(problem->operand[operand].dtype)->alignment - 1;
    const int64_t count = gxi_gemm_distinct_matrices(problem, operand);
    for (int64_t i = 0; i < count; i++)
        if (!array[i] || ((uintptr_t)array[i] & mask) != 0)
            return GXI_INVALID(
                "%s: address %" PRId64
                " of its array is %p, which is NULL or not aligned to its elements",
                gxi_operand_name(problem->transposed ? gxi_operand_transposed(operand) : operand),
                i, array[i]);
    return GX_OK;
}

static void read_scalar(const gxi_gemm_problem *problem, gxi_operand operand,
                        const gxi_gemm_args *args, gxi_scalar *value) {
    if (gxi_gemm_has(problem, operand))
        *value = gxi_load_scalar(args->data[operand], problem->operand[operand].dtype);
}

gx_status gxi_cpu_read_ahead(gxi_gemm_problem *problem, const gxi_gemm_args *args) {
    read_scalar(problem, GXI_ALPHA, args, &problem->alpha);
    read_scalar(problem, GXI_BETA, args, &problem->beta);
    if (gxi_scalar_is(problem->beta, 0))
        problem->operand[GXI_C] = (gxi_matrix){0};
    for (gxi_operand operand = GXI_A; operand <= GXI_D; operand++)
        if (problem->operand[operand].pointers)
            GXI_TRY(check_pointers(problem, operand, args->data[operand]));
    return GX_OK;
}
