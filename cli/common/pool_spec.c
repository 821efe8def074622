#include "common/pool_spec.h"

#include "common/shape.h"
#include "common/util.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

pool_indices pool_indices_parse(const char *name) {
    static const pool_indices known[] = {
        {"plane", GX_INDEX_IN_PLANE, GX_I32},   {"plane64", GX_INDEX_IN_PLANE, GX_I64},
        {"buffer", GX_INDEX_IN_BUFFER, GX_I32}, {"buffer64", GX_INDEX_IN_BUFFER, GX_I64},
        {"window", GX_INDEX_IN_WINDOW, GX_U8},  {"none", GX_INDEX_IN_PLANE, GX_NO_DTYPE}};
    for (int i = 0; i < COUNT(known); i++)
        if (strcmp(name, known[i].name) == 0)
            return known[i];
    fatal(EXIT_BAD_INPUT, "--indices: '%s' is not plane, plane64, buffer, buffer64, window or none",
          name);
}

const char *pool_pass_name(gx_pool_pass pass) {
    return pass == GX_POOL_FORWARD ? "forward" : "backward";
}

gx_pool_desc pool_spec_describe(const pool_spec *spec, const gx_pool_buffers *buffers,
                                gx_tensor *tensors) {
    gx_tensor *x = &tensors[POOL_X], *y = &tensors[POOL_Y], *indices = &tensors[POOL_INDICES];
    const gx_pool_desc desc = {.x = x,
                               .y = y,
                               .indices = spec->indices.dtype == GX_NO_DTYPE ? NULL : indices,
                               .window = spec->window,
                               .stride = spec->stride,
                               .dilation = spec->dilation,
                               .pad_before = spec->before,
                               .pad_after = spec->after,
                               .index_kind = spec->indices.kind,
                               .ceil_mode = spec->ceil_mode,
                               .ignore_nan = spec->ignore_nan};
    *x = *y = (gx_tensor){.dtype = spec->dtype,
                          .layout = spec->channels_last ? GX_CHANNELS_LAST : GX_ROW_MAJOR,
                          .rank = spec->rank};
    memcpy(x->shape, spec->shape, sizeof spec->shape);
    require_ok(gx_pool_shape(&desc, y->shape));
    *indices = *y;
    indices->dtype = spec->indices.dtype;
    if (buffers) {
        x->data = buffers->x;
        y->data = buffers->y;
        indices->data = buffers->indices;
    }
    return desc;
}

double pool_spec_bytes(const pool_spec *spec) {
    gx_tensor tensors[POOL_OPERANDS];
    pool_spec_describe(spec, NULL, tensors);
    double bytes = 0;
    for (int op = 0; op < POOL_OPERANDS; op++)
        bytes += (double)dense_bytes(&tensors[op]);
    return bytes;
}

list_text list_text_of(const int64_t *values, int count) {
    list_text list = {""};
    for (int i = 0, used = 0; i < count; i++)
        used += snprintf(list.text + used, sizeof list.text - (size_t)used, "%s%" PRId64,
                         i ? "," : "", values[i]);
    return list;
}
