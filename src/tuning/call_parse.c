/* Reads a call's line back. */
#include "core/arithmetic.h"
#include "core/dtype.h"
#include "core/status.h"
#include "core/tensor.h"
#include "tuning/fields.h"
#include "tuning/span.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_TENSORS = 16 + 5 * GX_MAX_STEPS, POOL_LISTS = 5, LONGEST_NAME = 63 };

#define SPACES " \t\r\n"
#define NAME_LETTERS "abcdefghijklmnopqrstuvwxyz0123456789._"

/* Each field is set once, which bounds these arrays. */
typedef struct parsed_call {
    gx_call call;
    gx_step steps[GX_MAX_STEPS];
    gx_tensor tensors[MOST_TENSORS];
    int64_t scalars[MOST_TENSORS], lists[POOL_LISTS][GX_MAX_POOL_AXES];
    gx_call_operand operands[MOST_TENSORS];
    int tensor_count, list_count, list_lengths[POOL_LISTS];
    char algorithm[LONGEST_NAME + 1];
} parsed_call;

/* Reads up to `room` numbers with `between` them, and returns how many. `text` moves past them. */
static int read_numbers(const char **text, char between, int64_t *values, int room) {
    for (int count = 0; count < room;) {
        const char *digits = *text + (count > 0);
        char *end;
        errno = 0;
        values[count] = strtoll(digits, &end, 10);
        if (end == digits || errno != 0)
            return count;
        *text = end;
        if (++count == room || *end != between)
            return count;
    }
    return 0;
}

static int read_all_numbers(const char *text, int64_t *values, int room) {
    const int count = read_numbers(&text, ',', values, room);
    return *text ? 0 : count;
}

static bool read_dtype(const char **text, gx_tensor *tensor) {
    for (tensor->dtype = GX_I8; gx_dtype_name(tensor->dtype); tensor->dtype++) {
        const size_t length = strlen(gx_dtype_name(tensor->dtype));
        if (strncmp(*text, gx_dtype_name(tensor->dtype), length) != 0)
            continue;
        const bool is_in_quads = strncmp(*text + length, "x4", 2) == 0;
        tensor->layout = is_in_quads ? GX_INT8X4 : GX_ROW_MAJOR;
        *text += length + 2 * is_in_quads;
        return *(*text)++ == ':';
    }
    return false;
}

/* DTYPE:SHAPE[:STRIDES][@OFFSET] */
static bool read_view(const char *text, gx_tensor *tensor, int64_t *offset) {
    if (!read_dtype(&text, tensor) ||
        (tensor->rank = read_numbers(&text, 'x', tensor->shape, GX_MAX_RANK)) == 0)
        return false;
    if (*text == ':') {
        text++;
        tensor->layout = tensor->layout == GX_INT8X4 ? GX_INT8X4 : GX_STRIDED;
        if (read_numbers(&text, ',', tensor->strides, GX_MAX_RANK) != tensor->rank)
            return false;
    }
    return !*text ||
           (*text == '@' && read_all_numbers(text + 1, offset, 1) == 1 && *offset >= 0 &&
            *offset < GXI_KEPT_ALIGNMENT && *offset % gxi_dtype(tensor->dtype)->alignment == 0);
}

static bool read_tensor(parsed_call *self, const char *name, const char *text,
                        const gx_tensor **field) {
    const int index = self->tensor_count++;
    gx_tensor *tensor = &self->tensors[index];
    *field = tensor;
    if (read_all_numbers(text, &self->scalars[index], 1) == 1) {
        *tensor = (gx_tensor){.data = &self->scalars[index], .dtype = GX_I64};
        return true;
    }
    int64_t offset = 0;
    if (!read_view(text, tensor, &offset))
        return false;
    /* Far enough apart that the few operands of a quantization cannot seem to overlap. */
    const uintptr_t address = (uintptr_t)(index % 7 + 1) * 4 * GXI_MAX_SPAN + (uintptr_t)offset;
    tensor->data = (void *)address; // NOLINT(performance-no-int-to-ptr)
    self->operands[self->call.operand_count++] = (gx_call_operand){.name = name, .tensor = tensor};
    return true;
}

static bool read_step(parsed_call *self, const char *text) {
    gx_gemm_desc *desc = &self->call.gemm;
    for (gx_step_op op = GX_STEP_ADD; gx_step_name(op); op++) {
        if (strcmp(text, gx_step_name(op)) == 0 && desc->step_count < GX_MAX_STEPS) {
            desc->steps = self->steps;
            self->steps[desc->step_count++].op = op;
            return true;
        }
    }
    return false;
}

static bool read_value(parsed_call *self, const gxi_field *field, void *place, const char *text) {
    int64_t number;
    switch (field->kind) {
    case GXI_FIELD_TENSOR:
        return !*(const gx_tensor **)place && read_tensor(self, field->name, text, place);
    case GXI_FIELD_STEPS:
        return read_step(self, text);
    case GXI_FIELD_FLAG:
    case GXI_FIELD_NUMBER:
        if (read_all_numbers(text, &number, 1) != 1 || number < 0 || number > INT16_MAX)
            return false;
        *(int *)place = (int)number;
        return true;
    case GXI_FIELD_AXES:
        if (*(const int64_t **)place)
            return false;
        *(const int64_t **)place = self->lists[self->list_count];
        number = read_all_numbers(text, self->lists[self->list_count], GX_MAX_POOL_AXES);
        self->list_lengths[self->list_count++] = (int)number;
        return number > 0;
    case GXI_FIELD_PAIR:
        return read_all_numbers(text, place, 2) == 2;
    case GXI_FIELD_BLOCKS:
        return read_all_numbers(text, place, GX_MAX_RANK) > 0;
    default:
        if (!*text || text[strspn(text, NAME_LETTERS)] || strlen(text) > LONGEST_NAME)
            return false;
        *(const char **)place = memcpy(self->algorithm, text, strlen(text) + 1);
        return true;
    }
}

static const gxi_field *find_field(const gxi_field *fields, const char *word) {
    const size_t length = strcspn(word, "=");
    for (; fields->name && word[length]; fields++)
        if (strlen(fields->name) == length && strncmp(word, fields->name, length) == 0)
            return fields;
    return NULL;
}

static gx_status read_word(parsed_call *self, const char *word) {
    const gxi_call_form *form = &gxi_call_forms[self->call.kind];
    const gxi_field *field = find_field(form->fields, word);
    char *owner = (char *)&self->call;
    if (!field && self->call.gemm.step_count > 0) {
        field = find_field(gxi_step_fields, word);
        owner = (char *)&self->steps[self->call.gemm.step_count - 1];
    }
    if (!field)
        return GXI_INVALID("\"%.60s\" is no field of a %s", word, form->name);
    if (!read_value(self, field, owner + field->offset, strchr(word, '=') + 1))
        return GXI_INVALID("\"%.60s\" is given twice or is malformed%s", word,
                           field->kind == GXI_FIELD_TENSOR
                               ? "; a tensor is DTYPE:SHAPE[:STRIDES][@OFFSET], as in i8:64x32:1,64"
                               : "");
    return GX_OK;
}

static gx_status find_spans(parsed_call *self) {
    gx_gemm_desc strided = self->call.gemm;
    strided.pointer_arrays = 0;
    for (gx_call_operand *operand = self->operands;
         operand < self->operands + self->call.operand_count; operand++) {
        gx_tensor view;
        if (operand->tensor->layout == GX_INT8X4)
            GXI_TRY(
                gxi_view_in_memory(&strided, operand->tensor == strided.a ? GXI_A : GXI_B, &view));
        else
            GXI_TRY(gxi_tensor_resolve(operand->name, operand->tensor, &view));
        const gxi_span span = gxi_span_of(&view);
        operand->bytes = span.bytes;
        operand->offset = span.offset;
    }
    return GX_OK;
}

static gx_status read_words(parsed_call *self, char *text) {
    char *rest;
    const char *word = strtok_r(text, SPACES, &rest);
    gx_call *call = &self->call;
    while (word && (int)call->kind < GXI_CALL_KINDS &&
           strcmp(word, gxi_call_forms[call->kind].name) != 0)
        call->kind++;
    if (!word || (int)call->kind == GXI_CALL_KINDS)
        return GXI_INVALID("\"%.60s\" is not gemm, max_pool, max_pool_backward, quantize, "
                           "dequantize or quantize_dynamic",
                           word ? word : "");
    while ((word = strtok_r(NULL, SPACES, &rest)))
        GXI_TRY(read_word(self, word));
    for (int i = 0; i < self->list_count && call->pool.x; i++)
        if (self->list_lengths[i] != call->pool.x->rank - 2)
            return GXI_INVALID("a list has %d numbers, but x has %d spatial axes",
                               self->list_lengths[i], call->pool.x->rank - 2);
    GXI_TRY(gxi_check_call(call));
    if (call->packs_b &&
        (call->gemm.b->layout == GX_INT8X4 || call->gemm.pointer_arrays & GX_POINTERS_B))
        return GXI_INVALID("packed: B is in int8x4, or is an array of pointers");
    call->operands = self->operands;
    return find_spans(self);
}

gx_status gx_call_parse(const char *text, gx_call **call) {
    GXI_REQUIRE(call);
    *call = NULL;
    GXI_REQUIRE(text);
    parsed_call *self = calloc(1, sizeof *self);
    char *words = strdup(text);
    const gx_status status = self && words
                                 ? read_words(self, words)
                                 : GXI_FAIL(GX_ERROR_OUT_OF_MEMORY, "no host memory for a call");
    free(words);
    if (status == GX_OK)
        *call = &self->call;
    else
        free(self);
    return status;
}

void gx_call_destroy(gx_call *parsed) {
    free(parsed);
}
