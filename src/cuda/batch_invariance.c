#include "cuda/batch_invariance.h"

/* Below this, wgmma's copies would be mostly padding. */
#define LEAST_WGMMA_K 128

/* On 16-bit factors wgmma and mma.sync give the same bits. On bytes they do not, so k decides. */
static bool is_right_family(const gxi_cuda_product *product) {
    if (product->factor[GXI_A].lines.element_bytes > 1 &&
        product->factor[GXI_B].lines.element_bytes > 1)
        return true;
    const bool wants_wgmma = gxi_cuda_runs_family(product->device, &gxi_cuda_wgmma_family) &&
                             product->problem.k >= LEAST_WGMMA_K;
    return wants_wgmma == (product->row->family == &gxi_cuda_wgmma_family);
}

bool gxi_cuda_keeps_order(const gxi_cuda_product *product) {
    const gxi_gemm_problem *problem = &product->problem;
    /* Swapping complex factors swaps two of their four real products. */
    const bool swaps_products = problem->transposed && gxi_dtype(problem->sum)->kind == GXI_COMPLEX;
    return product->splits == 1 && product->row->warps_k <= 1 && !swaps_products &&
           is_right_family(product);
}
