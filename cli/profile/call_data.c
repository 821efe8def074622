#include "profile/call_data.h"

#include "common/number.h"
#include "common/shape.h"
#include "common/util.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    BOUNDARY = 256,
    SPOILED_BYTE = 0x5a,
    DRAWN_ELEMENTS = 1000003 /* then they repeat, which is quicker; a prime matches no row length */
};

/* So that sums of random bytes come out near 1, and random floats span most of a byte. */
#define INTEGER_SCALE 0.005

double bytes_of_call(const gx_call *call) {
    double bytes = 0;
    for (int i = 0; i < call->operand_count; i++)
        bytes += (double)min64((int64_t)dense_bytes(call->operands[i].tensor),
                               (int64_t)call->operands[i].bytes);
    return bytes;
}

double operations_of_call(const gx_call *call) {
    const gx_tensor *a = call->gemm.a;
    return call->kind != GX_CALL_GEMM
               ? 0
               : (is_complex(a->dtype) ? 8 : 2) * (double)element_count(call->gemm.d) *
                     (double)a->shape[a->rank - 1];
}

static bool is_output(const gx_call *call, const gx_tensor *tensor) {
    switch (call->kind) {
    case GX_CALL_GEMM:
        return tensor == call->gemm.d;
    case GX_CALL_MAX_POOL:
    case GX_CALL_MAX_POOL_BACKWARD:
        return (tensor == call->pool.x) == (call->kind == GX_CALL_MAX_POOL_BACKWARD);
    case GX_CALL_QUANTIZE_DYNAMIC:
        return tensor != call->quantize.x;
    default:
        return tensor == (call->kind == GX_CALL_QUANTIZE ? call->quantize.q : call->quantize.x);
    }
}

static number draw(random_source *random, gx_dtype dtype, call_values values, double scale) {
    if (scale != 0)
        return (number){scale * (1 + number_draw(random, GX_F64).real / 2), 0};
    if (values == CALL_SMALL_INTEGERS)
        return (number){(double)random_between(random, dtype == GX_U8 ? 0 : -5, 5), 0};
    if (dtype == GX_U8)
        return (number){(double)random_between(random, 0, UINT8_MAX), 0};
    return values == CALL_ZEROS ? (number){0} : number_draw(random, dtype);
}

static void fill(const call_data *self, int index, call_values values) {
    const gx_call_operand *operand = &self->call->operands[index];
    const gx_dtype dtype = operand->tensor->dtype;
    const gx_tensor *a = self->call->gemm.a;
    const double scale = !strstr(operand->name, "scale")                           ? 0
                         : a && (!is_integer(a->dtype) || operand->name[0] == 'o') ? 1
                                                                                   : INTEGER_SCALE;
    const size_t size = gx_dtype_size(dtype), period = DRAWN_ELEMENTS * size;
    unsigned char *host = self->operands[index].host;
    random_source random = {(uint64_t)index};
    memset(host, 0, operand->offset % size);
    for (size_t at = operand->offset % size; at + size <= operand->bytes; at += size) {
        if (at < period)
            number_store(host + at, dtype, draw(&random, dtype, values, scale));
        else
            memcpy(host + at, host + at - period, size);
    }
}

static size_t matrices_in(const gx_tensor *tensor) {
    gx_tensor batch = *tensor;
    batch.rank -= 2;
    return (size_t)element_count(&batch);
}

static bool is_pointer_array(const call_data *self, const gx_tensor *tensor) {
    const gx_gemm_desc *desc = &self->call->gemm;
    const gx_tensor *const matrices[] = {desc->a, self->b, desc->c, desc->d};
    for (int i = 0; i < COUNT(matrices); i++)
        if (tensor == matrices[i] && self->pointer_arrays & GX_POINTERS_A << i)
            return true;
    return false;
}

static void make_pointers(const call_data *self, const gx_call_operand *operand,
                          operand_data *data) {
    gx_tensor batch = *operand->tensor;
    if (batch.layout != GX_INT8X4) /* whose line has all its strides */
        require_ok(gx_tensor_resolve(operand->tensor, &batch));
    const size_t count = matrices_in(&batch), all = count * (size_t)self->set_count;
    batch.rank -= 2;
    void **pointers = (void **)allocate_or_exit(all * sizeof *pointers);
    for (size_t i = 0; i < all; i++) {
        batch.data = data->device + i / count * data->set_bytes + operand->offset;
        pointers[i] = element_at(&batch, (int64_t)(i % count));
    }
    require_ok(gx_malloc(self->context, all * sizeof *pointers, (void **)&data->pointers));
    require_ok(gx_copy_to_device(self->context, (void *)data->pointers, (void *)pointers,
                                 all * sizeof *pointers));
    free((void *)pointers);
}

void call_data_bind(call_data *self, int set) {
    gx_call *call = self->call;
    for (int i = 0; i < call->operand_count; i++) {
        const operand_data *data = &self->operands[i];
        gx_tensor *tensor = call->operands[i].tensor;
        if (set == CALL_ON_HOST)
            tensor->data = data->host + call->operands[i].offset;
        else if (data->pointers)
            tensor->data = (void *)(data->pointers + (size_t)set * matrices_in(tensor));
        else
            tensor->data = data->device + (size_t)set * data->set_bytes + call->operands[i].offset;
    }
    call->gemm.pointer_arrays = set == CALL_ON_HOST ? 0 : self->pointer_arrays;
    call->gemm.packed_b = set == CALL_ON_HOST ? NULL : self->packed[set];
    call->gemm.b = call->gemm.packed_b ? NULL : self->b;
}

static void put_on_device(call_data *self, int index) {
    const gx_call_operand *operand = &self->call->operands[index];
    operand_data *data = &self->operands[index];
    require_ok(gx_malloc(self->context, data->set_bytes * (size_t)self->set_count,
                         (void **)&data->device));
    for (size_t set = 0; set < (size_t)self->set_count && !data->is_output; set++)
        require_ok(gx_copy_to_device(self->context, data->device + set * data->set_bytes,
                                     data->host, operand->bytes));
    if (is_pointer_array(self, operand->tensor))
        make_pointers(self, operand, data);
}

void call_data_open(call_data *self, gx_context *context, gx_call *call, call_values values,
                    int sets) {
    *self = (call_data){context, call, call->gemm.pointer_arrays, sets, .b = call->gemm.b};
    self->operands = allocate_or_exit((size_t)call->operand_count * sizeof *self->operands);
    for (int i = 0; i < call->operand_count; i++) {
        const gx_call_operand *operand = &call->operands[i];
        self->operands[i] = (operand_data){is_output(call, operand->tensor),
                                           (size_t)round_up((int64_t)operand->bytes, BOUNDARY),
                                           .host = allocate_or_exit(operand->bytes)};
        if (!self->operands[i].is_output || call->kind == GX_CALL_MAX_POOL_BACKWARD)
            fill(self, i, values);
    }
    call_data_bind(self, CALL_ON_HOST);
    if (call->kind == GX_CALL_MAX_POOL_BACKWARD) { /* for indices that a forward pass would give */
        gx_pool_desc forward = call->pool;
        gx_tensor y = *forward.y;
        y.layout = GX_ROW_MAJOR;
        memset(y.strides, 0, sizeof y.strides);
        y.data = allocate_or_exit(dense_bytes(&y));
        forward.y = &y;
        require_ok(gx_pool_reference(GX_POOL_FORWARD, &forward));
        free(y.data);
    }
    for (int i = 0; i < call->operand_count; i++)
        put_on_device(self, i);
    for (int set = 0; set < sets && call->packs_b; set++) {
        call_data_bind(self, set);
        require_ok(gx_pack_b(context, self->b, NULL, &self->packed[set]));
    }
    require_ok(gx_synchronize(context, NULL));
    call_data_bind(self, 0);
}

void call_data_close(call_data *self) {
    call_data_bind(self, CALL_ON_HOST);
    self->call->gemm.pointer_arrays = self->pointer_arrays;
    for (int i = 0; i < self->call->operand_count; i++) {
        free(self->operands[i].host);
        gx_free(self->context, self->operands[i].device);
        gx_free(self->context, (void *)self->operands[i].pointers);
    }
    for (int set = 0; set < self->set_count; set++)
        gx_packed_destroy(self->packed[set]);
    free(self->operands);
}

static void *spoiled_copy(const gx_call_operand *operand, void *block) {
    return memset(block, is_integer(operand->tensor->dtype) ? SPOILED_BYTE : NAN_BYTE,
                  operand->bytes);
}

void call_data_spoil(call_data *self) {
    for (int i = 0; i < self->call->operand_count; i++) {
        const gx_call_operand *operand = &self->call->operands[i];
        if (!self->operands[i].is_output)
            continue;
        void *block = spoiled_copy(operand, allocate_or_exit(operand->bytes));
        require_ok(
            gx_copy_to_device(self->context, self->operands[i].device, block, operand->bytes));
        free(block);
    }
}

void call_data_fetch(call_data *self) {
    self->has_reference = false;
    for (int i = 0; i < self->call->operand_count; i++)
        if (self->operands[i].is_output)
            require_ok(gx_copy_to_host(self->context, self->operands[i].host,
                                       self->operands[i].device, self->call->operands[i].bytes));
}

static void run_reference(call_data *self) {
    const gx_call *call = self->call;
    for (int i = 0; i < call->operand_count; i++)
        if (self->operands[i].is_output)
            spoiled_copy(&call->operands[i], self->operands[i].host);
    require_ok(call->kind < GX_CALL_QUANTIZE
                   ? gx_pool_reference((gx_pool_pass)(call->kind - GX_CALL_MAX_POOL), &call->pool)
                   : gx_quantize_reference((gx_quantize_op)(call->kind - GX_CALL_QUANTIZE),
                                           &call->quantize));
    self->has_reference = true;
}

/* For the operations whose every bit is fixed. */
static bool has_references_bytes(call_data *self, char *why, size_t room) {
    if (!self->has_reference)
        run_reference(self);
    bool is_right = true;
    for (int i = 0; i < self->call->operand_count && is_right; i++) {
        const gx_call_operand *operand = &self->call->operands[i];
        if (!self->operands[i].is_output)
            continue;
        void *found = allocate_or_exit(operand->bytes);
        require_ok(gx_copy_to_host(self->context, found, self->operands[i].device, operand->bytes));
        is_right = memcmp(found, self->operands[i].host, operand->bytes) == 0;
        if (!is_right)
            snprintf(why, room, "%s differs from the reference's", operand->name);
        free(found);
    }
    return is_right;
}

static bool is_the_product(call_data *self, char *why, size_t room) {
    call_data_fetch(self);
    const gx_status status = gx_gemm_verify(&self->call->gemm);
    if (status == GX_ERROR_MISMATCH)
        snprintf(why, room, "%s", gx_last_error());
    else
        require_ok(status);
    return status == GX_OK;
}

bool call_data_verify(call_data *self, char *why, size_t room) {
    call_data_bind(self, CALL_ON_HOST);
    const bool is_right =
        (self->call->kind == GX_CALL_GEMM ? is_the_product : has_references_bytes)(self, why, room);
    call_data_bind(self, 0);
    return is_right;
}
