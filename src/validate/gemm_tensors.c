#include "validate/gemm_tensors.h"

#include "core/dtype.h"
#include "core/packed.h"
#include "core/status.h"
#include "core/tensor.h"

#include <inttypes.h>

gx_status gxi_gemm_resolve(gxi_operand operand, const gx_tensor *tensor, gx_tensor *view) {
    const char *name = gxi_operand_name(operand);
    if (!tensor)
        return GXI_INVALID("%s is missing: a GEMM needs a, d, and b or packed_b", name);
    GXI_TRY(gxi_tensor_resolve(name, tensor, view));
    const int lowest_rank = operand == GXI_C ? 1 : 2;
    if (view->rank < lowest_rank)
        return GXI_INVALID("%s: rank %d is too low; it needs at least %d", name, view->rank,
                           lowest_rank);
    return GX_OK;
}

static bool has_matrices(const gx_tensor *tensor) {
    return tensor && tensor->rank >= 2 && tensor->rank <= GX_MAX_RANK;
}

/* As bytes, it is row-major with a row for each quad of k. */
static gx_status resolve_quads(gxi_operand operand, const gx_tensor *tensor, gx_tensor *view) {
    const char *name = gxi_operand_name(operand);
    const int last = tensor->rank - 1, along_k = last - (operand == GXI_B),
              across = last - (operand == GXI_A);
    const int64_t k = tensor->shape[along_k], lines = tensor->shape[across];
    const int64_t leading = tensor->strides[along_k] ? tensor->strides[along_k] : lines;
    if (tensor->dtype != GX_I8 && tensor->dtype != GX_U8)
        return GXI_INVALID("%s: layout GX_INT8X4 needs the dtype i8 or u8", name);
    if (k < 0 || k % 4 != 0)
        return GXI_INVALID("%s: k is %" PRId64 ", but layout GX_INT8X4 needs a multiple of 4", name,
                           k);
    if (lines < 0 || leading < lines || leading > GXI_MAX_SPAN ||
        (tensor->strides[across] != 0 && tensor->strides[across] != 1))
        return GXI_INVALID("%s: under GX_INT8X4 the stride along k is ld, at least %" PRId64
                           ", and the other is 1; they are %" PRId64 " and %" PRId64,
                           name, lines, leading, tensor->strides[across]);
    gx_tensor bytes = *tensor;
    bytes.layout = GX_ROW_MAJOR;
    bytes.shape[last - 1] = k / 4;
    bytes.strides[last - 1] = 4 * leading;
    bytes.shape[last] = 4 * lines;
    bytes.strides[last] = 1;
    /* A lone row's stride would be ignored, but packed matrices are still k * ld apart. */
    int inner = last - 2;
    while (inner > 0 && bytes.shape[inner] == 1)
        inner--;
    if (k == 4 && inner >= 0 && bytes.strides[inner] == 0)
        bytes.strides[inner] = 4 * leading;
    GXI_TRY(gxi_tensor_resolve(name, &bytes, view));
    view->shape[along_k] = k;
    view->strides[along_k] = 4 * leading;
    view->shape[across] = lines;
    view->strides[across] = 4;
    return GX_OK;
}

static gx_status resolve_strided(gxi_operand operand, const gx_tensor *tensor, gx_tensor *view) {
    return operand <= GXI_B && has_matrices(tensor) && tensor->layout == GX_INT8X4
               ? resolve_quads(operand, tensor, view)
               : gxi_gemm_resolve(operand, tensor, view);
}

/* The array and one matrix are resolved apart. */
static gx_status resolve_pointers(gxi_operand operand, const gx_tensor *tensor, gx_tensor *view) {
    const char *name = gxi_operand_name(operand);
    if (!has_matrices(tensor))
        return GXI_INVALID(
            "pointer_arrays: it names %s, which is absent or has no rank from 2 to %d", name,
            GX_MAX_RANK);
    const int axes = tensor->rank - 2;
    gx_tensor whole = {.dtype = GX_I64, .rank = tensor->rank}, array, matrix = *tensor;
    for (int dim = 0; dim < tensor->rank; dim++)
        whole.shape[dim] = tensor->shape[dim];
    GXI_TRY(gxi_tensor_resolve(name, &whole, &array)); /* bounds the count of all elements */
    whole.rank = axes;
    GXI_TRY(gxi_tensor_resolve(name, &whole, &array));
    matrix.rank = 2;
    for (int dim = 0; dim < 2; dim++) {
        matrix.shape[dim] = tensor->shape[axes + dim];
        matrix.strides[dim] = tensor->strides[axes + dim];
    }
    gx_tensor resolved;
    GXI_TRY(resolve_strided(operand, &matrix, &resolved));
    *view = array;
    view->data = tensor->data;
    view->dtype = tensor->dtype;
    view->rank = tensor->rank;
    view->strides[axes] = resolved.strides[0];
    view->strides[axes + 1] = resolved.strides[1];
    return GX_OK;
}

gx_status gxi_gemm_resolve_given(const gx_gemm_desc *desc, gxi_operand operand, gx_tensor *view) {
    const gx_tensor *tensor = gxi_gemm_tensor(desc, operand);
    return gxi_gemm_is_pointer_array(desc, operand) ? resolve_pointers(operand, tensor, view)
                                                    : resolve_strided(operand, tensor, view);
}

gx_status gxi_gemm_resolve_factors(const gx_gemm_desc *desc, gx_tensor *a, gx_tensor *b) {
    if (desc->packed_b && (desc->b || gxi_gemm_is_pointer_array(desc, GXI_B)))
        return GXI_INVALID("B: both %s and packed_b are set; give one of them",
                           desc->b ? "b" : "GX_POINTERS_B");
    GXI_TRY(gxi_gemm_resolve_given(desc, GXI_A, a));
    if (desc->packed_b)
        *b = desc->packed_b->view;
    else
        GXI_TRY(gxi_gemm_resolve_given(desc, GXI_B, b));
    const int64_t columns = a->shape[a->rank - 1], rows = b->shape[b->rank - 2];
    if (rows != columns)
        return GXI_INVALID("B: shape %s has %" PRId64 " rows, but A's shape %s has %" PRId64
                           " columns; both are k and must be equal",
                           gxi_tensor_shape_text(b).text, rows, gxi_tensor_shape_text(a).text,
                           columns);
    return GX_OK;
}

gx_status gxi_gemm_check_steps(const gx_gemm_desc *desc) {
    if (desc->step_count < 0 || desc->step_count > GX_MAX_STEPS)
        return GXI_INVALID("step_count: %" PRId64 " is not from 0 to %d", desc->step_count,
                           GX_MAX_STEPS);
    if (desc->step_count > 0 && !desc->steps)
        return GXI_INVALID("steps is NULL, but step_count is %" PRId64, desc->step_count);
    return GX_OK;
}

static void *data_of(const gx_tensor *tensor) {
    return tensor ? tensor->data : NULL;
}

gx_gemm_buffers gx_gemm_buffers_of(const gx_gemm_desc *desc) {
    gx_gemm_buffers buffers = {.packed_b = desc->packed_b,
                               .layernorm_gamma = data_of(gxi_gemm_tensor(desc, GXI_GAMMA)),
                               .layernorm_beta = data_of(gxi_gemm_tensor(desc, GXI_SHIFT))};
#define COPY(operand, field) buffers.field = data_of(desc->field);
    GXI_EACH_FIELD(COPY)
#undef COPY
    for (int i = 0; i < desc->step_count; i++)
        buffers.steps[i] = data_of(desc->steps[i].operand);
    return buffers;
}
