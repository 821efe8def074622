#ifndef GXI_OPS_GEMM_NORMALISE_H
#define GXI_OPS_GEMM_NORMALISE_H

#include "core/gemm_problem.h"

/* Rewrites a validated problem whose D is not empty into the form that gemm_problem.h promises. */
void gxi_gemm_normalise(gxi_gemm_problem *problem);

#endif
