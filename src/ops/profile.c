/* Times one algorithm without touching the caller's outputs. */
#include "core/host_memory.h"
#include "core/tensor.h"
#include "ops/pool_plan.h"
#include "tuning/span.h"
#include "validate/gemm_tensors.h"
#include "validate/gemm_validate.h"

typedef struct stand_ins {
    gx_context *context;
    int count;
    void *blocks[2];
    gx_tensor tensors[2];
} stand_ins;

static gx_status allocate(stand_ins *self, const gx_tensor *view, gx_tensor **made) {
    const gxi_span span = gxi_span_of(view);
    GXI_TRY(gx_malloc(self->context, span.bytes, &self->blocks[self->count]));
    *made = &self->tensors[self->count];
    **made = *view;
    (*made)->data = (char *)self->blocks[self->count++] + span.offset;
    return GX_OK;
}

static gx_status point_to_matrices(stand_ins *self, gx_tensor *d) {
    gx_tensor batch = *d, *array;
    batch.rank -= 2;
    const int64_t count = gxi_tensor_elements(&batch);
    GXI_TRY(allocate(
        self, &(gx_tensor){.dtype = GX_I64, .rank = 1, .shape = {count}, .strides = {1}}, &array));
    char **addresses;
    GXI_TRY(gxi_allocate(&self->context->allocator, ((size_t)count + 1) * sizeof *addresses,
                         "an array of pointers", (void **)&addresses));
    for (int64_t i = 0; i < count; i++) {
        int64_t offset = 0;
        for (int64_t dim = batch.rank - 1, rest = i; dim >= 0; rest /= batch.shape[dim--])
            offset += rest % batch.shape[dim] * batch.strides[dim];
        addresses[i] = (char *)d->data + offset * (int64_t)gx_dtype_size(d->dtype);
    }
    const gx_status status = gx_copy_to_device(self->context, array->data, (const void *)addresses,
                                               (size_t)count * sizeof *addresses);
    gxi_release(&self->context->allocator, (void *)addresses);
    d->data = array->data;
    return status;
}

static gx_status time_gemm(stand_ins *self, gx_gemm_desc desc, gx_plan **plan, double *seconds) {
    gx_tensor view, *d;
    GXI_TRY(gx_gemm_plan(self->context, &desc, plan));
    GXI_TRY(gxi_view_in_memory(&desc, GXI_D, &view));
    GXI_TRY(allocate(self, &view, &d));
    if (gxi_gemm_is_pointer_array(&desc, GXI_D))
        GXI_TRY(point_to_matrices(self, d));
    desc.d = d;
    const gx_gemm_buffers buffers = gx_gemm_buffers_of(&desc);
    return gx_gemm_time(*plan, &buffers, 1, seconds);
}

static gx_status time_pool(stand_ins *self, gx_pool_pass pass, const gx_pool_desc *desc,
                           gx_plan **plan, double *seconds) {
    GXI_TRY(gx_pool_plan(self->context, pass, desc, plan));
    gx_pool_buffers buffers = gxi_pool_buffers_of(desc);
    void **const places[] = {&buffers.x, &buffers.y, &buffers.indices};
    for (int operand = GXI_POOL_X; operand <= GXI_POOL_INDICES; operand++) {
        const gx_tensor *view = &((const gxi_pool_plan *)*plan)->call.view[operand];
        gx_tensor *made;
        if (view->rank > 0 && gxi_pool_writes(pass, operand)) {
            GXI_TRY(allocate(self, view, &made));
            *places[operand] = made->data;
        }
    }
    return gx_pool_time(*plan, &buffers, 1, seconds);
}

static gx_status conclude(const stand_ins *self, gx_status status, gx_plan *plan,
                          gx_profile *profile) {
    profile->is_valid = status == GX_OK;
    if (plan)
        profile->algorithm = gx_plan_algorithm(plan);
    if (status != GX_OK)
        (void)snprintf(profile->reason, sizeof profile->reason, "%s", gx_last_error());
    gx_plan_destroy(plan);
    for (int i = 0; i < self->count; i++)
        gx_free(self->context, self->blocks[i]);
    return status == GX_ERROR_INVALID_ARGUMENT ? status : GX_OK;
}

gx_status gx_gemm_profile(gx_context *context, const gx_gemm_desc *desc, gx_profile *profile) {
    GXI_REQUIRE(desc);
    GXI_REQUIRE(profile);
    *profile = (gx_profile){.algorithm = desc->algorithm ? desc->algorithm : "none"};
    stand_ins outputs = {.context = context};
    gx_plan *plan = NULL;
    const gx_status status = time_gemm(&outputs, *desc, &plan, &profile->seconds);
    return conclude(&outputs, status, plan, profile);
}

gx_status gx_pool_profile(gx_context *context, gx_pool_pass pass, const gx_pool_desc *desc,
                          gx_profile *profile) {
    GXI_REQUIRE(desc);
    GXI_REQUIRE(profile);
    *profile = (gx_profile){.algorithm = desc->algorithm ? desc->algorithm : "none"};
    stand_ins outputs = {.context = context};
    gx_plan *plan = NULL;
    const gx_status status = time_pool(&outputs, pass, desc, &plan, &profile->seconds);
    return conclude(&outputs, status, plan, profile);
}
