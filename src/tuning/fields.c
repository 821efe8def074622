#include "tuning/fields.h"

#include "core/status.h"
#include "validate/gemm_validate.h"
#include "validate/pool_validate.h"
#include "validate/quantize_validate.h"

// clang-format off
#define FIELD(desc, name, kind) {#name, GXI_FIELD_##kind, offsetof(gx_call, desc.name)} // NOLINT(bugprone-macro-parentheses)
#define GEMM(name, kind) FIELD(gemm, name, kind)
#define POOL(name, kind) FIELD(pool, name, kind)
#define QUANTIZE(name, kind) FIELD(quantize, name, kind)

/* Tuning files hold these names and this order, so fields may be added and never changed. */
static const gxi_field gemm[] = {
    GEMM(a, TENSOR), GEMM(b, TENSOR), GEMM(c, TENSOR), GEMM(d, TENSOR),
    {"packed", GXI_FIELD_FLAG, offsetof(gx_call, packs_b)},
    GEMM(alpha, TENSOR), GEMM(beta, TENSOR), GEMM(a_zero_point, TENSOR), GEMM(b_zero_point, TENSOR),
    GEMM(a_scale, TENSOR), GEMM(b_scale, TENSOR), GEMM(a_scale_block, PAIR),
    GEMM(b_scale_block, PAIR), GEMM(bias, TENSOR), {"step", GXI_FIELD_STEPS, 0},
    GEMM(out_scale, TENSOR), GEMM(out_zero_point, TENSOR), GEMM(conjugate_a, FLAG),
    GEMM(conjugate_b, FLAG), GEMM(math, NUMBER), GEMM(batch_invariant, FLAG),
    GEMM(pointer_arrays, NUMBER), GEMM(algorithm, ALGORITHM), {0}};

static const gxi_field pool[] = {
    POOL(x, TENSOR), POOL(y, TENSOR), POOL(indices, TENSOR), POOL(window, AXES), POOL(stride, AXES),
    POOL(dilation, AXES), POOL(pad_before, AXES), POOL(pad_after, AXES), POOL(index_kind, NUMBER),
    POOL(ceil_mode, FLAG), POOL(ignore_nan, FLAG), POOL(algorithm, ALGORITHM), {0}};

static const gxi_field quantize[] = {
    QUANTIZE(x, TENSOR), QUANTIZE(q, TENSOR), QUANTIZE(scale, TENSOR), QUANTIZE(zero_point, TENSOR),
    QUANTIZE(block, BLOCKS), {0}};

const gxi_field gxi_step_fields[] = {
    {"operand", GXI_FIELD_TENSOR, offsetof(gx_step, operand)},
    {"lowest", GXI_FIELD_TENSOR, offsetof(gx_step, lowest)},
    {"highest", GXI_FIELD_TENSOR, offsetof(gx_step, highest)},
    {"gamma", GXI_FIELD_TENSOR, offsetof(gx_step, gamma)},
    {"shift", GXI_FIELD_TENSOR, offsetof(gx_step, beta)}, {0}};

const gxi_call_form gxi_call_forms[] = {
    {"gemm", gemm}, {"max_pool", pool}, {"max_pool_backward", pool},
    {"quantize", quantize}, {"dequantize", quantize}, {"quantize_dynamic", quantize}};
// clang-format on

gx_status gxi_check_call(const gx_call *call) {
    GXI_TRY(gxi_check_reserved("gx_call", call->reserved, sizeof call->reserved));
    if ((unsigned)call->kind >= GXI_CALL_KINDS)
        return GXI_INVALID("kind: %d is no gx_call_kind", (int)call->kind);
    if (call->kind == GX_CALL_GEMM) {
        gxi_gemm_problem problem;
        return gxi_gemm_validate(&call->gemm, &problem);
    }
    if (call->kind < GX_CALL_QUANTIZE) {
        gxi_pool_call checked;
        return gxi_pool_validate((gx_pool_pass)(call->kind - GX_CALL_MAX_POOL), &call->pool,
                                 &checked);
    }
    gxi_quantize_call checked;
    return gxi_quantize_validate((gx_quantize_op)(call->kind - GX_CALL_QUANTIZE), &call->quantize,
                                 &checked);
}
