#include "reference/gemm_operands.h"

#include "core/dtype.h"
#include "core/status.h"
#include "core/tensor.h"
#include "ops/gemm_validate.h"

/* Lines `tensor` up with the last dimensions of a D of rank `rank`. */
static gx_status broadcast(gxi_operand operand, const gx_tensor *tensor, int rank,
                           gx_tensor *view) {
    static int8_t zero = 0;
    *view = (gx_tensor){.data = &zero, .dtype = GX_I8, .layout = GX_STRIDED, .rank = rank};
    if (!tensor)
        return GX_OK;
    if (!tensor->data)
        return GXI_INVALID("%s: data is NULL; it must point to host memory",
                           gxi_operand_name(operand));
    if ((uintptr_t)tensor->data % (uintptr_t)gxi_dtype(tensor->dtype)->alignment != 0)
        return GXI_INVALID("%s: address %p is not aligned to its %s elements",
                           gxi_operand_name(operand), tensor->data, gx_dtype_name(tensor->dtype));

    gx_tensor resolved;
    GXI_TRY(gx_tensor_resolve(tensor, &resolved));
    view->data = resolved.data;
    view->dtype = resolved.dtype;
    for (int back = 1; back <= resolved.rank && back <= rank; back++) {
        const int64_t length = resolved.shape[resolved.rank - back];
        view->shape[rank - back] = length;
        view->strides[rank - back] = length == 1 ? 0 : resolved.strides[resolved.rank - back];
    }
    return GX_OK;
}

gx_status gxi_ref_gemm_open(const gx_gemm_desc *desc, gxi_ref_gemm *gemm) {
    GXI_REQUIRE(desc);
    if (desc->packed_b)
        return GXI_INVALID("packed_b: the reference reads plain tensors; give the original B as b");
    gxi_gemm_problem checked;
    GXI_TRY(gxi_gemm_validate(desc, &checked));

    const gx_tensor *d = desc->d;
    *gemm = (gxi_ref_gemm){.m = checked.m,
                           .n = checked.n,
                           .alpha = checked.alpha,
                           .beta = checked.beta,
                           .a_dtype = checked.operand[GXI_A].dtype,
                           .b_dtype = checked.operand[GXI_B].dtype,
                           .sum = checked.sum,
                           .conjugate_a = checked.operand[GXI_A].conjugated,
                           .conjugate_b = checked.operand[GXI_B].conjugated};
    if (gxi_tensor_elements(d) == 0)
        return GX_OK;
    gemm->batch = checked.batch;
    gemm->k = gxi_scalar_is(gemm->alpha, 0) ? 0 : checked.k;

    const gx_tensor *used[GXI_OPERAND_COUNT] = {[GXI_D] = d};
    if (!gxi_scalar_is(gemm->beta, 0))
        used[GXI_C] = desc->c;
    if (gemm->k > 0) {
        used[GXI_A] = desc->a;
        used[GXI_B] = desc->b;
        used[GXI_A_ZERO] = desc->a_zero_point;
        used[GXI_B_ZERO] = desc->b_zero_point;
    }
    for (gxi_operand operand = 0; operand < GXI_OPERAND_COUNT; operand++)
        GXI_TRY(broadcast(operand, used[operand], d->rank, &gemm->operand[operand]));
    return GX_OK;
}

gxi_ref_matrix gxi_ref_gemm_matrix(const gxi_ref_gemm *gemm, gxi_operand operand, int64_t batch) {
    const gx_tensor *tensor = &gemm->operand[operand];
    const int64_t *shape = gemm->operand[GXI_D].shape;
    int64_t offset = 0;
    for (int axis = tensor->rank - 3; axis >= 0; axis--) {
        offset += batch % shape[axis] * tensor->strides[axis];
        batch /= shape[axis];
    }
    return (gxi_ref_matrix){.data = (char *)tensor->data +
                                    offset * (int64_t)gx_dtype_size(tensor->dtype),
                            .dtype = tensor->dtype,
                            .row_stride = tensor->strides[tensor->rank - 2],
                            .col_stride = tensor->strides[tensor->rank - 1]};
}
