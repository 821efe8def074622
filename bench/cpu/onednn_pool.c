/* oneDNN's pooling primitives. Its indices are a workspace of its own, with a byte for each output.
 */
#include "cpu/onednn.h"

typedef struct pooling {
    dnnl_memory_desc_t x, y;
    dnnl_dims_t window, stride, gaps, before, after;
} pooling;

/* Both return NULL if oneDNN has no implementation. */
static dnnl_primitive_desc_t choose_forward(const onednn_state *self, const pooling *of,
                                            bool trains) {
    dnnl_primitive_desc_t chosen = NULL;
    return dnnl_pooling_forward_primitive_desc_create(
               &chosen, self->engine, trains ? dnnl_forward_training : dnnl_forward_inference,
               dnnl_pooling_max, of->x, of->y, of->stride, of->window, of->gaps, of->before,
               of->after, NULL) == dnnl_success
               ? chosen
               : NULL;
}

static dnnl_primitive_desc_t choose_backward(const onednn_state *self, const pooling *of,
                                             const_dnnl_primitive_desc_t forward) {
    dnnl_primitive_desc_t chosen = NULL;
    return dnnl_pooling_backward_primitive_desc_create(
               &chosen, self->engine, dnnl_pooling_max, of->x, of->y, of->stride, of->window,
               of->gaps, of->before, of->after, forward, NULL) == dnnl_success
               ? chosen
               : NULL;
}

/* A forward pass first fills the workspace, from x in the place of dx. */
static void turn_backward(onednn_state *self, const_dnnl_primitive_desc_t backward,
                          const pool_workload *work) {
    pool_workload_load_source(work);
    onednn_run(self, NULL, NULL);
    dnnl_primitive_destroy(self->primitive);
    REQUIRE_DNNL(dnnl_primitive_create(&self->primitive, backward));
    onednn_attach(self, backward, DNNL_ARG_DIFF_SRC, work->sets->x);
    onednn_attach(self, backward, DNNL_ARG_DIFF_DST, work->sets->y);
}

static void *prepare(const pool_workload *work) {
    const pool_spec *spec = &work->spec;
    if (!onednn_type(spec->dtype))
        return NULL;
    gx_tensor tensors[POOL_OPERANDS];
    const gx_pool_desc desc = pool_spec_describe(spec, work->sets, tensors);
    pooling of = {.x = onednn_describe(desc.x, spec->rank, false),
                  .y = onednn_describe(desc.y, spec->rank, false)};
    for (int axis = 0; axis < spec->rank - 2; axis++) {
        of.window[axis] = spec->window[axis];
        of.stride[axis] = spec->stride[axis];
        of.gaps[axis] = spec->dilation[axis] - 1;
        of.before[axis] = spec->before[axis];
        of.after[axis] = spec->after[axis];
    }
    const bool is_forward = spec->pass == GX_POOL_FORWARD;
    onednn_state *self = onednn_open();
    dnnl_primitive_desc_t forward = choose_forward(self, &of, desc.indices != NULL);
    dnnl_primitive_desc_t backward =
        forward && !is_forward ? choose_backward(self, &of, forward) : NULL;
    if (is_forward ? forward : backward) {
        REQUIRE_DNNL(dnnl_primitive_create(&self->primitive, forward));
        onednn_attach(self, forward, DNNL_ARG_SRC, desc.x->data);
        onednn_attach(self, forward, DNNL_ARG_DST,
                      is_forward ? desc.y->data : DNNL_MEMORY_ALLOCATE);
        if (desc.indices)
            onednn_attach(self, forward, DNNL_ARG_WORKSPACE, DNNL_MEMORY_ALLOCATE);
        if (backward)
            turn_backward(self, backward, work);
    } else {
        onednn_release(self);
        self = NULL;
    }
    dnnl_primitive_desc_destroy(forward);
    dnnl_primitive_desc_destroy(backward);
    dnnl_memory_desc_destroy(of.x);
    dnnl_memory_desc_destroy(of.y);
    return self;
}

const pool_contender onednn_pool_peer = {"oneDNN", prepare, onednn_run, onednn_release, NULL};
