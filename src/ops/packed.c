#include "core/packed.h"

#include "core/backend.h"
#include "core/host_memory.h"
#include "core/status.h"
#include "core/tensor.h"
#include "validate/gemm_tensors.h"
#include "validate/gemm_types.h"
#include "validate/gemm_validate.h"

/* Describes the copy in `packed`, and reduces `source` to the matrices that differ. */
static gx_status lay_out(gx_packed *packed, gx_tensor *source, int64_t *bytes) {
    const int rank = source->rank;
    const gxi_packed_format format = packed->context->backend->packed_format(
        packed->context, source->dtype, source->shape[rank - 2], source->shape[rank - 1]);
    packed->opaque = format.col_stride == 0;
    packed->view = *source;
    packed->view.data = NULL;
    packed->view.strides[rank - 2] = 1;
    packed->view.strides[rank - 1] = format.col_stride;
    const int64_t unit = packed->opaque ? 1 : gxi_dtype(source->dtype)->size;
    int64_t count = 1;
    *bytes = format.matrix_bytes + format.sums_bytes;
    for (int axis = rank - 3; axis >= 0; axis--) {
        if (source->strides[axis] == 0)
            source->shape[axis] = 1;
        packed->view.strides[axis] =
            source->shape[axis] == 1 ? 0 : count * format.matrix_bytes / unit;
        count *= source->shape[axis];
        if (__builtin_mul_overflow(*bytes, source->shape[axis], bytes))
            return GXI_FAIL(GX_ERROR_OUT_OF_MEMORY, "B: shape %s is too large to pack",
                            gxi_tensor_shape_text(&packed->view).text);
    }
    packed->sums_at = format.sums_bytes ? count * format.matrix_bytes : 0;
    return GX_OK;
}

static gx_status fill(gx_packed *packed, const gx_tensor *b, gx_stream stream) {
    gx_context *context = packed->context;
    gx_tensor source;
    GXI_TRY(gxi_gemm_resolve(GXI_B, b, &source));
    if (!(gxi_gemm_b_dtypes() & GXI_ONLY(source.dtype)))
        return GXI_INVALID("B: dtype %s is not supported; it may be %s",
                           gx_dtype_name(source.dtype),
                           gxi_dtype_set_text(gxi_gemm_b_dtypes()).text);
    const bool empty = gxi_tensor_elements(&source) == 0;
    int64_t bytes;
    GXI_TRY(lay_out(packed, &source, &bytes));
    if (empty)
        return GX_OK;
    GXI_TRY(gxi_check_address("B", source.data, (size_t)gxi_dtype(source.dtype)->alignment));
    gxi_gemm_problem problem = {.k = source.shape[source.rank - 2],
                                .n = source.shape[source.rank - 1],
                                .packed_sums = packed->sums_at};
    gxi_gemm_take_batch(&problem, &source);
    GXI_TRY(gxi_gemm_take_operand(&problem, GXI_B, &source));
    GXI_TRY(context->backend->allocate(context, (size_t)bytes, &packed->view.data));
    return context->backend->pack_b(context, &problem, source.data, packed->view.data, stream);
}

gx_status gx_pack_b(gx_context *context, const gx_tensor *b, gx_stream stream, gx_packed **packed) {
    GXI_REQUIRE(packed);
    *packed = NULL;
    GXI_REQUIRE(context);
    GXI_REQUIRE(b);
    gx_packed *made;
    GXI_TRY(gxi_allocate(&context->allocator, sizeof *made, "a packed B", (void **)&made));
    *made = (gx_packed){.context = context};
    const gx_status status = fill(made, b, stream);
    if (status == GX_OK)
        *packed = made;
    else
        gx_packed_destroy(made);
    return status;
}

void gx_packed_destroy(gx_packed *packed) {
    if (!packed)
        return;
    gx_free(packed->context, packed->view.data);
    gxi_release(&packed->context->allocator, packed);
}
