#ifndef GXI_CPU_READ_AHEAD_H
#define GXI_CPU_READ_AHEAD_H

#include "core/backend.h"

/* A gxi_backend's `read_ahead`. */
gx_status gxi_cpu_read_ahead(gxi_gemm_problem *problem, const gxi_gemm_args *args);

#endif
