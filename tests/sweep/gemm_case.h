/* One GEMM to test, as plain data. */
#ifndef SWEEP_GEMM_CASE_H
#define SWEEP_GEMM_CASE_H

#include "common/random.h"

#include <gemmex/gemmex.h>
#include <stdio.h>

typedef enum operand { OP_A, OP_B, OP_C, OP_D, OP_A_ZERO, OP_B_ZERO, OPERAND_COUNT } operand;

typedef enum c_form { C_NONE, C_I32, C_I64, C_IS_D } c_form;
typedef enum zero_form { ZERO_NONE, ZERO_SCALAR, ZERO_TENSOR } zero_form;

/* The choices that a GPU kernel is compiled for. The sweep draws few kinds and many cases of each,
 * since a case costs far less than a compilation. */
typedef struct gemm_kind {
    c_form c;
    zero_form a_zero, b_zero;
    bool a_unsigned, b_unsigned, d_wide;
    bool column_major[OPERAND_COUNT];
    bool packed_b;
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

typedef enum value_form { VALUES_RANDOM, VALUES_EXTREME, VALUES_ONE_EXTREME } value_form;

/* Literal elements, in the order of memory. The list repeats to fill its tensor. */
typedef struct value_list {
    const int64_t *values;
    size_t count;
} value_list;

typedef struct gemm_case {
    const char *algorithm; /* NULL for the default */
    gemm_kind kind;
    gemm_shape shape;
    placed_tensor operands[OPERAND_COUNT];
    int64_t alpha, beta;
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

void gemm_case_bind(const gemm_case *test, void *const data[OPERAND_COUNT], gemm_binding *binding);

void gemm_case_print(const gemm_case *test, FILE *out);

#endif
