/* Writes a call as a line. Calls that plan alike get the same line, however they were described. */
#include "tuning/call_text.h"

#include "core/packed.h"
#include "core/scalar.h"
#include "core/status.h"
#include "core/tensor.h"
#include "tuning/fields.h"
#include "tuning/span.h"
#include "validate/gemm_tensors.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

typedef struct line {
    const gx_call *call;
    char *text;
    size_t used;
} line;

__attribute__((format(printf, 2, 3))) static void add(line *self, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const size_t room = GX_CALL_TEXT_BYTES - self->used;
    const size_t wanted = (size_t)vsnprintf(self->text + self->used, room, format, arguments);
    self->used += wanted < room ? wanted : room - 1;
    va_end(arguments);
}

static void add_numbers(line *self, const int64_t *values, int count, const char *between) {
    for (int i = 0; i < count; i++)
        add(self, "%s%" PRId64, i ? between : "", values[i]);
}

/* Plans tell only 0 and 1 from other values, and a log should hold no data. */
static int class_of(const char *name, const gx_tensor *scalar) {
    if (strcmp(name, "lowest") == 0 || strcmp(name, "highest") == 0)
        return name[0] == 'l' ? 0 : 2;
    const gxi_scalar value = gxi_load_scalar(scalar->data, scalar->dtype);
    return gxi_scalar_is(value, 0) ? 0 : gxi_scalar_is(value, 1) ? 1 : 2;
}

static void drop_leading_ones(gx_tensor *view, int least_rank) {
    for (; view->rank > least_rank && view->shape[0] == 1; view->rank--) {
        memmove(view->shape, view->shape + 1, sizeof view->shape - sizeof *view->shape);
        memmove(view->strides, view->strides + 1, sizeof view->strides - sizeof *view->strides);
    }
}

static void add_view(line *self, gx_tensor view, bool is_in_quads) {
    bool is_row_major = !is_in_quads;
    int64_t packed = 1;
    for (int dim = view.rank - 1; dim >= 0 && !is_in_quads; packed *= view.shape[dim--]) {
        is_row_major &=
            view.shape[dim] == 1 || view.strides[dim] == packed || !gxi_has_elements(&view);
        view.strides[dim] *= view.shape[dim] != 1;
    }
    add(self, "%s%s:", gx_dtype_name(view.dtype), is_in_quads ? "x4" : "");
    add_numbers(self, view.shape, view.rank, "x");
    if (!is_row_major) {
        add(self, ":");
        add_numbers(self, view.strides, view.rank, ",");
    }
    if ((uintptr_t)view.data % GXI_KEPT_ALIGNMENT != 0)
        add(self, "@%d", (int)((uintptr_t)view.data % GXI_KEPT_ALIGNMENT));
}

static gx_status add_matrices(line *self, gxi_operand operand, const gx_tensor *tensor) {
    gx_tensor view;
    GXI_TRY(gxi_view_in_memory(&self->call->gemm, operand, &view));
    const bool is_in_quads = tensor->layout == GX_INT8X4;
    if (is_in_quads) {
        memcpy(view.shape, tensor->shape, sizeof view.shape);
        memcpy(view.strides + view.rank - 2, tensor->strides + view.rank - 2,
               2 * sizeof *view.strides);
    }
    drop_leading_ones(&view, 2);
    add_view(self, view, is_in_quads);
    return GX_OK;
}

static gx_status add_tensor(line *self, const gxi_field *field, const gx_tensor *tensor) {
    const gx_call *call = self->call;
    const bool is_gemm = call->kind == GX_CALL_GEMM;
    /* The fields of one letter are GXI_A to GXI_D. */
    const int matrices = is_gemm && field->name[1] == '\0' ? GXI_A + field->name[0] - 'a' : -1;
    gx_tensor view;
    const gx_packed *packed = call->gemm.packed_b;
    if (matrices == GXI_B && (packed || (tensor && call->packs_b))) {
        const gx_tensor *source = packed ? &packed->view : tensor;
        view = (gx_tensor){.dtype = source->dtype, .rank = source->rank};
        memcpy(view.shape, source->shape, sizeof view.shape);
        tensor = &view;
    } else if (tensor && matrices >= 0) {
        add(self, " %s=", field->name);
        return add_matrices(self, (gxi_operand)matrices, tensor);
    }
    if (!tensor)
        return GX_OK;
    add(self, " %s=", field->name);
    if (tensor->rank == 0) {
        add(self, "%d", class_of(field->name, tensor));
        return GX_OK;
    }
    GXI_TRY(gxi_tensor_resolve(field->name, tensor, &view));
    if (is_gemm)
        drop_leading_ones(&view, matrices >= 0 ? 2 : 1);
    add_view(self, view, false);
    return GX_OK;
}

static gx_status add_steps(line *self) {
    const gx_gemm_desc *desc = &self->call->gemm;
    for (int i = 0; i < desc->step_count; i++) {
        const char *step = (const char *)&desc->steps[i];
        add(self, " step=%s", gx_step_name(desc->steps[i].op));
        for (const gxi_field *field = gxi_step_fields; field->name; field++)
            GXI_TRY(add_tensor(self, field, *(const gx_tensor *const *)(step + field->offset)));
    }
    return GX_OK;
}

static void add_list(line *self, const char *name, const int64_t *values, int count,
                     const int64_t *defaults) {
    if (values && memcmp(values, defaults, (size_t)count * sizeof *values) != 0) {
        add(self, " %s=", name);
        add_numbers(self, values, count, ",");
    }
}

static gx_status add_field(line *self, const gxi_field *field) {
    static const int64_t zeros[GX_MAX_RANK], ones[GX_MAX_POOL_AXES] = {1, 1, 1};
    const gx_call *call = self->call;
    const void *place = (const char *)call + field->offset;
    switch (field->kind) {
    case GXI_FIELD_TENSOR:
        return add_tensor(self, field, *(const gx_tensor *const *)place);
    case GXI_FIELD_STEPS:
        return add_steps(self);
    case GXI_FIELD_FLAG:
    case GXI_FIELD_NUMBER:
        if (*(const int *)place || (place == &call->packs_b && call->gemm.packed_b))
            add(self, " %s=%d", field->name,
                field->kind == GXI_FIELD_FLAG ? 1 : *(const int *)place);
        break;
    case GXI_FIELD_AXES:
        add_list(self, field->name, *(const int64_t *const *)place, call->pool.x->rank - 2,
                 place == &call->pool.stride     ? call->pool.window
                 : place == &call->pool.dilation ? ones
                                                 : zeros);
        break;
    case GXI_FIELD_PAIR:
    case GXI_FIELD_BLOCKS:
        add_list(self, field->name, place,
                 field->kind == GXI_FIELD_PAIR ? 2 : call->quantize.x->rank, zeros);
        break;
    case GXI_FIELD_ALGORITHM:
        if (*(const char *const *)place)
            add(self, GXI_ALGORITHM_WORD "%s", *(const char *const *)place);
    }
    return GX_OK;
}

gx_status gxi_call_text(const gx_call *call, bool with_algorithm, char *text) {
    line self = {.call = call};
    self.text = text;
    add(&self, "%s", gxi_call_forms[call->kind].name);
    for (const gxi_field *field = gxi_call_forms[call->kind].fields; field->name; field++)
        if (with_algorithm || field->kind != GXI_FIELD_ALGORITHM)
            GXI_TRY(add_field(&self, field));
    return GX_OK;
}

gx_status gx_call_text(const gx_call *call, char *text) {
    GXI_REQUIRE(call);
    GXI_REQUIRE(text);
    GXI_TRY(gxi_check_call(call));
    return gxi_call_text(call, true, text);
}
