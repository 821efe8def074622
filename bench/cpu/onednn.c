#include "cpu/onednn.h"

static const dnnl_data_type_t data_types[DTYPE_COUNT] = {
    [GX_I8] = dnnl_s8,   [GX_U8] = dnnl_u8,     [GX_I32] = dnnl_s32,
    [GX_F16] = dnnl_f16, [GX_BF16] = dnnl_bf16, [GX_F32] = dnnl_f32};

dnnl_data_type_t onednn_type(gx_dtype dtype) {
    return data_types[dtype];
}

onednn_state *onednn_open(void) {
    onednn_state *self = allocate_or_exit(sizeof *self);
    *self = (onednn_state){0};
    REQUIRE_DNNL(dnnl_engine_create(&self->engine, dnnl_cpu, 0));
    REQUIRE_DNNL(dnnl_stream_create(&self->stream, self->engine, dnnl_stream_default_flags));
    return self;
}

dnnl_memory_desc_t onednn_describe(const gx_tensor *tensor, int rank, bool any_format) {
    gx_tensor view;
    require_ok(gx_tensor_resolve(tensor, &view));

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

dnnl_memory_t onednn_attach(onednn_state *self, const_dnnl_primitive_desc_t chosen, int argument,
                            void *data) {
    dnnl_memory_t memory = NULL;
    REQUIRE_DNNL(dnnl_memory_create(
        &memory, dnnl_primitive_desc_query_md(chosen, dnnl_query_exec_arg_md, argument),
        self->engine, data));
    self->arguments[self->argument_count++] = (dnnl_exec_arg_t){argument, memory};
    return memory;
}

void onednn_release(void *state) {
    onednn_state *self = state;
    for (int i = 0; i < self->argument_count; i++)
        dnnl_memory_destroy(self->arguments[i].memory);
    dnnl_primitive_destroy(self->primitive);
    dnnl_stream_destroy(self->stream);
    dnnl_engine_destroy(self->engine);
    free(self);
}

bool onednn_run(void *state, const void *set, gx_stream stream) {
    (void)set, (void)stream;
    const onednn_state *self = state;
    return dnnl_primitive_execute(self->primitive, self->stream, self->argument_count,
                                  self->arguments) == dnnl_success &&
           dnnl_stream_wait(self->stream) == dnnl_success;
}
