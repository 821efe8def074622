#include "cpu/product.h"

static gxi_cpu_view scalar_view(const int32_t *value, gx_dtype dtype) {
    const size_t low_byte = __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? sizeof *value - 1 : 0;
    return (gxi_cpu_view){.data = (uint8_t *)value + low_byte, .dtype = dtype};
}

void gxi_cpu_product_init(gxi_cpu_product *product, const gxi_gemm_problem *problem,
                          void *const *data, int64_t index) {
    product->m = problem->m;
    product->n = problem->n;
    product->k = problem->k;
    product->alpha = &problem->alpha;
    product->beta = &problem->beta;
    product->chain = gxi_gemm_has_chain(problem) ? &problem->chain : NULL;
    product->operand_end = product->chain ? GXI_OPERAND_COUNT : GXI_ALPHA;
    product->first_k = product->first_row = product->first_col = 0;
    product->block_bits = NULL;
    product->batched = 0;
    for (gxi_operand operand = 0; operand < product->operand_end; operand++) {
        const gxi_matrix *matrix = &problem->operand[operand];
        gxi_cpu_view *view = &product->operand[operand];
        /* An operand that is never read gets a real address, as arithmetic on NULL is undefined. */
        *view = (gxi_cpu_view){.data = data[GXI_D], .dtype = matrix->dtype};
        if (!gxi_gemm_has(problem, operand) || (problem->k == 0 && operand <= GXI_B))
            continue;
        const bool is_packed = operand == GXI_B && problem->packed_b;
        const int64_t size = gxi_cpu_stride_unit(problem, operand);
        view->data = gxi_gemm_matrix_at(problem, operand, data[operand], size, index);
        if (problem->batch_rank > 0) {
            product->batch_step[operand] = size * matrix->batch_stride[problem->batch_rank - 1];
            product->batched |= (uint32_t)(product->batch_step[operand] != 0) << operand;
        }
        if (!is_packed) {
            view->row_stride =
                operand == GXI_B_ZERO || operand == GXI_B_SCALE ? 0 : size * matrix->row_stride;
            view->col_stride =
                operand == GXI_A_ZERO || operand == GXI_A_SCALE ? 0 : size * matrix->col_stride;
        }
    }
    if (problem->a_zero != 0)
        product->operand[GXI_A_ZERO] = scalar_view(&problem->a_zero, problem->operand[GXI_A].dtype);
    if (problem->b_zero != 0)
        product->operand[GXI_B_ZERO] = scalar_view(&problem->b_zero, problem->operand[GXI_B].dtype);
}

void gxi_cpu_product_narrow(gxi_cpu_product *product, int64_t row, int64_t m, int64_t col,
                            int64_t n, int64_t depth, int64_t k) {
    product->m = gxi_min(m, product->m - row);
    product->n = gxi_min(n, product->n - col);
    product->k = gxi_min(k, product->k - depth);
    product->first_k += depth;
    product->first_row += row;
    product->first_col += col;
    for (gxi_operand operand = 0; operand < product->operand_end; operand++) {
        gxi_cpu_view *view = &product->operand[operand];
        if (operand != GXI_A_BLOCKS && operand != GXI_B_BLOCKS)
            view->data =
                gxi_cpu_at(view, operand == GXI_B ? depth : row, operand == GXI_A ? depth : col);
    }
}
