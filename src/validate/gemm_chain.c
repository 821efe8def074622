#include "validate/gemm_chain.h"

#include "core/arithmetic.h"
#include "core/dtype.h"
#include "core/status.h"
#include "core/tensor.h"
#include "validate/gemm_tensors.h"
#include "validate/gemm_validate.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#define REAL_FLOATS (GXI_FP8 | GXI_HALVES | GXI_ONLY(GX_F32) | GXI_ONLY(GX_F64))

static void add_link(gxi_chain *chain, gxi_link_op op, gxi_operand input, gxi_scalar constant) {
    chain->links[chain->count++] =
        (gxi_link){op, (int)input, gxi_constant_of(constant, chain->dtype)};
}

static void add_integer(gxi_chain *chain, gxi_link_op op, int64_t constant) {
    add_link(chain, op, 0, (gxi_scalar){constant, (double)constant, 0});
}

static gx_status take_tensor(gxi_gemm_problem *problem, gxi_operand operand,
                             const gx_tensor *tensor, gxi_dtype_set dtypes) {
    const char *name = gxi_operand_name(operand);
    gx_tensor view;
    GXI_TRY(gxi_tensor_resolve(name, tensor, &view));
    if (!(dtypes & GXI_ONLY(view.dtype)))
        return GXI_INVALID("%s: dtype %s does not suit this epilogue, which is in %s; it may be %s",
                           name, gx_dtype_name(view.dtype), gx_dtype_name(problem->chain.dtype),
                           gxi_dtype_set_text(dtypes).text);
    return gxi_gemm_take_operand(problem, operand, &view);
}

static gx_status add_tensor(gxi_gemm_problem *problem, gxi_link_op op, gxi_operand operand,
                            const gx_tensor *tensor, gxi_dtype_set dtypes) {
    add_link(&problem->chain, op, operand, (gxi_scalar){0});
    return take_tensor(problem, operand, tensor, dtypes);
}

static gx_status take_block_scales(const gx_gemm_desc *desc, gxi_gemm_problem *problem) {
    const int64_t *a = desc->a_scale_block, *b = desc->b_scale_block;
    if ((a[0] != 1 && a[0] != GXI_SCALE_BLOCK) || a[1] != GXI_SCALE_BLOCK ||
        b[0] != GXI_SCALE_BLOCK || b[1] != GXI_SCALE_BLOCK)
        return GXI_INVALID("a_scale_block and b_scale_block: they are {%" PRId64 ", %" PRId64
                           "} and {%" PRId64 ", %" PRId64
                           "}; A's may be {1, 128} or {128, 128}, and B's must be {128, 128}",
                           a[0], a[1], b[0], b[1]);
    if (gx_dtype_size(problem->operand[GXI_A].dtype) != 1 || desc->a_zero_point ||
        desc->b_zero_point)
        return GXI_INVALID(
            "a_scale_block: scales in blocks are for fp8, or for i8 and u8 with no zero points");
    if (!desc->a_scale || !desc->b_scale || desc->a_scale->rank == 0 || desc->b_scale->rank == 0)
        return GXI_INVALID("a_scale and b_scale: with blocks, both must be tensors on the device");
    problem->block_bits[GXI_A] = a[0] == 1 ? 0 : GXI_SCALE_BLOCK_BITS;
    problem->block_bits[GXI_B] = GXI_SCALE_BLOCK_BITS;
    GXI_TRY(take_tensor(problem, GXI_A_BLOCKS, desc->a_scale, GXI_ONLY(GX_F32)));
    return take_tensor(problem, GXI_B_BLOCKS, desc->b_scale, GXI_ONLY(GX_F32));
}

static gx_status add_scale(gxi_gemm_problem *problem, gxi_link_op op, gxi_operand operand,
                           const gx_tensor *scale) {
    if (!scale)
        return GX_OK;
    if (scale->rank != 0)
        return add_tensor(problem, op, operand, scale, GXI_ONLY(GX_F32));
    float value;
    GXI_TRY(gxi_read_scale(gxi_operand_name(operand), scale, &value));
    add_link(&problem->chain, op, 0, (gxi_scalar){.real = value});
    return GX_OK;
}

static gx_status add_operand(gxi_gemm_problem *problem, gxi_link_op op, gxi_operand operand,
                             const gx_tensor *tensor) {
    gxi_chain *chain = &problem->chain;
    if (!tensor)
        return GXI_INVALID("%s is missing: add and mul need one", gxi_operand_name(operand));
    if (tensor->rank != 0)
        return add_tensor(problem, op, operand, tensor,
                          chain->dtype == GX_I64 ? GXI_WIDE_INTEGERS : REAL_FLOATS);
    gxi_scalar value;
    GXI_TRY(gxi_read_scalar(gxi_operand_name(operand), tensor, chain->dtype, &value));
    add_link(chain, op, 0, value);
    return GX_OK;
}

static gx_status add_limit(gxi_chain *chain, gxi_link_op op, int index, const gx_tensor *limit,
                           gxi_scalar *value) {
    if (!limit)
        return GX_OK;
    char name[32];
    (void)snprintf(name, sizeof name, "steps[%d].%s", index,
                   op == GXI_AT_LEAST ? "lowest" : "highest");
    if (limit->rank != 0)
        return GXI_INVALID("%s: its rank is %d, but a limit is a scalar", name, limit->rank);
    GXI_TRY(gxi_read_scalar(name, limit, chain->dtype, value));
    if (isnan(value->real))
        return GXI_INVALID("%s: it is NaN; leave it out for no limit", name);
    add_link(chain, op, 0, *value);
    return GX_OK;
}

static gx_status add_clamp(gxi_chain *chain, int index, const gx_step *step) {
    gxi_scalar lowest = {INT64_MIN, -INFINITY, 0}, highest = {INT64_MAX, INFINITY, 0};
    GXI_TRY(add_limit(chain, GXI_AT_LEAST, index, step->lowest, &lowest));
    GXI_TRY(add_limit(chain, GXI_AT_MOST, index, step->highest, &highest));
    if (chain->dtype == GX_I64 ? lowest.integer > highest.integer : lowest.real > highest.real)
        return GXI_INVALID("steps[%d]: lowest, %.17g, is above highest, %.17g", index, lowest.real,
                           highest.real);
    return GX_OK;
}

static gx_status add_layernorm(gxi_gemm_problem *problem, int index, const gx_step *step) {
    gxi_chain *chain = &problem->chain;
    if (!(step->epsilon >= 0 && step->epsilon <= FLT_MAX))
        return GXI_INVALID("steps[%d].epsilon: %g is negative or not a finite f32", index,
                           step->epsilon);
    chain->layernorm = chain->count;
    add_link(chain, GXI_LAYERNORM, 0,
             (gxi_scalar){.real = step->epsilon == 0 ? 1e-5 : step->epsilon});
    if (step->gamma)
        GXI_TRY(add_operand(problem, GXI_MULTIPLY, GXI_GAMMA, step->gamma));
    return step->beta ? add_operand(problem, GXI_ADD, GXI_SHIFT, step->beta) : GX_OK;
}

const char *gx_step_name(gx_step_op op) {
    /* Tuning files hold these. */
    static const char *const names[] = {[GX_STEP_ADD] = "add", "mul",  "relu",     "clamp", "gelu",
                                        "gelu_tanh",           "silu", "layernorm"};
    return (unsigned)op < (unsigned)GXI_COUNT(names) ? names[op] : NULL;
}

static gx_status add_step(gxi_gemm_problem *problem, int index, const gx_step *step) {
    gxi_chain *chain = &problem->chain;
    GXI_TRY(gxi_check_reserved("gx_step", step->reserved, sizeof step->reserved));
    if (!gx_step_name(step->op))
        return GXI_INVALID("steps[%d].op: %d is no gx_step_op", index, (int)step->op);
    if (chain->layernorm)
        return GXI_INVALID("steps[%d]: it follows a layernorm, which must be the last step", index);
    if ((step->gamma || step->beta || step->epsilon != 0) && step->op != GX_STEP_LAYERNORM)
        return GXI_INVALID("steps[%d]: only layernorm takes gamma, beta and epsilon", index);
    if (step->operand && step->op > GX_STEP_MUL)
        return GXI_INVALID("steps[%d].operand: only add and mul take one", index);
    if ((step->lowest || step->highest) && step->op != GX_STEP_CLAMP)
        return GXI_INVALID("steps[%d]: only clamp takes lowest and highest", index);
    if (step->op <= GX_STEP_MUL)
        return add_operand(problem, step->op == GX_STEP_ADD ? GXI_ADD : GXI_MULTIPLY,
                           GXI_FIRST_STEP + index, step->operand);
    if (step->op == GX_STEP_CLAMP)
        return add_clamp(chain, index, step);
    if (step->op != GX_STEP_RELU && chain->dtype == GX_I64)
        return GXI_INVALID("steps[%d]: an integer D with no scales takes only add, mul, relu and "
                           "clamp; give a scale, or a float D",
                           index);
    if (step->op == GX_STEP_LAYERNORM)
        return add_layernorm(problem, index, step);
    static const gxi_link_op ops[] = {[GX_STEP_RELU] = GXI_AT_LEAST,
                                      [GX_STEP_GELU] = GXI_GELU,
                                      [GX_STEP_GELU_TANH] = GXI_GELU_TANH,
                                      [GX_STEP_SILU] = GXI_SILU};
    add_integer(chain, ops[step->op], 0);
    return GX_OK;
}

static gx_status add_conversion(const gx_gemm_desc *desc, gxi_gemm_problem *problem) {
    gxi_chain *chain = &problem->chain;
    const gx_dtype d = problem->operand[GXI_D].dtype;
    const gx_tensor *zero_point = desc->out_zero_point;
    if (desc->out_scale && gx_dtype_size(d) != 1)
        return GXI_INVALID("out_scale: D is %s, and only i8, u8 and fp8 are quantized",
                           gx_dtype_name(d));
    GXI_TRY(add_scale(problem, GXI_DIVIDE, GXI_OUT_SCALE, desc->out_scale));
    if (!(GXI_INT8 & GXI_ONLY(d)))
        return zero_point ? GXI_INVALID("out_zero_point: D is %s, and only i8 and u8 take one",
                                        gx_dtype_name(d))
                          : GX_OK;
    if (chain->dtype == GX_I64) {
        add_integer(chain, GXI_AT_LEAST, gxi_dtype(d)->lowest);
        add_integer(chain, GXI_AT_MOST, gxi_dtype(d)->highest);
        return GX_OK;
    }
    if (zero_point && zero_point->rank != 0)
        return add_tensor(problem, GXI_ROUND, GXI_OUT_ZERO, zero_point, GXI_ONLY(d));
    int32_t zero = 0;
    if (zero_point)
        GXI_TRY(gxi_read_zero_point("out_zero_point", zero_point, d, &zero));
    add_integer(chain, GXI_ROUND, zero);
    return GX_OK;
}

/* NULL if there is none. */
static const char *first_scale(const gx_gemm_desc *desc) {
    for (gxi_operand operand = GXI_A_SCALE; operand < GXI_GAMMA; operand++)
        if (operand != GXI_BIAS && gxi_gemm_tensor(desc, operand))
            return gxi_operand_name(operand);
    return gxi_gemm_names_blocks(desc) ? "a_scale_block" : NULL;
}

gx_status gxi_gemm_take_chain(const gx_gemm_desc *desc, gxi_gemm_problem *problem) {
    const gx_dtype d = problem->operand[GXI_D].dtype;
    const bool d_is_sums = problem->sum != GX_I32 || GXI_WIDE_INTEGERS & GXI_ONLY(d);
    const char *scale = first_scale(desc);
    if (d_is_sums && !scale && !desc->bias && desc->step_count == 0)
        return GX_OK;
    GXI_TRY(gxi_gemm_check_steps(desc));
    if (gxi_dtype(d)->kind == GXI_COMPLEX)
        return GXI_INVALID("%s: a complex product takes only alpha, beta and C", scale ? scale
                                                                                 : desc->bias
                                                                                     ? "bias"
                                                                                     : "steps");
    if (scale && GXI_WIDE_INTEGERS & GXI_ONLY(d))
        return GXI_INVALID("%s: D is %s, which holds exact integers; with scales it may be i8, u8, "
                           "f16, bf16 or f32",
                           scale, gx_dtype_name(d));

    gxi_chain *chain = &problem->chain;
    chain->dtype = d == GX_F64                                  ? GX_F64
                   : scale || gxi_dtype(d)->kind != GXI_INTEGER ? GX_F32
                                                                : GX_I64;
    if (gxi_gemm_names_blocks(desc)) {
        GXI_TRY(take_block_scales(desc, problem));
    } else {
        GXI_TRY(add_scale(problem, GXI_MULTIPLY, GXI_A_SCALE, desc->a_scale));
        GXI_TRY(add_scale(problem, GXI_MULTIPLY, GXI_B_SCALE, desc->b_scale));
    }
    if (desc->alpha || desc->c || chain->count == 0)
        add_integer(chain, GXI_ALPHA_AND_C, 0);
    if (desc->bias)
        GXI_TRY(add_operand(problem, GXI_ADD, GXI_BIAS, desc->bias));
    for (int i = 0; i < desc->step_count; i++)
        GXI_TRY(add_step(problem, i, &desc->steps[i]));
    return add_conversion(desc, problem);
}
