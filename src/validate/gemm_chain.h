/* From a descriptor's scales, bias and steps to the problem's chain. */
#ifndef GXI_VALIDATE_GEMM_CHAIN_H
#define GXI_VALIDATE_GEMM_CHAIN_H

#include "core/gemm_problem.h"

/* For a problem whose sizes and dtypes are set. */
gx_status gxi_gemm_take_chain(const gx_gemm_desc *desc, gxi_gemm_problem *problem);

#endif
