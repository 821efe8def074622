/* oneDNN's matmul primitive, created once. */
#include "cpu/onednn.h"

#include <stdio.h>

static const char *version(void) {
    static char text[40];
    const dnnl_version_t *own = dnnl_version();
    snprintf(text, sizeof text, "%d.%d.%d", own->major, own->minor, own->patch);
    return text;
}

static const dnnl_alg_kind_t step_kinds[GX_STEP_LAYERNORM + 1] = {
    [GX_STEP_ADD] = dnnl_binary_add,     [GX_STEP_MUL] = dnnl_binary_mul,
    [GX_STEP_RELU] = dnnl_eltwise_relu,  [GX_STEP_GELU] = dnnl_eltwise_gelu_erf,
    [GX_STEP_SILU] = dnnl_eltwise_swish, [GX_STEP_GELU_TANH] = dnnl_eltwise_gelu_tanh};

static bool takes(const gemm_spec *spec, bool packed_b) {
    (void)packed_b;
    const gemm_epilogue *epilogue = &spec->epilogue;
    for (int i = 0; i < epilogue->step_count; i++)
        if (!step_kinds[epilogue->steps[i]])
            return false;
    return onednn_type(spec->types.a) && onednn_type(spec->types.b) && onednn_type(spec->types.d) &&
           !has_zero_points(epilogue) && !epilogue->scales && !epilogue->blocks;
}

/* A single matrix is given without a batch. */
static int rank_of(const gx_gemm_desc *desc) {
    return desc->d->shape[0] == 1 ? 2 : 3;
}

static void add_steps(dnnl_primitive_attr_t attributes, const gx_gemm_desc *desc) {
    dnnl_post_ops_t steps = NULL;
    REQUIRE_DNNL(dnnl_post_ops_create(&steps));
    for (const gx_step *step = desc->steps; step < desc->steps + desc->step_count; step++) {
        if (!step->operand) {
            REQUIRE_DNNL(dnnl_post_ops_append_eltwise(steps, step_kinds[step->op],
                                                      step->op == GX_STEP_SILU, 0));
            continue;
        }
        dnnl_memory_desc_t operand = onednn_describe(step->operand, rank_of(desc), false);
        REQUIRE_DNNL(dnnl_post_ops_append_binary(steps, step_kinds[step->op], operand));
        dnnl_memory_desc_destroy(operand);
    }
    REQUIRE_DNNL(dnnl_primitive_attr_set_post_ops(attributes, steps));
    dnnl_post_ops_destroy(steps);
}

/* NULL if oneDNN has no implementation. */
static dnnl_primitive_desc_t choose(dnnl_engine_t engine, const gx_gemm_desc *desc, bool packed_b) {
    const int rank = rank_of(desc);
    dnnl_memory_desc_t a = onednn_describe(desc->a, rank, false),
                       b = onednn_describe(desc->b, rank, packed_b),
                       d = onednn_describe(desc->d, rank, false),
                       bias = desc->bias ? onednn_describe(desc->bias, rank, false) : NULL;
    dnnl_primitive_attr_t attributes = NULL;
    REQUIRE_DNNL(dnnl_primitive_attr_create(&attributes));
    REQUIRE_DNNL(dnnl_primitive_attr_set_scratchpad_mode(attributes, dnnl_scratchpad_mode_user));
    if (desc->step_count > 0)
        add_steps(attributes, desc);
    dnnl_primitive_desc_t chosen = NULL;
    if (dnnl_matmul_primitive_desc_create(&chosen, engine, a, b, bias, d, attributes) !=
        dnnl_success)
        chosen = NULL;
    dnnl_primitive_attr_destroy(attributes);
    dnnl_memory_desc_destroy(a);
    dnnl_memory_desc_destroy(b);
    dnnl_memory_desc_destroy(d);
    dnnl_memory_desc_destroy(bias);
    return chosen;
}

static void pack_weights(onednn_state *self, const_dnnl_primitive_desc_t chosen,
                         const gx_gemm_desc *desc) {
    const gx_tensor *b = desc->b;
    dnnl_memory_desc_t plain_desc = onednn_describe(b, rank_of(desc), false);
    dnnl_memory_t plain = NULL;
    REQUIRE_DNNL(dnnl_memory_create(&plain, plain_desc, self->engine, b->data));
    dnnl_memory_t packed = onednn_attach(self, chosen, DNNL_ARG_WEIGHTS, DNNL_MEMORY_ALLOCATE);

    dnnl_primitive_desc_t reorder_desc = NULL;
    dnnl_primitive_t reorder = NULL;
    REQUIRE_DNNL(dnnl_reorder_primitive_desc_create(
        &reorder_desc, plain_desc, self->engine,
        dnnl_primitive_desc_query_md(chosen, dnnl_query_weights_md, 0), self->engine, NULL));
    REQUIRE_DNNL(dnnl_primitive_create(&reorder, reorder_desc));
    const dnnl_exec_arg_t arguments[] = {{DNNL_ARG_FROM, plain}, {DNNL_ARG_TO, packed}};
    REQUIRE_DNNL(dnnl_primitive_execute(reorder, self->stream, COUNT(arguments), arguments));
    REQUIRE_DNNL(dnnl_stream_wait(self->stream));

    dnnl_primitive_destroy(reorder);
    dnnl_primitive_desc_destroy(reorder_desc);
    dnnl_memory_destroy(plain);
    dnnl_memory_desc_destroy(plain_desc);
}

static void *prepare(const workload *work, bool packed_b, int variant, gx_stream stream) {
    (void)stream;
    if (variant > 0)
        return NULL;
    onednn_state *self = onednn_open();
    gemm_tensors tensors;
    const gx_gemm_desc desc = gemm_spec_describe(&work->spec, &work->sets[0], &tensors);
    dnnl_primitive_desc_t chosen = choose(self->engine, &desc, packed_b);
    if (!chosen) {
        onednn_release(self);
        return NULL;
    }
    REQUIRE_DNNL(dnnl_primitive_create(&self->primitive, chosen));
    onednn_attach(self, chosen, DNNL_ARG_SRC, desc.a->data);
    if (packed_b)
        pack_weights(self, chosen, &desc);
    else
        onednn_attach(self, chosen, DNNL_ARG_WEIGHTS, desc.b->data);
    onednn_attach(self, chosen, DNNL_ARG_DST, desc.d->data);
    onednn_attach(self, chosen, DNNL_ARG_SCRATCHPAD, DNNL_MEMORY_ALLOCATE);
    if (desc.bias)
        onednn_attach(self, chosen, DNNL_ARG_BIAS, desc.bias->data);
    for (int i = 0; i < desc.step_count; i++)
        if (desc.steps[i].operand)
            onednn_attach(self, chosen, DNNL_ARG_ATTR_MULTIPLE_POST_OP(i) | DNNL_ARG_SRC_1,
                          desc.steps[i].operand->data);
    dnnl_primitive_desc_destroy(chosen);
    return self;
}

const contender onednn_peer = {.name = "oneDNN",
                               .rated = true,
                               .version = version,
                               .takes = takes,
                               .prepare = prepare,
                               .run = onednn_run,
                               .release = onednn_release};
