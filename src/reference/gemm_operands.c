#include "reference/gemm_operands.h"

#include "core/dtype.h"
#include "core/status.h"
#include "core/tensor.h"
#include "validate/gemm_tensors.h"
#include "validate/gemm_validate.h"

static gx_status check_address(gxi_operand operand, const void *data, gx_dtype dtype) {
    return gxi_check_address(gxi_operand_name(operand), data, (size_t)gxi_dtype(dtype)->alignment);
}

static gx_status check_pointers(gxi_operand operand, const gx_tensor *view) {
    GXI_TRY(check_address(operand, view->data, GX_I64));
    gx_tensor array = *view;
    array.rank -= 2;
    for (int64_t i = 0; i < gxi_tensor_elements(&array); i++)
        GXI_TRY(check_address(operand, ((void **)view->data)[i], view->dtype));
    return GX_OK;
}

static bool is_read(const gx_gemm_desc *desc, const gxi_ref_gemm *gemm, gxi_operand operand) {
    if (operand == GXI_C)
        return !gxi_scalar_is(gemm->beta, 0);
    if (operand == GXI_A_SCALE || operand == GXI_B_SCALE)
        return !gxi_scalar_is(gemm->alpha, 0) && !gxi_gemm_names_blocks(desc);
    if (operand == GXI_A_BLOCKS || operand == GXI_B_BLOCKS)
        return gemm->k > 0 && gxi_gemm_names_blocks(desc);
    return operand == GXI_D || operand >= GXI_BIAS || (operand < GXI_ALPHA && gemm->k > 0);
}

/* Lines the operand up with the last dimensions of D. */
static gx_status broadcast(const gx_gemm_desc *desc, gxi_operand operand, gxi_ref_gemm *gemm) {
    static int8_t zero = 0;
    const int rank = desc->d->rank;
    const gx_tensor *tensor = gxi_gemm_tensor(desc, operand);
    gx_tensor *view = &gemm->operand[operand], resolved;
    *view = (gx_tensor){.data = &zero, .dtype = GX_I8, .layout = GX_STRIDED, .rank = rank};
    if (!tensor || !is_read(desc, gemm, operand))
        return GX_OK;
    GXI_TRY(operand <= GXI_D ? gxi_gemm_resolve_given(desc, operand, &resolved)
                             : gx_tensor_resolve(tensor, &resolved));
    gemm->pointers[operand] = gxi_gemm_is_pointer_array(desc, operand);
    gemm->quads[operand] = tensor->layout == GX_INT8X4;
    GXI_TRY(gemm->pointers[operand] ? check_pointers(operand, &resolved)
                                    : check_address(operand, tensor->data, tensor->dtype));
    view->data = resolved.data;
    view->dtype = resolved.dtype;
    for (int back = 1; back <= resolved.rank && back <= rank; back++) {
        const int64_t length = resolved.shape[resolved.rank - back];
        view->shape[rank - back] = length;
        view->strides[rank - back] = length == 1 ? 0 : resolved.strides[resolved.rank - back];
    }
    return GX_OK;
}

/* Here the device's memory is the host's. */
static gx_status read_multiplier(gxi_operand operand, const gx_tensor *tensor, gxi_scalar *value) {
    if (!tensor || tensor->rank == 0)
        return GX_OK;
    GXI_TRY(check_address(operand, tensor->data, tensor->dtype));
    *value = gxi_load_scalar(tensor->data, tensor->dtype);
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
                           .desc = desc,
                           .layernorm =
                               checked.chain.layernorm ? &desc->steps[desc->step_count - 1] : NULL,
                           .chain = checked.chain.dtype,
                           .tf32 = checked.math == GX_MATH_TF32,
                           .conjugate_a = checked.operand[GXI_A].conjugated,
                           .conjugate_b = checked.operand[GXI_B].conjugated};
    if (gxi_tensor_elements(d) == 0)
        return GX_OK;
    gemm->batch = checked.batch;
    GXI_TRY(read_multiplier(GXI_ALPHA, desc->alpha, &gemm->alpha));
    GXI_TRY(read_multiplier(GXI_BETA, desc->beta, &gemm->beta));
    gemm->k = gxi_scalar_is(gemm->alpha, 0) ? 0 : checked.k;
    for (gxi_operand operand = 0; operand < GXI_OPERAND_COUNT; operand++)
        GXI_TRY(broadcast(desc, operand, gemm));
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
    void *data = gemm->pointers[operand]
                     ? ((void **)tensor->data)[offset]
                     : (char *)tensor->data + offset * (int64_t)gx_dtype_size(tensor->dtype);
    return (gxi_ref_matrix){.data = data,
                            .dtype = tensor->dtype,
                            .row_stride = tensor->strides[tensor->rank - 2],
                            .col_stride = tensor->strides[tensor->rank - 1],
                            .row_quads = gemm->quads[operand] && operand == GXI_B,
                            .col_quads = gemm->quads[operand] && operand == GXI_A};
}
