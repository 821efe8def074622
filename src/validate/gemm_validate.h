#ifndef GXI_VALIDATE_GEMM_VALIDATE_H
#define GXI_VALIDATE_GEMM_VALIDATE_H

#include "core/gemm_problem.h"

/* Checks a descriptor's types, shapes, strides and scalars, and restates it with D's batch
 * dimensions as they are. m, n or batch may come back 0. Addresses are checked at run time. */
gx_status gxi_gemm_validate(const gx_gemm_desc *desc, gxi_gemm_problem *problem);

/* Sets the problem's batch from a resolved tensor's leading dimensions. */
void gxi_gemm_take_batch(gxi_gemm_problem *problem, const gx_tensor *view);

/* Sets an operand from a resolved tensor, which must broadcast to that operand's shape. */
gx_status gxi_gemm_take_operand(gxi_gemm_problem *problem, gxi_operand operand,
                                const gx_tensor *view);

/* The inverse: an operand as a resolved tensor. */
gx_tensor gxi_gemm_operand_view(const gxi_gemm_problem *problem, gxi_operand operand, void *data);

#endif
