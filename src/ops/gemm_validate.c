#include "ops/gemm_validate.h"

#include "core/dtype.h"
#include "core/overlap.h"
#include "core/status.h"
#include "core/tensor.h"
#include "ops/packed.h"

#include <inttypes.h>

static int64_t rows_of(const gx_tensor *view) {
    return view->shape[view->rank - 2];
}

static int64_t cols_of(const gx_tensor *view) {
    return view->shape[view->rank - 1];
}

static gx_status resolve_typed(gxi_operand operand, const gx_tensor *tensor, gx_dtype one,
                               gx_dtype other, int lowest_rank, gx_tensor *view) {
    const char *name = gxi_operand_name(operand);
    if (!tensor)
        return GXI_INVALID("%s is missing: a GEMM needs a, d, and b or packed_b", name);
    GXI_TRY(gxi_tensor_resolve(name, tensor, view));
    if (view->dtype != one && view->dtype != other)
        return GXI_INVALID("%s: dtype %s is not supported; A and B may each be i8 or u8, and C and "
                           "D may each be i32 or i64",
                           name, gx_dtype_name(view->dtype));
    if (view->rank < lowest_rank)
        return GXI_INVALID("%s: rank %d is too low; it needs at least %d", name, view->rank,
                           lowest_rank);
    return GX_OK;
}

gx_status gxi_gemm_resolve_factor(gxi_operand operand, const gx_tensor *tensor, gx_tensor *view) {
    return resolve_typed(operand, tensor, GX_I8, GX_U8, 2, view);
}

void gxi_gemm_take_batch(gxi_gemm_problem *problem, const gx_tensor *view) {
    problem->batch_rank = view->rank - 2;
    problem->batch = 1;
    for (int axis = 0; axis < problem->batch_rank; axis++) {
        problem->batch_shape[axis] = view->shape[axis];
        problem->batch *= view->shape[axis];
    }
}

gx_tensor gxi_gemm_operand_view(const gxi_gemm_problem *problem, gxi_operand operand, void *data) {
    const gxi_matrix *matrix = &problem->operand[operand];
    const int rank = problem->batch_rank + 2;
    gx_tensor view = {.data = data, .dtype = matrix->dtype, .layout = GX_STRIDED, .rank = rank};
    for (int axis = 0; axis < problem->batch_rank; axis++) {
        view.shape[axis] = problem->batch_shape[axis];
        view.strides[axis] = matrix->batch_stride[axis];
    }
    view.shape[rank - 2] = gxi_gemm_rows(problem, operand);
    view.strides[rank - 2] = matrix->row_stride;
    view.shape[rank - 1] = gxi_gemm_cols(problem, operand);
    view.strides[rank - 1] = matrix->col_stride;
    return view;
}

gx_status gxi_gemm_take_operand(gxi_gemm_problem *problem, gxi_operand operand,
                                const gx_tensor *view) {
    const gx_tensor wanted = gxi_gemm_operand_view(problem, operand, NULL);
    int64_t strides[GX_MAX_RANK] = {0};
    for (int dim = 0; dim < view->rank; dim++) {
        const int place = dim + wanted.rank - view->rank;
        if (place < 0 || (view->shape[dim] != 1 && view->shape[dim] != wanted.shape[place]))
            return GXI_INVALID("%s: shape %s does not broadcast to %s", gxi_operand_name(operand),
                               gxi_tensor_shape_text(view).text,
                               gxi_tensor_shape_text(&wanted).text);
        strides[place] = view->shape[dim] == 1 ? 0 : view->strides[dim];
    }
    gxi_matrix *matrix = &problem->operand[operand];
    matrix->dtype = view->dtype;
    matrix->misaligned = (uintptr_t)view->data % 16 != 0;
    for (int axis = 0; axis < problem->batch_rank; axis++)
        matrix->batch_stride[axis] = strides[axis];
    matrix->row_stride = rows_of(&wanted) == 1 ? 1 : strides[wanted.rank - 2];
    matrix->col_stride = cols_of(&wanted) == 1 ? 1 : strides[wanted.rank - 1];
    return GX_OK;
}

/* An absent scalar leaves `value` as it is. */
static gx_status read_scalar(const char *name, const gx_tensor *tensor, int64_t *value) {
    if (!tensor)
        return GX_OK;
    gx_tensor view;
    GXI_TRY(gxi_tensor_resolve(name, tensor, &view));
    if (view.rank != 0)
        return GXI_INVALID("%s: rank %d is not that of a scalar; it must be 0", name, view.rank);
    if (!view.data)
        return GXI_INVALID("%s: data is NULL; a scalar's value is read from host memory", name);
    *value = gxi_load_integer(view.data, view.dtype);
    return GX_OK;
}

static gx_status take_zero_point(gxi_gemm_problem *problem, gxi_operand operand,
                                 const gx_tensor *tensor, int32_t *scalar) {
    if (!tensor)
        return GX_OK;
    const char *name = gxi_operand_name(operand);
    const gxi_operand factor = operand == GXI_A_ZERO ? GXI_A : GXI_B;
    const gx_dtype dtype = problem->operand[factor].dtype;
    const gxi_dtype_traits *traits = gxi_dtype(dtype);
    if (tensor->rank == 0) {
        int64_t value = 0;
        GXI_TRY(read_scalar(name, tensor, &value));
        if (value < traits->lowest || value > traits->highest)
            return GXI_INVALID("%s: %" PRId64 " is outside the range of %s, %" PRId64
                               " to %" PRId64,
                               name, value, traits->name, traits->lowest, traits->highest);
        *scalar = (int32_t)value;
        return GX_OK;
    }
    gx_tensor view;
    GXI_TRY(gxi_tensor_resolve(name, tensor, &view));
    if (view.dtype != dtype)
        return GXI_INVALID("%s: dtype %s is not %s, the dtype of %s", name,
                           gx_dtype_name(view.dtype), traits->name, gxi_operand_name(factor));
    return gxi_gemm_take_operand(problem, operand, &view);
}

static gx_status take_product(const gx_gemm_desc *desc, gxi_gemm_problem *problem) {
    if (desc->b && desc->packed_b)
        return GXI_INVALID("B: both b and packed_b are set; give one of them");
    gx_tensor a, b, d;
    GXI_TRY(gxi_gemm_resolve_factor(GXI_A, desc->a, &a));
    if (desc->packed_b)
        b = desc->packed_b->view;
    else
        GXI_TRY(gxi_gemm_resolve_factor(GXI_B, desc->b, &b));
    GXI_TRY(resolve_typed(GXI_D, desc->d, GX_I32, GX_I64, 2, &d));

    if (rows_of(&b) != cols_of(&a))
        return GXI_INVALID("B: shape %s has %" PRId64 " rows, but A's shape %s has %" PRId64
                           " columns; both are k and must be equal",
                           gxi_tensor_shape_text(&b).text, rows_of(&b),
                           gxi_tensor_shape_text(&a).text, cols_of(&a));
    if (rows_of(&d) != rows_of(&a) || cols_of(&d) != cols_of(&b))
        return GXI_INVALID("D: shape %s must end in (%" PRId64 ", %" PRId64
                           "), the rows of A and the columns of B",
                           gxi_tensor_shape_text(&d).text, rows_of(&a), cols_of(&b));
    if (gxi_tensor_elements(&d) != 0 && gxi_overlaps_itself(&d))
        return GXI_INVALID("D: its strides make it overlap itself; each element of an output needs "
                           "an address of its own");

    problem->m = rows_of(&a);
    problem->n = cols_of(&b);
    problem->k = cols_of(&a);
    problem->packed_b = desc->packed_b && desc->packed_b->opaque;
    gxi_gemm_take_batch(problem, &d);
    GXI_TRY(gxi_gemm_take_operand(problem, GXI_A, &a));
    GXI_TRY(gxi_gemm_take_operand(problem, GXI_B, &b));
    return gxi_gemm_take_operand(problem, GXI_D, &d);
}

gx_status gxi_gemm_validate(const gx_gemm_desc *desc, gxi_gemm_problem *problem) {
    *problem = (gxi_gemm_problem){.alpha = 1, .beta = 1};
    GXI_TRY(gxi_check_reserved("gx_gemm_desc", desc->reserved, sizeof desc->reserved));
    GXI_TRY(take_product(desc, problem));
    GXI_TRY(read_scalar("alpha", desc->alpha, &problem->alpha));
    GXI_TRY(read_scalar("beta", desc->beta, &problem->beta));
    if (desc->c) {
        gx_tensor c;
        GXI_TRY(resolve_typed(GXI_C, desc->c, GX_I32, GX_I64, 1, &c));
        GXI_TRY(gxi_gemm_take_operand(problem, GXI_C, &c));
    } else if (desc->beta && problem->beta != 0) {
        return GXI_INVALID("beta: it is %" PRId64 ", but there is no C to multiply; to add to D, "
                           "pass D as c too",
                           problem->beta);
    } else {
        problem->beta = 0;
    }
    GXI_TRY(take_zero_point(problem, GXI_A_ZERO, desc->a_zero_point, &problem->a_zero));
    return take_zero_point(problem, GXI_B_ZERO, desc->b_zero_point, &problem->b_zero);
}
