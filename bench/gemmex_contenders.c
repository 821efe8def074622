/* gemmex with its default algorithm: through a plan, and through the one-shot call. */
#include "common/util.h"
#include "contender.h"

#include <stdlib.h>

typedef struct gemmex_state {
    gx_context *context;
    gemm_tensors tensors;
    gx_gemm_desc desc;
    gx_packed *packed;
    gx_plan *plan;
    void *workspace;
    size_t workspace_bytes;
} gemmex_state;

static void *prepare_one_shot(const workload *work, bool packed_b, int variant, gx_stream stream) {
    if (variant > 0)
        return NULL;
    gemmex_state *self = allocate_or_exit(sizeof *self);
    *self = (gemmex_state){.context = work->pool->context};
    self->desc = gemm_spec_describe(&work->spec, &work->sets[0], &self->tensors);
    if (packed_b) {
        require_ok(gx_pack_b(self->context, self->desc.b, stream, &self->packed));
        self->desc.b = NULL;
        self->desc.packed_b = self->packed;
    }
    return self;
}

static void *prepare_plan(const workload *work, bool packed_b, int variant, gx_stream stream) {
    gemmex_state *self = prepare_one_shot(work, packed_b, variant, stream);
    if (!self)
        return NULL;
    require_ok(gx_gemm_plan(self->context, &self->desc, &self->plan));
    self->workspace_bytes = gx_plan_workspace_size(self->plan);
    require_ok(gx_malloc(self->context, self->workspace_bytes, &self->workspace));
    return self;
}

static bool run_plan(void *state, const gx_gemm_buffers *set, gx_stream stream) {
    const gemmex_state *self = state;
    const gx_gemm_buffers buffers = {
        .a = set->a, .b = set->b, .d = set->d, .packed_b = self->packed};
    return gx_gemm_run(self->plan, &buffers, self->workspace, self->workspace_bytes, stream) ==
           GX_OK;
}

static bool run_one_shot(void *state, const gx_gemm_buffers *set, gx_stream stream) {
    gemmex_state *self = state;
    self->tensors.a.data = (void *)set->a;
    self->tensors.b.data = (void *)set->b;
    self->tensors.d.data = set->d;
    return gx_gemm(self->context, &self->desc, stream) == GX_OK;
}

static void release(void *state) {
    gemmex_state *self = state;
    gx_free(self->context, self->workspace);
    gx_plan_destroy(self->plan);
    gx_packed_destroy(self->packed);
    free(self);
}

const char *gemmex_plan_algorithm(const void *state) {
    const gemmex_state *self = state;
    return gx_plan_algorithm(self->plan);
}

const contender gemmex_plan = {"gemmex", false, gx_version, NULL, prepare_plan, run_plan, release};
const contender gemmex_one_shot = {"gemmex one-shot", false,        gx_version, NULL,
                                   prepare_one_shot,  run_one_shot, release};
