/* The shape and dtype of D, for front ends whose callers name neither. */
#include "core/arithmetic.h"
#include "core/dtype.h"
#include "core/scalar.h"
#include "core/status.h"
#include "core/tensor.h"
#include "validate/gemm_tensors.h"
#include "validate/gemm_types.h"

#include <math.h>

static gx_status broadcast_batches(const gx_tensor *a, const gx_tensor *b, gx_tensor *d) {
    for (int back = 3; back <= d->rank; back++) {
        const int64_t in_a = back <= a->rank ? a->shape[a->rank - back] : 1,
                      in_b = back <= b->rank ? b->shape[b->rank - back] : 1;
        if (in_a != in_b && in_a != 1 && in_b != 1)
            return GXI_INVALID("A has shape %s and B has shape %s, whose batches do not broadcast",
                               gxi_tensor_shape_text(a).text, gxi_tensor_shape_text(b).text);
        d->shape[d->rank - back] = in_a == 1 ? in_b : in_a;
    }
    return GX_OK;
}

static bool is_float(const gx_tensor *tensor) {
    return tensor && gxi_dtype(tensor->dtype)->kind != GXI_INTEGER;
}

static bool needs_floats(const gx_gemm_desc *desc) {
    bool needs = desc->a_scale || desc->b_scale || is_float(desc->alpha) || is_float(desc->beta) ||
                 is_float(desc->c) || is_float(desc->bias);
    for (int i = 0; i < desc->step_count; i++) {
        const gx_step *step = &desc->steps[i];
        needs |= step->op >= GX_STEP_GELU || is_float(step->operand) || is_float(step->lowest) ||
                 is_float(step->highest);
    }
    return needs;
}

static bool is_known(const gx_tensor *tensor) {
    return tensor->rank == 0 && tensor->data;
}

/* No element of an integer operand has a larger magnitude. */
static double bound_of(const gx_tensor *tensor, double absent) {
    if (!tensor)
        return absent;
    return is_known(tensor) ? fabs(gxi_load_scalar(tensor->data, tensor->dtype).real)
                            : (double)gxi_dtype(tensor->dtype)->highest + 1;
}

/* The same, for an element less its zero point. */
static double term_bound(gx_dtype dtype, const gx_tensor *zero_point) {
    if (zero_point && !is_known(zero_point))
        return UINT8_MAX;
    const double zero = zero_point ? gxi_load_scalar(zero_point->data, zero_point->dtype).real : 0;
    return fmax(zero - (double)gxi_dtype(dtype)->lowest, (double)gxi_dtype(dtype)->highest - zero);
}

/* Doubles hold integers exactly near the limit, and cannot wrap far past it. */
static bool fits_i32(const gx_gemm_desc *desc, const gx_tensor *a, const gx_tensor *b) {
    double bound = bound_of(desc->alpha, 1) * (double)a->shape[a->rank - 1] *
                       term_bound(a->dtype, desc->a_zero_point) *
                       term_bound(b->dtype, desc->b_zero_point) +
                   bound_of(desc->beta, 1) * bound_of(desc->c, 0) + bound_of(desc->bias, 0);
    for (int i = 0; i < desc->step_count; i++) {
        const gx_step *step = &desc->steps[i];
        const double limit = fmax(bound_of(step->lowest, 0), bound_of(step->highest, 0));
        if (step->op == GX_STEP_MUL)
            bound *= bound_of(step->operand, 1);
        else if (step->lowest && step->highest)
            bound = limit;
        else
            bound = fmax(bound + bound_of(step->operand, 0), limit);
    }
    return bound <= INT32_MAX;
}

static gx_dtype dtype_of_result(const gx_gemm_desc *desc, const gx_tensor *a, const gx_tensor *b) {
    const bool is_integer = gxi_dtype(a->dtype)->kind == GXI_INTEGER;
    if (desc->out_scale || desc->out_zero_point)
        return desc->out_zero_point && desc->out_zero_point->dtype == GX_U8 ? GX_U8
               : is_integer                                                 ? GX_I8
                                                                            : a->dtype;
    if (!is_integer)
        return GXI_FP8 & GXI_ONLY(a->dtype) ? GX_F32 : a->dtype;
    return needs_floats(desc) ? GX_F32 : fits_i32(desc, a, b) ? GX_I32 : GX_I64;
}

gx_status gx_gemm_result(const gx_gemm_desc *desc, gx_tensor *result) {
    GXI_REQUIRE(desc);
    GXI_REQUIRE(result);
    gx_tensor a, b, unused;
    const gxi_gemm_types *types;
    GXI_TRY(gxi_gemm_resolve_factors(desc, &a, &b));
    GXI_TRY(gxi_find_gemm_types(a.dtype, b.dtype, &types));
    GXI_TRY(gxi_gemm_check_steps(desc));
    gx_tensor d = {.dtype = dtype_of_result(desc, &a, &b), .rank = (int)gxi_max(a.rank, b.rank)};
    GXI_TRY(broadcast_batches(&a, &b, &d));
    d.shape[d.rank - 2] = a.shape[a.rank - 2];
    d.shape[d.rank - 1] = b.shape[b.rank - 1];
    GXI_TRY(gxi_tensor_resolve("D", &d, &unused)); /* refuses one that is too large */
    *result = d;
    return GX_OK;
}
