#include "tuning/span.h"

#include "core/arithmetic.h"
#include "core/status.h"
#include "core/tensor.h"
#include "validate/gemm_tensors.h"

gxi_span gxi_span_of(const gx_tensor *view) {
    const int64_t size = (int64_t)gx_dtype_size(view->dtype);
    int64_t before = 0, after = size;
    for (int dim = 0; dim < view->rank && gxi_has_elements(view); dim++) {
        const int64_t reach = (view->shape[dim] - 1) * view->strides[dim] * size;
        *(reach < 0 ? &before : &after) += gxi_abs(reach);
    }
    const size_t offset = (size_t)gxi_round_up(before, GXI_KEPT_ALIGNMENT) +
                          (uintptr_t)view->data % GXI_KEPT_ALIGNMENT;
    return (gxi_span){offset + (size_t)after, offset};
}

gx_status gxi_view_in_memory(const gx_gemm_desc *desc, gxi_operand operand, gx_tensor *view) {
    GXI_TRY(gxi_gemm_resolve_given(desc, operand, view));
    const int last = view->rank - 1;
    if (gxi_gemm_tensor(desc, operand)->layout == GX_INT8X4) {
        const int along_k = last - (operand == GXI_B), across = last - (operand == GXI_A);
        view->shape[along_k] /= 4;
        view->shape[across] *= 4;
        view->strides[across] = 1;
    }
    if (!gxi_gemm_is_pointer_array(desc, operand))
        return GX_OK;
    view->data = NULL;
    const gx_tensor matrix = {.dtype = view->dtype,
                              .rank = 2,
                              .shape = {view->shape[last - 1], view->shape[last]},
                              .strides = {view->strides[last - 1], view->strides[last]}};
    const int64_t room = gxi_round_up((int64_t)gxi_span_of(&matrix).bytes, GXI_KEPT_ALIGNMENT) /
                         (int64_t)gx_dtype_size(view->dtype);
    for (int dim = 0; dim < last - 1; dim++)
        if (__builtin_mul_overflow(view->strides[dim], room, &view->strides[dim]))
            return GXI_INVALID("%s: its matrices are too large together",
                               gxi_operand_name(operand));
    return gxi_tensor_resolve(gxi_operand_name(operand), view, view);
}
