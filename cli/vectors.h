/* The shape and type of a product, as numpy.matmul's users expect them. Failures exit. */
#ifndef CLI_MATMUL_RULES_H
#define CLI_MATMUL_RULES_H

#include <gemmex/gemmex.h>
#include <stdbool.h>

/* A vector is multiplied as a matrix of one row (A) or one column (B), which the result loses. */
typedef struct matmul_shape {
    bool a_is_vector, b_is_vector;
    gx_tensor result; /* its rank and shape alone */
} matmul_shape;

/* Turns vectors among the strided `a` and `b` into matrices. */
matmul_shape matmul_promote(gx_tensor *a, gx_tensor *b);

/* Gives D, or a C that broadcasts against the result, the axes that the result has lost. */
gx_tensor matmul_restore_axes(const matmul_shape *shape, gx_tensor tensor);

/* For floats, A's dtype. For integers, whose alpha and beta must be i64: i32 if the formula fits in
 * one whatever the arrays hold, else i64. `desc` needs no D. */
gx_dtype matmul_default_type(const gx_gemm_desc *desc);

#endif
