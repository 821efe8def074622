#include "reference/chain_reference.h"

#include "core/arithmetic.h"
#include "core/dtype.h"
#include "reference/quantize_reference.h"
#include "validate/gemm_tensors.h"

#include <float.h>
#include <math.h>

/* An activation of x is within this many eps of |x|, and no activation's slope is above this. */
#define ACTIVATION_ERROR 4
#define ACTIVATION_SLOPE 1.13L

typedef struct element_of {
    const gxi_ref_gemm *gemm;
    const gxi_ref_place *place;
} element_of;

static bool has(element_of at, gxi_operand operand) {
    return gxi_gemm_tensor(at.gemm->desc, operand);
}

static int64_t integer_of(element_of at, gxi_operand operand) {
    const gxi_ref_matrix matrix = gxi_ref_gemm_matrix(at.gemm, operand, at.place->batch);
    return gxi_ref_load(&matrix, at.place->row, at.place->col);
}

static gxi_scalar scalar_of(const gx_tensor *scalar) {
    return gxi_load_scalar(scalar->data, scalar->dtype);
}

static int64_t integer_result(element_of at, int64_t sum) {
    const gxi_ref_gemm *gemm = at.gemm;
    uint64_t value = (uint64_t)gemm->alpha.integer * (uint64_t)sum +
                     (uint64_t)gemm->beta.integer * (uint64_t)integer_of(at, GXI_C) +
                     (uint64_t)integer_of(at, GXI_BIAS);
    for (int i = 0; i < gemm->desc->step_count; i++) {
        const gx_step *step = &gemm->desc->steps[i];
        const uint64_t operand = (uint64_t)integer_of(at, GXI_FIRST_STEP + i);
        value = step->op == GX_STEP_MUL ? value * operand : value + operand;
        if (step->op == GX_STEP_RELU || step->lowest)
            value = gxi_max((int64_t)value, step->lowest ? scalar_of(step->lowest).integer : 0);
        if (step->highest)
            value = gxi_min((int64_t)value, scalar_of(step->highest).integer);
    }
    const gxi_dtype_traits *d = gxi_dtype(at.place->d->dtype);
    return d->size == 1 ? gxi_min(gxi_max((int64_t)value, d->lowest), d->highest)
                        : gxi_ref_wrap(value, at.place->d->dtype);
}

typedef gxi_ref_estimate estimate;

static long double eps_of(element_of at) {
    return at.gemm->chain == GX_F64 ? DBL_EPSILON : FLT_EPSILON;
}

/* What is exact stays so, since every device rounds alike. Inf and NaN stay exact too. A long
 * double is wide enough that rounding its result again gives that of the operation in f32. */
static estimate rounded(element_of at, long double value, long double error) {
    const long double kept = gxi_ref_round(value, at.gemm->chain);
    if (error == 0 || (!isfinite(kept) && !isinf(error)))
        return (estimate){kept, 0};
    return (estimate){
        kept, error + eps_of(at) * (fabsl(kept) + error + gxi_ref_least_normal(at.gemm->chain))};
}

static long double real_of(element_of at, gxi_operand operand) {
    const gxi_ref_matrix matrix = gxi_ref_gemm_matrix(at.gemm, operand, at.place->batch);
    const bool is_scale = operand == GXI_A_SCALE || operand == GXI_B_SCALE;
    return gxi_ref_round(gxi_ref_load_part(&matrix, at.place->row, at.place->col, 0),
                         is_scale ? GX_F32 : at.gemm->chain);
}

static estimate times(element_of at, estimate x, long double factor) {
    /* An infinite factor makes anything of a value whose sign is in doubt. */
    const long double error = x.error == 0                ? 0
                              : isfinite(factor)          ? x.error * fabsl(factor)
                              : x.error >= fabsl(x.value) ? INFINITY
                                                          : 0;
    return rounded(at, x.value * factor, isnan(error) ? INFINITY : error);
}

static estimate plus(element_of at, estimate x, long double addend) {
    return rounded(at, x.value + addend, x.error);
}

static estimate activated(element_of at, estimate given, gx_step_op op) {
    const long double x = given.value;
    const long double inner = sqrtl(2 / M_PIl) * (x + 0.044715L * x * x * x);
    const long double gate = op == GX_STEP_GELU   ? erfcl(-x / M_SQRT2l) / 2
                             : op == GX_STEP_SILU ? 1 / (1 + expl(-x))
                                                  : 1 / (1 + expl(-2 * inner));
    const long double size = isfinite(x) ? fabsl(x) + given.error : 0;
    return (estimate){gxi_ref_round(x == -INFINITY ? -0.0L : x * gate, at.gemm->chain),
                      ACTIVATION_SLOPE * given.error +
                          ACTIVATION_ERROR * eps_of(at) *
                              (size + gxi_ref_least_normal(at.gemm->chain))};
}

static estimate after_step(element_of at, estimate x, int index) {
    const gx_step *step = &at.gemm->desc->steps[index];
    if (step->op == GX_STEP_ADD)
        return plus(at, x, real_of(at, GXI_FIRST_STEP + index));
    if (step->op == GX_STEP_MUL)
        return times(at, x, real_of(at, GXI_FIRST_STEP + index));
    if (step->op != GX_STEP_RELU && step->op != GX_STEP_CLAMP)
        return activated(at, x, step->op);
    const long double lowest = step->lowest
                                   ? gxi_ref_round(scalar_of(step->lowest).real, at.gemm->chain)
                               : step->op == GX_STEP_RELU ? 0
                                                          : -INFINITY;
    const long double highest =
        step->highest ? gxi_ref_round(scalar_of(step->highest).real, at.gemm->chain) : INFINITY;
    return (estimate){x.value < lowest ? lowest : x.value > highest ? highest : x.value, x.error};
}

estimate gxi_ref_follow_steps(const gxi_ref_gemm *gemm, const gxi_ref_place *place, estimate sum) {
    const element_of at = {gemm, place};
    estimate x = {0, 0};
    if (!gxi_scalar_is(gemm->alpha, 0)) {
        x = rounded(at, sum.value, sum.error);
        for (gxi_operand scale = GXI_A_SCALE; scale <= GXI_B_SCALE; scale++)
            x = has(at, scale) && !gxi_gemm_names_blocks(gemm->desc)
                    ? times(at, x, real_of(at, scale))
                    : x;
        x = times(at, x, gemm->alpha.real);
    }
    if (!gxi_scalar_is(gemm->beta, 0))
        x = plus(at, x, gxi_ref_round(gemm->beta.real * real_of(at, GXI_C), gemm->chain));
    if (has(at, GXI_BIAS))
        x = plus(at, x, real_of(at, GXI_BIAS));
    for (int i = 0; i < gemm->desc->step_count - (gemm->layernorm != NULL); i++)
        x = after_step(at, x, i);
    return x;
}

static estimate real_result(element_of at, const gxi_ref_element *element, long double sum_error) {
    if (!at.gemm->layernorm)
        return gxi_ref_follow_steps(at.gemm, at.place, (estimate){element->value.real, sum_error});
    estimate x = rounded(at, element->value.real, element->error);
    x = has(at, GXI_GAMMA) ? times(at, x, real_of(at, GXI_GAMMA)) : x;
    return has(at, GXI_SHIFT) ? plus(at, x, real_of(at, GXI_SHIFT)) : x;
}

/* What D holds for this result. */
static long double converted(element_of at, long double value) {
    const gx_dtype dtype = at.place->d->dtype;
    if (gx_dtype_size(dtype) > 1)
        return gxi_ref_round(value, dtype);
    uint8_t code;
    gxi_ref_quantize((float)value, has(at, GXI_OUT_SCALE) ? (float)real_of(at, GXI_OUT_SCALE) : 1,
                     (int32_t)integer_of(at, GXI_OUT_ZERO), dtype, &code);
    return gxi_load_scalar(&code, dtype).real;
}

void gxi_ref_store_chained(const gxi_ref_gemm *gemm, const gxi_ref_element *element) {
    const gxi_ref_place *place = &element->place;
    const element_of at = {gemm, place};
    if (gemm->chain == GX_I64) {
        gxi_ref_store(place->d, place->row, place->col,
                      integer_result(at, (int64_t)element->value.real));
        return;
    }
    const long double value = converted(at, real_result(at, element, 0).value);
    if (gxi_dtype(place->d->dtype)->kind == GXI_INTEGER)
        gxi_ref_store(place->d, place->row, place->col, (int64_t)value);
    else
        gxi_ref_store_number(place->d, place->row, place->col, (gxi_ref_number){value, 0});
}

/* Conversion keeps or reverses order, so the ends of the range bound it. */
static bool is_within(element_of at, estimate x, long double found) {
    if (isinf(x.error))
        return true;
    const long double one = converted(at, x.error == 0 ? x.value : x.value - x.error);
    const long double other = x.error == 0 ? one : converted(at, x.value + x.error);
    /* Under an out_scale of 0, a zero becomes NaN. */
    if (isnan(found))
        return isnan(one) || (fabsl(x.value) <= x.error && isnan(converted(at, 0)));
    /* A layernorm's gamma of 0 takes the error away, but not the doubt about the sign. */
    if (x.error == 0 && at.gemm->sum == GX_I32 && !at.gemm->layernorm &&
        !signbit(one) != !signbit(found))
        return false;
    return found >= fminl(one, other) && found <= fmaxl(one, other);
}

bool gxi_ref_chain_allows(const gxi_ref_bound *bound, const gxi_ref_element *element,
                          long double *found, long double *right, long double *tolerance) {
    const gxi_ref_place *place = &element->place;
    const element_of at = {bound->gemm, place};
    *tolerance = 0;
    if (at.gemm->chain == GX_I64) {
        const int64_t held = gxi_ref_load(place->d, place->row, place->col),
                      wanted = integer_result(at, (int64_t)element->value.real);
        *found = (long double)held;
        *right = (long double)wanted;
        return held == wanted;
    }
    estimate x;
    for (int careful = 0; careful < 2; careful++) {
        x = real_result(at, element,
                        at.gemm->layernorm ? 0 : gxi_ref_sum_tolerance(bound, element, careful));
        if (is_within(at, x, *found))
            return true;
    }
    *right = converted(at, x.value);
    *tolerance = x.error;
    return false;
}
