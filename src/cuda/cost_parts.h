/* What the families' cost models share. */
#ifndef GXI_CUDA_COST_PARTS_H
#define GXI_CUDA_COST_PARTS_H

#include "cuda/cost_model.h"

#include <math.h>

#define GXI_L2_SECTOR 32
#define GXI_L2_LINE 128

/* Like fmax, but two limits that are close both count. */
static inline double gxi_slowest(double a, double b) {
    const double a2 = a * a, b2 = b * b;
    return sqrt(sqrt(sqrt(a2 * a2 * a2 * a2 + b2 * b2 * b2 * b2)));
}

/* A product cut into a row's tiles. */
typedef struct gxi_cost_tiling {
    double tiles, steps, terms;
    double rows[2];       /* of A and of B, in an average tile */
    double per_processor; /* tiles on the busiest multiprocessor */
    double slots;         /* tiles that it works on at once */
    double rounds;
} gxi_cost_tiling;

/* What the factors' tiles ask of the L2. */
typedef struct gxi_cost_traffic {
    double tile_ns;     /* of a multiprocessor's share, for each tile */
    double hot_line_ns; /* in all */
} gxi_cost_traffic;

gxi_cost_tiling gxi_cost_tile(const gxi_cuda_product *product, int blocks_per_processor);
gxi_cost_traffic gxi_cost_traffic_of(const gxi_cuda_product *product, const gxi_cost_tiling *t,
                                     const gxi_cuda_family_weights *w,
                                     const gxi_cuda_factor factors[2]);

/* The time of the whole launch, given the multiprocessors' own. A store takes `run` elements. */
double gxi_cost_launch_ns(const gxi_cuda_product *product, const gxi_cost_tiling *t,
                          const gxi_cuda_family_weights *w, gxi_cost_traffic loads, double run,
                          double processor_ns);

/* The wait for one round of loads with none before it. Small operands tend to be in the L2. */
double gxi_cost_trip_ns(const gxi_cuda_product *product);

int gxi_cost_chain_inputs(const gxi_gemm_problem *problem);
double gxi_cost_chain_cycles(const gxi_gemm_problem *problem);

#endif
