#ifndef GXI_CPU_LAYERNORM_H
#define GXI_CPU_LAYERNORM_H

#include "core/backend.h"

/* A gxi_backend's `normalise`. */
gx_status gxi_cpu_normalise(gx_context *context, const gxi_gemm_problem *problem,
                            const gxi_gemm_args *args);

#endif
