/* Each member runs as it would alone, but into a group that collects its launches. */
#include "cuda/gemm_group.h"

#include "core/arithmetic.h"
#include "core/status.h"
#include "cuda/queue.h"

static size_t workspace_of(const gxi_gemm_member *member) {
    return (size_t)gxi_round_up((int64_t)member->schedule->workspace_bytes,
                                GXI_WORKSPACE_ALIGNMENT);
}

static gx_status collect(gx_context *context, gxi_gemm_member *members, int64_t count,
                         char *workspace, gxi_cuda_group *group) {
    const gxi_cuda_device *device = context->device;
    for (gxi_gemm_member *member = members; member < members + count; member++) {
        if (workspace_of(member) != 0) {
            member->args.workspace = workspace;
            workspace += workspace_of(member);
        }
        member->args.group = device->merges_launches ? group : NULL;
        group->latest = NULL;
        GXI_TRY(member->schedule->run(context, member->problem, member->schedule, &member->args));
    }
    return GX_OK;
}

static gx_status launch(gx_context *context, const gxi_cuda_group *group, gx_stream stream) {
    const size_t bytes = gxi_cuda_group_table_bytes(group);
    if (bytes == 0)
        return gxi_cuda_launch_group(context->device, group, NULL, stream);
    void *table;
    GXI_TRY(context->backend->borrow_scratch(context, bytes, stream, &table));
    const gx_status status = gxi_cuda_launch_group(context->device, group, table, stream);
    context->backend->return_scratch(context, table, stream);
    return status;
}

gx_status gxi_cuda_run_group(gx_context *context, gxi_gemm_member *members, int64_t count,
                             gx_stream stream) {
    size_t bytes = 0;
    for (int64_t i = 0; i < count; i++)
        bytes += workspace_of(&members[i]);
    void *workspace = NULL;
    if (bytes != 0)
        GXI_TRY(context->backend->borrow_scratch(context, bytes, stream, &workspace));
    gxi_cuda_group group = {0};
    gx_status status = collect(context, members, count, workspace, &group);
    if (status == GX_OK)
        status = launch(context, &group, stream);
    gxi_cuda_free_group(&group);
    if (bytes != 0)
        context->backend->return_scratch(context, workspace, stream);
    return status;
}
