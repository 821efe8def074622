#ifndef GXI_OPS_PLAN_CACHE_H
#define GXI_OPS_PLAN_CACHE_H

#include "ops/gemm_plan.h"
#include "ops/pool_plan.h"

typedef struct gxi_plan_cache gxi_plan_cache;

/* For the length of one call: this thread's, or one of the context's if that has hooks. */
gx_status gxi_borrow_plan_cache(gx_context *context, gxi_plan_cache **cache);

static inline void gxi_return_plan_cache(gx_context *context, const gxi_plan_cache *cache) {
    if (context->has_hooks)
        gxi_return_spare(&context->plan_caches, cache);
}

/* The plan for a one-shot call, made now or kept from an earlier one. It is valid until the cache
 * is returned or asked for another. */
gx_status gxi_cached_gemm_plan(gx_context *context, gxi_plan_cache *cache, const gx_gemm_desc *desc,
                               const gxi_gemm_plan **plan);
gx_status gxi_cached_pool_plan(gx_context *context, gxi_plan_cache *cache, gx_pool_pass pass,
                               const gx_pool_desc *desc, const gxi_pool_plan **plan);

#endif
