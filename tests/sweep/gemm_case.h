/* One GEMM to test, as plain data. */
#ifndef SWEEP_GEMM_CASE_H
#define SWEEP_GEMM_CASE_H

#include "common/number.h"
#include "support/elements.h"

#include <stdio.h>

typedef enum operand { OP_A, OP_B, OP_C, OP_D, OP_A_ZERO, OP_B_ZERO, OPERAND_COUNT } operand;

typedef enum c_form { C_NONE, C_APART, C_IS_D } c_form;
typedef enum zero_form { ZERO_NONE, ZERO_SCALAR, ZERO_TENSOR } zero_form;

/* The choices that a GPU kernel is compiled for. The sweep draws few kinds and many cases of each,
 * since a case costs far less than a compilation. */
typedef struct gemm_kind {
    c_form c;
    zero_form a_zero, b_zero;
    gx_dtype dtypes[OPERAND_COUNT];
    bool conjugate_a, conjugate_b;
    bool column_major[OPERAND_COUNT];
    bool packed_b;
    gx_math math;
    /* Other ways to ask for the same product. */
    unsigned pointer_arrays;
    bool scalars_on_device, grouped;
    bool int8x4[2];  /* A, B */
    bool degenerate; /* allows cases that normalise to another kind: n = 1, k = 0, alpha = 0 ... */
} gemm_kind;

typedef struct gemm_shape {
    int64_t batch, m, n, k;
} gemm_shape;

/* A tensor and its place in a block of memory of its own. */
typedef struct placed_tensor {
    gx_tensor tensor;     /* as the caller would write it, less its data; no dtype if absent */
    size_t offset, bytes; /* of its first element in the block, and of the block */
    size_t end_alignment; /* for block_create */
} placed_tensor;

typedef enum call_form {
    CALL_ONE_SHOT,
    CALL_PLAN,
    CALL_PLAN_WITHOUT_ADDRESSES,
    CALL_PLAN_ONE_ELEMENT_OFF,
    CALL_FORM_COUNT
} call_form;

typedef enum value_form {
    VALUES_RANDOM,
    /* For integers. */
    VALUES_EXTREME,
    VALUES_ONE_EXTREME,
    /* For floats. */
    VALUES_SMALL_INTEGERS, /* alpha and beta too, so that nothing but D is rounded */
    VALUES_WIDE,
    VALUES_SPECIAL,     /* a few infinities and NaNs */
    VALUES_SUBNORMAL_A, /* and a large B */
    VALUES_SUBNORMAL_B,
    VALUES_UNDERFLOWING /* normal factors whose products are subnormal in their dtype */
} value_form;

/* Alpha or beta. A product reads the member of its own kind, and the other is 0. */
typedef struct factor {
    int64_t integer;
    number value;
} factor;

static inline bool factor_is(factor given, int value) {
    return (double)given.integer + given.value.real == value && given.value.imaginary == 0;
}

/* Literal elements, in the order of memory. The list repeats to fill its tensor. */
typedef struct value_list {
    const double *values;
    size_t count;
} value_list;

typedef struct gemm_case {
    const char *algorithm; /* NULL for the default */
    gemm_kind kind;
    gemm_shape shape;
    placed_tensor operands[OPERAND_COUNT];
    factor alpha, beta;
    int32_t a_zero, b_zero; /* where the kind has scalar ones */
    call_form call;
    value_form values;
    random_source random; /* for the contents of memory */
    /* Optional, for dense tensors: the contents of A or B, or what the reference must give D. */
    value_list literals[OPERAND_COUNT];
} gemm_case;

/* A descriptor, with the tensors that it points to. It points into itself and into the case. */
typedef struct gemm_binding {
    gx_gemm_desc desc;
    gx_tensor tensors[OPERAND_COUNT], alpha, beta;
} gemm_binding;

/* A tensor in a block exactly as large as its extent, right after the first guard page. */
placed_tensor place_tightly(gx_tensor tensor);

/* A line on standard error for each that is present. */
void print_placements(const placed_tensor *all, int count);

/* The tensor under GX_STRIDED, in a copy of its block. */
gx_tensor view_in_block(const placed_tensor *placed, const unsigned char *memory);

static inline bool gemm_case_is_integer(const gemm_case *test) {
    return is_integer(test->kind.dtypes[OP_A]);
}

void gemm_case_bind(const gemm_case *test, void *const data[OPERAND_COUNT], gemm_binding *binding);

void gemm_case_print(const gemm_case *test, FILE *out);

#endif
