#ifndef GXI_OPS_GEMM_VALIDATE_H
#define GXI_OPS_GEMM_VALIDATE_H

#include "core/gemm_problem.h"

/* Checks a descriptor's types, shapes, strides and scalars, and restates it with D's batch
 * dimensions as they are. m, n or batch may come back 0. Addresses are checked at run time. */
gx_status gxi_gemm_validate(const gx_gemm_desc *desc, gxi_gemm_problem *problem);

/* What error sentences call an operand. */
const char *gxi_operand_name(gxi_operand operand);

#endif
