#include "validate/gemm_validate.h"

#include "core/dtype.h"
#include "core/overlap.h"
#include "core/packed.h"
#include "core/status.h"
#include "core/tensor.h"
#include "validate/gemm_chain.h"
#include "validate/gemm_tensors.h"
#include "validate/gemm_types.h"

#include <inttypes.h>

static int64_t rows_of(const gx_tensor *view) {
    return view->shape[view->rank - 2];
}

static int64_t cols_of(const gx_tensor *view) {
    return view->shape[view->rank - 1];
}

/* What D may be; and C, alpha and beta, which must be of the kind that the epilogue computes in. */
static gxi_dtype_set output_dtypes(const gxi_gemm_problem *problem, const gxi_gemm_types *types,
                                   gxi_operand operand) {
    if (operand == GXI_D || problem->sum != GX_I32)
        return types->outputs;
    return problem->chain.dtype == GX_F32 ? GXI_HALVES | GXI_ONLY(GX_F32) : GXI_WIDE_INTEGERS;
}

static gx_status check_output_dtype(const gxi_gemm_problem *problem, const gxi_gemm_types *types,
                                    gxi_operand operand) {
    const gxi_matrix *matrix = problem->operand;
    const gxi_dtype_set dtypes = output_dtypes(problem, types, operand);
    if (!gxi_gemm_has(problem, operand) || dtypes & GXI_ONLY(matrix[operand].dtype))
        return GX_OK;
    return GXI_INVALID("%s: dtype %s is not supported for %s by %s; it may be %s",
                       gxi_operand_name(operand), gx_dtype_name(matrix[operand].dtype),
                       gx_dtype_name(matrix[GXI_A].dtype), gx_dtype_name(matrix[GXI_B].dtype),
                       gxi_dtype_set_text(dtypes).text);
}

static gx_status take_types(const gx_gemm_desc *desc, const gxi_gemm_types *types,
                            gxi_gemm_problem *problem) {
    gxi_matrix *a = &problem->operand[GXI_A], *b = &problem->operand[GXI_B];
    problem->sum = types->sum;
    const bool is_complex = gxi_dtype(types->sum)->kind == GXI_COMPLEX;
    a->conjugated = is_complex && desc->conjugate_a;
    b->conjugated = is_complex && desc->conjugate_b;
    GXI_TRY(check_output_dtype(problem, types, GXI_D));
    GXI_TRY(gxi_gemm_take_chain(desc, problem));
    return check_output_dtype(problem, types, GXI_C);
}

static gx_status take_modes(const gx_gemm_desc *desc, gxi_gemm_problem *problem) {
    if ((unsigned)desc->math > GX_MATH_TF32)
        return GXI_INVALID("math: %d is not GX_MATH_DEFAULT, GX_MATH_FMA or GX_MATH_TF32",
                           (int)desc->math);
    problem->batch_invariant = desc->batch_invariant && problem->sum != GX_I32;
    if (gxi_has_f32_parts(problem->operand[GXI_A].dtype))
        problem->math = problem->batch_invariant ? GX_MATH_FMA : desc->math;
    return GX_OK;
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

/* Alpha or beta. An absent one leaves `value` as it is. */
static gx_status take_multiplier(gxi_gemm_problem *problem, const gxi_gemm_types *types,
                                 gxi_operand operand, const gx_tensor *tensor, gxi_scalar *value) {
    if (!tensor)
        return GX_OK;
    const char *name = gxi_operand_name(operand);
    if (tensor->rank == 0)
        return gxi_read_scalar(name, tensor, problem->chain.dtype == GX_F32 ? GX_F32 : problem->sum,
                               value);
    gx_tensor view;
    GXI_TRY(gxi_tensor_resolve(name, tensor, &view));
    if (gxi_tensor_elements(&view) != 1)
        return GXI_INVALID("%s: shape %s is not that of one element", name,
                           gxi_tensor_shape_text(&view).text);
    *value = GXI_UNKNOWN;
    problem->operand[operand] = (gxi_matrix){.dtype = view.dtype, .row_stride = 1, .col_stride = 1};
    return check_output_dtype(problem, types, operand);
}

static gx_status take_zero_point(gxi_gemm_problem *problem, gxi_operand operand,
                                 const gx_tensor *tensor, int32_t *scalar) {
    if (!tensor)
        return GX_OK;
    const char *name = gxi_operand_name(operand);
    if (problem->sum != GX_I32)
        return GXI_INVALID("%s: only a product of two integer dtypes takes zero points", name);
    const gxi_operand factor = operand == GXI_A_ZERO ? GXI_A : GXI_B;
    const gx_dtype dtype = problem->operand[factor].dtype;
    const gxi_dtype_traits *traits = gxi_dtype(dtype);
    if (tensor->rank == 0)
        return gxi_read_zero_point(name, tensor, dtype, scalar);
    gx_tensor view;
    GXI_TRY(gxi_tensor_resolve(name, tensor, &view));
    if (view.dtype != dtype)
        return GXI_INVALID("%s: dtype %s is not %s, the dtype of %s", name,
                           gx_dtype_name(view.dtype), traits->name, gxi_operand_name(factor));
    return gxi_gemm_take_operand(problem, operand, &view);
}

static gx_status take_given(const gx_gemm_desc *desc, gxi_gemm_problem *problem,
                            gxi_operand operand, const gx_tensor *view) {
    GXI_TRY(gxi_gemm_take_operand(problem, operand, view));
    gxi_matrix *matrix = &problem->operand[operand];
    const gx_tensor *tensor = gxi_gemm_tensor(desc, operand);
    matrix->quads = tensor && tensor->layout == GX_INT8X4;
    matrix->pointers = gxi_gemm_is_pointer_array(desc, operand);
    matrix->misaligned &= !matrix->pointers; /* that was the array's own address */
    return GX_OK;
}

/* With an array of pointers, only each matrix can be checked. */
static gx_status check_d_writable(const gx_gemm_desc *desc, gx_tensor d) {
    if (gxi_tensor_elements(&d) == 0)
        return GX_OK;
    for (int axis = 0; axis < d.rank - 2 && gxi_gemm_is_pointer_array(desc, GXI_D); axis++)
        d.shape[axis] = 1;
    return gxi_check_writable("D", &d);
}

static gx_status take_product(const gx_gemm_desc *desc, gxi_gemm_problem *problem) {
    gx_tensor a, b, d;
    GXI_TRY(gxi_gemm_resolve_factors(desc, &a, &b));
    GXI_TRY(gxi_gemm_resolve_given(desc, GXI_D, &d));
    if (rows_of(&d) != rows_of(&a) || cols_of(&d) != cols_of(&b))
        return GXI_INVALID("D: shape %s must end in (%" PRId64 ", %" PRId64
                           "), the rows of A and the columns of B",
                           gxi_tensor_shape_text(&d).text, rows_of(&a), cols_of(&b));
    GXI_TRY(check_d_writable(desc, d));

    problem->m = rows_of(&a);
    problem->n = cols_of(&b);
    problem->k = cols_of(&a);
    problem->packed_b = desc->packed_b && desc->packed_b->opaque;
    problem->packed_sums = desc->packed_b ? desc->packed_b->sums_at : 0;
    gxi_gemm_take_batch(problem, &d);
    GXI_TRY(take_given(desc, problem, GXI_A, &a));
    GXI_TRY(take_given(desc, problem, GXI_B, &b));
    return take_given(desc, problem, GXI_D, &d);
}

gx_status gxi_gemm_validate(const gx_gemm_desc *desc, gxi_gemm_problem *problem) {
    *problem = (gxi_gemm_problem){.alpha = GXI_ONE, .beta = desc->c ? GXI_ONE : (gxi_scalar){0}};
    GXI_TRY(gxi_check_reserved("gx_gemm_desc", desc->reserved, sizeof desc->reserved));
    if (desc->pointer_arrays >= 2 * GX_POINTERS_D)
        return GXI_INVALID("pointer_arrays: %#x has bits besides GX_POINTERS_A, _B, _C and _D",
                           desc->pointer_arrays);
    GXI_TRY(take_product(desc, problem));
    if (desc->c || gxi_gemm_is_pointer_array(desc, GXI_C)) {
        gx_tensor c;
        GXI_TRY(gxi_gemm_resolve_given(desc, GXI_C, &c));
        GXI_TRY(take_given(desc, problem, GXI_C, &c));
    }
    const gxi_gemm_types *types;
    GXI_TRY(
        gxi_find_gemm_types(problem->operand[GXI_A].dtype, problem->operand[GXI_B].dtype, &types));
    GXI_TRY(take_types(desc, types, problem));
    GXI_TRY(take_modes(desc, problem));
    GXI_TRY(take_multiplier(problem, types, GXI_ALPHA, desc->alpha, &problem->alpha));
    GXI_TRY(take_multiplier(problem, types, GXI_BETA, desc->beta, &problem->beta));
    if (!desc->c && !gxi_scalar_is(problem->beta, 0))
        return GXI_INVALID(
            "beta: it is %s, but there is no C to multiply; to add to D, pass D as c too",
            gxi_gemm_has(problem, GXI_BETA) ? "on the device" : "not 0");
    GXI_TRY(take_zero_point(problem, GXI_A_ZERO, desc->a_zero_point, &problem->a_zero));
    return take_zero_point(problem, GXI_B_ZERO, desc->b_zero_point, &problem->b_zero);
}
