#include "profile/replay.h"

#include "common/device.h"
#include "common/util.h"

#include <stdlib.h>

static gx_status make_plan(void *work, const char *name, gx_plan **plan) {
    const call_data *only = ((replay *)work)->members;
    gx_call call = *only->call;
    call.gemm.algorithm = call.pool.algorithm = name;
    return call.kind == GX_CALL_GEMM
               ? gx_gemm_plan(only->context, &call.gemm, plan)
               : gx_pool_plan(only->context, (gx_pool_pass)(call.kind - GX_CALL_MAX_POOL),
                              &call.pool, plan);
}

/* On a GPU the host's share is not timed, and on the CPU there is one set, so binding costs
 * nothing. */
static gx_status run(void *work, int64_t index, gx_stream stream) {
    replay *self = work;
    call_data *first = self->members;
    for (int i = 0; i < self->count && first->set_count > 1; i++)
        call_data_bind(&self->members[i], (int)(index % first->set_count));
    for (int i = 0; i < self->count && self->count > 1; i++) {
        self->group[i] = self->members[i].call->gemm;
        self->group[i].algorithm = self->algorithm;
    }
    if (self->count > 1)
        return gx_gemm_grouped(first->context, self->group, self->count, stream);
    const gx_call *call = first->call;
    const size_t bytes = gx_plan_workspace_size(self->plan);
    if (call->kind == GX_CALL_GEMM) {
        const gx_gemm_buffers buffers = gx_gemm_buffers_of(&call->gemm);
        return gx_gemm_run(self->plan, &buffers, self->workspace, bytes, stream);
    }
    if (call->kind < GX_CALL_QUANTIZE) {
        const gx_pool_desc *pool = &call->pool;
        const gx_pool_buffers buffers = {pool->x->data, pool->y->data,
                                         pool->indices ? pool->indices->data : NULL};
        return gx_pool_run(self->plan, &buffers, self->workspace, bytes, stream);
    }
    return (call->kind == GX_CALL_QUANTIZE ? gx_quantize
            : call->kind == GX_CALL_DEQUANTIZE
                ? gx_dequantize
                : gx_quantize_dynamic)(first->context, &call->quantize, stream);
}

static void measure(void *work, entry *line) {
    replay *self = work;
    gx_context *context = self->members->context;
    self->algorithm = line->name;
    self->plan = line->plan;
    require_ok(gx_malloc(context, gx_plan_workspace_size(line->plan), &self->workspace));
    for (int i = 0; i < self->count; i++)
        call_data_spoil(&self->members[i]);
    gx_status status = run(self, 0, NULL); /* with no plan, this one compiles */
    if (status == GX_OK && !self->manner.skips_timing)
        status = gx_time(context, run, self, self->members->set_count, &line->seconds);
    if (status != GX_OK || gx_synchronize(context, NULL) != GX_OK)
        reject_entry(line, INVALID, gx_last_error());
    for (int i = 0; i < self->count && line->outcome == VERIFIED && !self->manner.skips_verifying;
         i++)
        if (!call_data_verify(&self->members[i], line->reason, sizeof line->reason))
            line->outcome = WRONG;
    gx_free(context, self->workspace);
}

subject replay_open(replay *self, gx_context *context, gx_call *const *calls, int count,
                    replay_manner manner) {
    const gx_device_info *device = gx_context_info(context);
    subject made = {.context = context, .work = self, .measure = measure};
    double spanned = 0;
    for (int i = 0; i < count; i++) {
        calls[i]->gemm.algorithm = calls[i]->pool.algorithm = NULL;
        made.operations += operations_of_call(calls[i]);
        made.bytes += bytes_of_call(calls[i]);
        for (int j = 0; j < calls[i]->operand_count; j++)
            spanned += (double)calls[i]->operands[j].bytes;
    }
    /* The host keeps a copy of each. */
    if (spanned * (device->device == GX_CPU ? 2 : 1) > (double)device->memory_bytes)
        fatal(EXIT_BAD_INPUT, "the operands take %.1f GB, but %s has %.1f GB", spanned / 1e9,
              device->name, (double)device->memory_bytes / 1e9);
    const int sets =
        manner.skips_timing ? 1 : sets_to_rotate(device, (int64_t)spanned, CALL_MOST_SETS);
    *self = (replay){.manner = manner,
                     .count = count,
                     .members = allocate_or_exit((size_t)count * sizeof *self->members),
                     .group = allocate_or_exit((size_t)count * sizeof *self->group)};
    for (int i = 0; i < count; i++)
        call_data_open(&self->members[i], context, calls[i], manner.values, sets);
    made.call = *calls[0];
    made.plan = count == 1 && made.call.kind < GX_CALL_QUANTIZE ? make_plan : NULL;
    return made;
}

void replay_close(replay *self) {
    for (int i = 0; i < self->count; i++)
        call_data_close(&self->members[i]);
    free(self->members);
    free(self->group);
}
