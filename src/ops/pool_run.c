/* Running a pooling plan, or a call that finds its own. */
#include "ops/plan_cache.h"
#include "tuning/log.h"

static gx_status run(const gx_context *context, const gxi_pool_call *call,
                     const gxi_pool_route *route, const gxi_pool_args *args) {
    if (route->pass_count > 1)
        return gxi_pool_run_in_passes(context, &call->problem, route, args);
    return route->algorithm->run(context, &route->passes->problem, &route->passes->schedule, args);
}

gx_status gx_pool_run(const gx_plan *plan, const gx_pool_buffers *buffers, void *workspace,
                      size_t workspace_bytes, gx_stream stream) {
    GXI_TRY(gxi_check_plan(plan, GXI_POOL_PLAN));
    GXI_REQUIRE(buffers);
    const gxi_pool_plan *pool = (const gxi_pool_plan *)plan;
    if (pool->call.writes_nothing)
        return GX_OK;
    gxi_pool_args args = {.stream = stream};
    GXI_TRY(gxi_pool_bind(&pool->call, buffers, args.data));
    GXI_TRY(gxi_take_workspace(plan, workspace, workspace_bytes, &args.workspace));
    if (plan->log_line)
        gxi_log_run(pool->context, plan);
    return run(pool->context, &pool->call,
               gxi_pool_is_aligned(buffers) ? &pool->tuned : &pool->anywhere, &args);
}

static gx_status plan_and_run(gx_context *context, gxi_plan_cache *cache, gx_pool_pass pass,
                              const gx_pool_desc *desc, gx_stream stream) {
    const gxi_pool_plan *plan;
    GXI_TRY(gxi_cached_pool_plan(context, cache, pass, desc, &plan));
    if (plan->call.writes_nothing)
        return GX_OK;
    const gx_pool_buffers given = gxi_pool_buffers_of(desc);
    gxi_pool_args args = {.stream = stream};
    GXI_TRY(gxi_pool_bind(&plan->call, &given, args.data));
    if (context->log)
        gxi_log_call(context, gxi_call_of_pool(pass, desc), &plan->head);
    const size_t bytes = plan->head.workspace_bytes;
    if (bytes != 0)
        GXI_TRY(context->backend->borrow_scratch(context, bytes, stream, &args.workspace));
    const gx_status status = run(context, &plan->call, &plan->tuned, &args);
    if (bytes != 0)
        context->backend->return_scratch(context, args.workspace, stream);
    return status;
}

static gx_status run_once(gx_context *context, gx_pool_pass pass, const gx_pool_desc *desc,
                          gx_stream stream) {
    if (!context || !desc)
        return GXI_INVALID("%s is NULL", context ? "desc" : "context");
    gxi_plan_cache *cache;
    GXI_TRY(gxi_borrow_plan_cache(context, &cache));
    const gx_status status = plan_and_run(context, cache, pass, desc, stream);
    gxi_return_plan_cache(context, cache);
    return status;
}

gx_status gx_max_pool(gx_context *context, const gx_pool_desc *desc, gx_stream stream) {
    return run_once(context, GX_POOL_FORWARD, desc, stream);
}

gx_status gx_max_pool_backward(gx_context *context, const gx_pool_desc *desc, gx_stream stream) {
    return run_once(context, GX_POOL_BACKWARD, desc, stream);
}
