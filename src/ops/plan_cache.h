#ifndef GXI_OPS_PLAN_CACHE_H
#define GXI_OPS_PLAN_CACHE_H

#include <gemmex/gemmex.h>

/* The plan for a one-shot call, made now or kept from an earlier one. It is valid until this
 * thread asks for another. */
gx_status gxi_cached_gemm_plan(gx_context *context, const gx_gemm_desc *desc, const gx_plan **plan);

#endif
