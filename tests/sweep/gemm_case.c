#include "sweep/gemm_case.h"

#include "common/shape.h"
#include "common/util.h"

#include "support/block.h"
#include <stdio.h>

#include <inttypes.h>

placed_tensor place_tightly(gx_tensor tensor) {
    placed_tensor placed = {.tensor = tensor, .end_alignment = BLOCK_AT_START};
    gx_tensor view;
    require_ok(gx_tensor_resolve(&tensor, &view));
    if (element_count(&view) == 0)
        return placed;
    int64_t before = 0, after = 1;
    for (int axis = 0; axis < view.rank; axis++) {
        const int64_t reach = view.strides[axis] * (view.shape[axis] - 1);
        before += max64(-reach, 0);
        after += max64(reach, 0);
    }
    placed.offset = (size_t)before * gx_dtype_size(view.dtype);
    placed.bytes = (size_t)(before + after) * gx_dtype_size(view.dtype);
    return placed;
}

void print_placements(const placed_tensor *all, int count) {
    for (const placed_tensor *placed = all; placed < all + count; placed++)
        if (placed->tensor.dtype != GX_NO_DTYPE)
            fprintf(stderr, "    %s %s, layout %d, strides %s, at byte %zu\n",
                    gx_dtype_name(placed->tensor.dtype), shape_text_of(&placed->tensor).text,
                    (int)placed->tensor.layout,
                    tuple_text_of(placed->tensor.strides, placed->tensor.rank).text,
                    placed->offset);
}

gx_tensor view_in_block(const placed_tensor *placed, const unsigned char *memory) {
    gx_tensor view;
    require_ok(gx_tensor_resolve(&placed->tensor, &view));
    view.data = (void *)(memory + placed->offset);
    return view;
}

static const gx_tensor *bind_scalar(const void *value, gx_dtype dtype, gx_tensor *tensor) {
    *tensor = (gx_tensor){.data = (void *)value, .dtype = dtype};
    return tensor;
}

static const gx_tensor *bind_factor(const gemm_case *test, const factor *given, gx_tensor *tensor) {
    if (factor_is(*given, 1))
        return NULL;
    if (gemm_case_is_integer(test))
        return bind_scalar(&given->integer, GX_I64, tensor);
    return bind_scalar(&given->value, given->value.imaginary == 0 ? GX_F64 : GX_C128, tensor);
}

static const gx_tensor *bind_zero_point(zero_form form, const int32_t *scalar, gx_tensor *tensor) {
    if (form == ZERO_SCALAR)
        return bind_scalar(scalar, GX_I32, tensor);
    return form == ZERO_TENSOR ? tensor : NULL;
}

void gemm_case_bind(const gemm_case *test, void *const data[OPERAND_COUNT], gemm_binding *binding) {
    gx_tensor *tensors = binding->tensors;
    for (operand op = 0; op < OPERAND_COUNT; op++) {
        tensors[op] = test->operands[op].tensor;
        tensors[op].data = data[op];
    }
    gx_gemm_desc *desc = &binding->desc;
    *desc = (gx_gemm_desc){
        .a = &tensors[OP_A],
        .b = &tensors[OP_B],
        .d = &tensors[OP_D],
        .a_zero_point = bind_zero_point(test->kind.a_zero, &test->a_zero, &tensors[OP_A_ZERO]),
        .b_zero_point = bind_zero_point(test->kind.b_zero, &test->b_zero, &tensors[OP_B_ZERO]),
        .algorithm = test->algorithm,
        .alpha = bind_factor(test, &test->alpha, &binding->alpha),
        .conjugate_a = test->kind.conjugate_a,
        .conjugate_b = test->kind.conjugate_b,
        .math = test->kind.math};
    if (test->kind.c != C_NONE)
        desc->c = &tensors[test->kind.c == C_IS_D ? OP_D : OP_C];
    if (desc->c)
        desc->beta = bind_factor(test, &test->beta, &binding->beta);
}

static void print_operand(const char *name, const placed_tensor *placed, FILE *out) {
    gx_tensor view;
    if (placed->tensor.dtype == GX_NO_DTYPE || gx_tensor_resolve(&placed->tensor, &view) != GX_OK)
        return;
    fprintf(out, "    %-6s %-4s shape %s strides %s at byte %zu of %zu\n", name,
            gx_dtype_name(view.dtype), shape_text_of(&view).text,
            tuple_text_of(view.strides, view.rank).text, placed->offset, placed->bytes);
}

static void print_factor(const char *name, factor given, FILE *out) {
    if (given.integer != 0)
        fprintf(out, ", %s %" PRId64, name, given.integer);
    else
        fprintf(out, ", %s %g", name, given.value.real);
    if (given.value.imaginary != 0)
        fprintf(out, "%+gi", given.value.imaginary);
}

void gemm_case_print(const gemm_case *test, FILE *out) {
    static const char *const operands[] = {"A", "B", "C", "D", "a_zero", "b_zero"};
    static const char *const calls[] = {"one-shot", "plan", "plan made without addresses",
                                        "plan made one element off"};
    static const char *const values[] = {"random",
                                         "extreme",
                                         "constant extreme",
                                         "small integer",
                                         "wide-ranging",
                                         "Inf, NaN and random",
                                         "subnormal A and large B",
                                         "large A and subnormal B",
                                         "underflowing"};
    const gemm_shape *shape = &test->shape;
    fprintf(out, "    (%" PRId64 ", %" PRId64 ", %" PRId64 ", %" PRId64 "), %s, %s values",
            shape->batch, shape->m, shape->n, shape->k, calls[test->call], values[test->values]);
    print_factor("alpha", test->alpha, out);
    if (test->kind.c != C_NONE)
        print_factor("beta", test->beta, out);
    fputs(test->kind.c == C_IS_D ? ", C is D" : "", out);
    fputs(test->kind.conjugate_a ? ", conjugate A" : "", out);
    fputs(test->kind.conjugate_b ? ", conjugate B" : "", out);
    fputs(test->kind.math == GX_MATH_TF32 ? ", TF32" : "", out);
    fputs(test->kind.scalars_on_device ? ", scalars on the device" : "", out);
    fputs(test->kind.grouped ? ", cut into a group" : "", out);
    for (operand op = OP_A; op <= OP_D; op++) {
        if (test->kind.pointer_arrays & GX_POINTERS_A << op)
            fprintf(out, ", pointers to %s", operands[op]);
        if (op <= OP_B && test->kind.int8x4[op])
            fprintf(out, ", int8x4 %s", operands[op]);
    }
    if (test->kind.a_zero == ZERO_SCALAR)
        fprintf(out, ", a_zero %" PRId32, test->a_zero);
    if (test->kind.b_zero == ZERO_SCALAR)
        fprintf(out, ", b_zero %" PRId32, test->b_zero);
    fputs(test->kind.packed_b ? ", packed B\n" : "\n", out);
    for (operand op = 0; op < OPERAND_COUNT; op++)
        print_operand(operands[op], &test->operands[op], out);
}
