#ifndef GXI_OPS_PLAN_CACHE_H
#define GXI_OPS_PLAN_CACHE_H

#include "ops/gemm_plan.h"
#include "ops/pool_plan.h"

/* The plan for a one-shot call, made now or kept from an earlier one. It is valid until this
 * thread asks for another. */
gx_status gxi_cached_gemm_plan(gx_context *context, const gx_gemm_desc *desc,
                               const gxi_gemm_plan **plan);
gx_status gxi_cached_pool_plan(gx_context *context, gx_pool_pass pass, const gx_pool_desc *desc,
                               const gxi_pool_plan **plan);

#endif
