/* The steps of a one-shot call, for a plan that is not empty. */
#ifndef GXI_OPS_GEMM_RUN_H
#define GXI_OPS_GEMM_RUN_H

#include "ops/gemm_plan.h"

/* Checks the descriptor's addresses, and puts them in `args`. */
gx_status gxi_gemm_bind(const gxi_gemm_plan *plan, const gx_gemm_desc *desc, gxi_gemm_args *args);

/* A used operand as it lies in the caller's memory. */
gx_tensor gxi_gemm_used_view(const gxi_gemm_plan *plan, const struct gxi_used_operand *used,
                             const gxi_gemm_args *args);

/* Gives the problem as it stands once the back end has read ahead. It writes no operand. */
gx_status gxi_gemm_read_ahead(const gxi_gemm_plan *plan, const gxi_gemm_args *args,
                              gxi_gemm_problem *problem);

/* Runs with scratch of its own. */
gx_status gxi_gemm_run_once(const gxi_gemm_plan *plan, gxi_gemm_args *args);

#endif
