#include "cuda/cost_model.h"

#include "core/arithmetic.h"

#include <math.h>

static double tiled_seconds(const gxi_cuda_product *product, double macs_per_second) {
    const gxi_gemm_problem *problem = &product->problem;
    const gx_algorithm_info *tile = product->tile;
    const int64_t tiles = gxi_ceil_div(problem->m, tile->tile_m) *
                          gxi_ceil_div(problem->n, tile->tile_n) * problem->batch * product->splits;
    const double k = (double)gxi_min(product->split_k, gxi_round_up(problem->k, tile->tile_k));
    const double area = (double)tile->tile_m * tile->tile_n;
    return 2e-6 + (double)gxi_ceil_div(tiles, product->device->processors) *
                      (fmax(area * k / macs_per_second, (tile->tile_m + tile->tile_n) * k / 70e9) +
                       area * 4 / 50e9);
}

double gxi_cuda_mma_seconds(const gxi_cuda_product *product) {
    return tiled_seconds(product, 3e12);
}

double gxi_cuda_wgmma_seconds(const gxi_cuda_product *product, const gxi_cuda_wgmma_work *work) {
    const gxi_gemm_problem *p = &product->problem;
    const double copied =
        (double)(work->copies_a * p->m + work->copies_b * p->n) * (double)(p->k * p->batch);
    return tiled_seconds(product, 6.5e12) + (copied > 0 ? 2e-6 + copied / 1.5e12 : 0);
}

double gxi_cuda_split_sum_seconds(const gxi_cuda_product *product) {
    const gxi_gemm_problem *p = &product->problem;
    return 2e-6 + (double)(p->m * p->n * p->batch * product->splits) * 4 / 3e12;
}
