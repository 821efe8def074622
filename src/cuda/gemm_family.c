#include "cuda/gemm_family.h"

#include "cuda/epilogue.h"

#define BAND_ROWS 2048
/* A factor of this size stays in the L2 while D streams through it. */
#define RESIDENT_BYTES (4 << 20)

unsigned gxi_cuda_band(const gxi_cuda_product *product, int64_t tiles_down) {
    const gxi_gemm_problem *problem = &product->problem;
    const bool by_rows = gxi_cuda_d_is_row_major(problem);
    const int64_t line = product->terms * product->factor[GXI_B].lines.element_bytes;
    const int64_t written =
        problem->m * problem->n * gxi_dtype(problem->operand[GXI_D].dtype)->size;
    /* Where stores are most of the traffic, memory is fastest if they follow D's lines. */
    if ((by_rows ? problem->n : problem->m) * line <= RESIDENT_BYTES &&
        written > 2 * (problem->m + problem->n) * line)
        return by_rows ? 1 : (unsigned)tiles_down;
    return (unsigned)gxi_min(BAND_ROWS / product->tile->tile_m / gxi_max(product->row->cluster, 1),
                             tiles_down);
}

void gxi_cuda_share_warming(const gxi_cuda_product *product, int64_t blocks,
                            gxi_kernel_gemm *gemm) {
    gemm->a.warmed_bytes = gxi_cuda_warmed_bytes(&product->factor[GXI_A], blocks);
    gemm->b.warmed_bytes = gxi_cuda_warmed_bytes(&product->factor[GXI_B], blocks);
}
