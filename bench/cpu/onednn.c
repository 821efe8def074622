/* oneDNN's matmul primitive, created once. The CPU has one set of buffers, so they are bound then
 * too. */
#include "common/util.h"
#include "contender.h"

#include <dnnl.h>
#include <stdio.h>
#include <stdlib.h>

enum { SOURCE, WEIGHTS, DESTINATION, SCRATCHPAD, ARGUMENT_COUNT };

typedef struct onednn_state {
    dnnl_engine_t engine;
    dnnl_stream_t stream;
    dnnl_primitive_t matmul;
    dnnl_exec_arg_t arguments[ARGUMENT_COUNT];
} onednn_state;

#define REQUIRE_DNNL(call)                                                                         \
    do {                                                                                           \
        const dnnl_status_t status = (call);                                                       \
        if (status != dnnl_success)                                                                \
            fatal(EXIT_FAILURE, "%s failed with status %d", #call, (int)status);                   \
    } while (0)

static const char *version(void) {
    static char text[40];
    const dnnl_version_t *own = dnnl_version();
    snprintf(text, sizeof text, "%d.%d.%d", own->major, own->minor, own->patch);
    return text;
}

static const dnnl_data_type_t data_types[DTYPE_COUNT] = {
    [GX_I8] = dnnl_s8,   [GX_U8] = dnnl_u8,     [GX_I32] = dnnl_s32,
    [GX_F16] = dnnl_f16, [GX_BF16] = dnnl_bf16, [GX_F32] = dnnl_f32};

static bool takes(const gemm_types *types, bool packed_b) {
    (void)packed_b;
    return data_types[types->a] && data_types[types->b] && data_types[types->d];
}

/* With `any_format`, the primitive chooses the layout. */
static dnnl_memory_desc_t describe(const gx_tensor *tensor, bool any_format) {
    gx_tensor view;
    require_ok(gx_tensor_resolve(tensor, &view));
    const int rank = view.shape[0] == 1 ? 2 : 3; /* a single matrix is given without a batch */
    dnnl_dims_t shape = {0}, strides = {0};
    for (int axis = 0; axis < rank; axis++) {
        shape[axis] = view.shape[view.rank - rank + axis];
        strides[axis] = view.strides[view.rank - rank + axis];
    }
    const dnnl_data_type_t type = data_types[view.dtype];
    dnnl_memory_desc_t desc = NULL;
    if (any_format)
        REQUIRE_DNNL(
            dnnl_memory_desc_create_with_tag(&desc, rank, shape, type, dnnl_format_tag_any));
    else
        REQUIRE_DNNL(dnnl_memory_desc_create_with_strides(&desc, rank, shape, type, strides));
    return desc;
}

/* NULL if oneDNN has no implementation. */
static dnnl_primitive_desc_t choose(dnnl_engine_t engine, const gemm_tensors *tensors,
                                    bool packed_b) {
    dnnl_memory_desc_t a = describe(&tensors->a, false), b = describe(&tensors->b, packed_b),
                       d = describe(&tensors->d, false);
    dnnl_primitive_attr_t attributes = NULL;
    REQUIRE_DNNL(dnnl_primitive_attr_create(&attributes));
    REQUIRE_DNNL(dnnl_primitive_attr_set_scratchpad_mode(attributes, dnnl_scratchpad_mode_user));
    dnnl_primitive_desc_t chosen = NULL;
    if (dnnl_matmul_primitive_desc_create(&chosen, engine, a, b, NULL, d, attributes) !=
        dnnl_success)
        chosen = NULL;
    dnnl_primitive_attr_destroy(attributes);
    dnnl_memory_desc_destroy(a);
    dnnl_memory_desc_destroy(b);
    dnnl_memory_desc_destroy(d);
    return chosen;
}

static dnnl_memory_t bind(const onednn_state *self, const_dnnl_primitive_desc_t chosen,
                          dnnl_query_t which, void *data) {
    dnnl_memory_t memory = NULL;
    REQUIRE_DNNL(dnnl_memory_create(&memory, dnnl_primitive_desc_query_md(chosen, which, 0),
                                    self->engine, data));
    return memory;
}

static dnnl_memory_t pack_weights(const onednn_state *self, const_dnnl_primitive_desc_t chosen,
                                  const gx_tensor *b) {
    dnnl_memory_desc_t plain_desc = describe(b, false);
    dnnl_memory_t plain = NULL;
    REQUIRE_DNNL(dnnl_memory_create(&plain, plain_desc, self->engine, b->data));
    dnnl_memory_t packed = bind(self, chosen, dnnl_query_weights_md, DNNL_MEMORY_ALLOCATE);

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
    return packed;
}

static void release(void *state) {
    onednn_state *self = state;
    for (int i = 0; i < ARGUMENT_COUNT; i++)
        dnnl_memory_destroy(self->arguments[i].memory);
    dnnl_primitive_destroy(self->matmul);
    dnnl_stream_destroy(self->stream);
    dnnl_engine_destroy(self->engine);
    free(self);
}

static void *prepare(const workload *work, bool packed_b, int variant, gx_stream stream) {
    (void)stream;
    if (variant > 0)
        return NULL;
    onednn_state *self = allocate_or_exit(sizeof *self);
    *self = (onednn_state){0};
    REQUIRE_DNNL(dnnl_engine_create(&self->engine, dnnl_cpu, 0));
    REQUIRE_DNNL(dnnl_stream_create(&self->stream, self->engine, dnnl_stream_default_flags));
    gemm_tensors tensors;
    gemm_spec_describe(&work->spec, &work->sets[0], &tensors);
    dnnl_primitive_desc_t chosen = choose(self->engine, &tensors, packed_b);
    if (!chosen) {
        release(self);
        return NULL;
    }
    REQUIRE_DNNL(dnnl_primitive_create(&self->matmul, chosen));
    self->arguments[SOURCE] =
        (dnnl_exec_arg_t){DNNL_ARG_SRC, bind(self, chosen, dnnl_query_src_md, tensors.a.data)};
    self->arguments[WEIGHTS] = (dnnl_exec_arg_t){
        DNNL_ARG_WEIGHTS, packed_b ? pack_weights(self, chosen, &tensors.b)
                                   : bind(self, chosen, dnnl_query_weights_md, tensors.b.data)};
    self->arguments[DESTINATION] =
        (dnnl_exec_arg_t){DNNL_ARG_DST, bind(self, chosen, dnnl_query_dst_md, tensors.d.data)};
    self->arguments[SCRATCHPAD] = (dnnl_exec_arg_t){
        DNNL_ARG_SCRATCHPAD, bind(self, chosen, dnnl_query_scratchpad_md, DNNL_MEMORY_ALLOCATE)};
    dnnl_primitive_desc_destroy(chosen);
    return self;
}

static bool run(void *state, const gx_gemm_buffers *set, gx_stream stream) {
    (void)set, (void)stream;
    const onednn_state *self = state;
    return dnnl_primitive_execute(self->matmul, self->stream, ARGUMENT_COUNT, self->arguments) ==
               dnnl_success &&
           dnnl_stream_wait(self->stream) == dnnl_success;
}

const contender onednn_peer = {"oneDNN", true, version, takes, prepare, run, release};
