/* Quantization straight from its formulas, one element at a time. */
#include "reference/quantize_reference.h"

#include "core/dtype.h"
#include "core/status.h"
#include "core/tensor.h"
#include "reference/float_elements.h"
#include "validate/quantize_validate.h"

#include <math.h>
#include <stdlib.h>

typedef struct range {
    float lowest, highest; /* 0 is always within */
    bool has_fault;
} range;

static float load(const void *element, gx_dtype dtype) {
    return (float)gxi_ref_load_part(&(gxi_ref_matrix){.data = (void *)element, .dtype = dtype}, 0,
                                    0, 0);
}

static void store(void *element, gx_dtype dtype, float value) {
    const gxi_dtype_traits *traits = gxi_dtype(dtype);
    if (traits->kind == GXI_INTEGER)
        *(uint8_t *)element =
            (uint8_t)(int)fminf(fmaxf(value, (float)traits->lowest), (float)traits->highest);
    else
        gxi_ref_store_number(&(gxi_ref_matrix){.data = element, .dtype = dtype}, 0, 0,
                             (gxi_ref_number){value, 0});
}

void gxi_ref_quantize(float x, float scale, int32_t zero, gx_dtype dtype, void *q) {
    const float quotient = x / scale;
    if (gxi_dtype(dtype)->kind != GXI_INTEGER)
        store(q, dtype, quotient);
    else
        store(q, dtype, (isnan(quotient) ? 0 : rintf(quotient)) + (float)zero);
}

/* Where each operand has what belongs to one element of x. */
typedef struct place {
    char *at[GXI_QUANTIZE_OPERANDS];
    int64_t slice; /* in the row-major order of the scales */
} place;

static place place_of(const gxi_quantize_call *call, const int64_t *index) {
    place found = {0};
    for (gxi_quantize_operand operand = 0; operand < GXI_QUANTIZE_OPERANDS; operand++) {
        const gx_tensor *view = &call->view[operand];
        int64_t offset = 0;
        for (int dim = 0; dim < view->rank; dim++) {
            const int64_t own = operand < GXI_SCALE     ? index[dim]
                                : view->shape[dim] == 1 ? 0
                                                        : index[dim] / call->block[dim];
            offset += own * view->strides[dim];
            if (operand == GXI_SCALE)
                found.slice = found.slice * view->shape[dim] + own;
        }
        if (view->data)
            found.at[operand] = (char *)view->data + offset * (int64_t)gx_dtype_size(view->dtype);
    }
    return found;
}

static void unravel(const gx_tensor *view, int64_t number, int64_t *index) {
    for (int dim = view->rank - 1; dim >= 0; dim--) {
        index[dim] = number % view->shape[dim];
        number /= view->shape[dim];
    }
}

static place place_of_element(const gxi_quantize_call *call, int64_t number) {
    int64_t index[GX_MAX_RANK] = {0};
    unravel(&call->view[GXI_X], number, index);
    return place_of(call, index);
}

static void convert(gx_quantize_op op, const gxi_quantize_call *call, place element) {
    const gx_dtype wide = call->view[GXI_X].dtype, narrow = call->view[GXI_Q].dtype;
    const float scale = element.at[GXI_SCALE] ? load(element.at[GXI_SCALE], GX_F32) : call->scale;
    const int32_t zero =
        element.at[GXI_ZERO] ? (int32_t)load(element.at[GXI_ZERO], narrow) : call->zero;
    if (op == GX_DEQUANTIZE)
        store(element.at[GXI_X], wide, (load(element.at[GXI_Q], narrow) - (float)zero) * scale);
    else
        gxi_ref_quantize(load(element.at[GXI_X], wide), scale, zero, narrow, element.at[GXI_Q]);
}

static void write_scale(const gxi_quantize_call *call, int64_t slice, range found) {
    int64_t index[GX_MAX_RANK] = {0};
    unravel(&call->view[GXI_SCALE], slice, index);
    for (int dim = 0; dim < GX_MAX_RANK; dim++)
        index[dim] *= call->block[dim];
    const place first = place_of(call, index);
    const gx_dtype narrow = call->view[GXI_Q].dtype;
    const float width = found.highest - found.lowest;
    float scale = !first.at[GXI_ZERO]
                      ? fmaxf(found.highest, -found.lowest) / gxi_quantized_limit(narrow)
                  : isinf(width) ? found.highest / 255 - found.lowest / 255
                                 : width / 255;
    scale = found.has_fault ? NAN : scale == 0 ? 1 : scale;
    *(float *)first.at[GXI_SCALE] = scale;
    if (first.at[GXI_ZERO])
        store(first.at[GXI_ZERO], narrow,
              found.has_fault ? 0 : rintf((float)gxi_dtype(narrow)->lowest - found.lowest / scale));
}

static gx_status find_scales(const gxi_quantize_call *call) {
    const gx_tensor *x = &call->view[GXI_X];
    const int64_t slices = gxi_tensor_elements(&call->view[GXI_SCALE]);
    range *ranges = calloc((size_t)slices, sizeof *ranges);
    if (!ranges)
        return GXI_FAIL(GX_ERROR_OUT_OF_MEMORY,
                        "the reference has no memory for each scale's range");
    for (int64_t i = 0, count = gxi_tensor_elements(x); i < count; i++) {
        const place element = place_of_element(call, i);
        const float value = load(element.at[GXI_X], x->dtype);
        range *own = &ranges[element.slice];
        *own = (range){value < own->lowest ? value : own->lowest,
                       value > own->highest ? value : own->highest,
                       own->has_fault || !isfinite(value)};
    }
    for (int64_t slice = 0; slice < slices; slice++)
        write_scale(call, slice, ranges[slice]);
    free(ranges);
    return GX_OK;
}

gx_status gx_quantize_reference(gx_quantize_op op, const gx_quantize_desc *desc) {
    GXI_REQUIRE(desc);
    if ((unsigned)op > GX_QUANTIZE_DYNAMIC)
        return GXI_INVALID("op: %d is not GX_QUANTIZE, GX_DEQUANTIZE or GX_QUANTIZE_DYNAMIC",
                           (int)op);
    gxi_quantize_call call;
    GXI_TRY(gxi_quantize_validate(op, desc, &call));
    if (call.writes_nothing)
        return GX_OK;
    gxi_ref_prepare_floats();
    if (op == GX_QUANTIZE_DYNAMIC)
        GXI_TRY(find_scales(&call));
    const int64_t count = gxi_tensor_elements(&call.view[GXI_X]);
#pragma omp parallel for if (count > 1 << 20)
    for (int64_t i = 0; i < count; i++)
        convert(op, &call, place_of_element(&call, i));
    return GX_OK;
}
