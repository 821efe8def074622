#ifndef GXI_CPU_GROUP_H
#define GXI_CPU_GROUP_H

#include "core/backend.h"

/* A gxi_backend's `run_group`. */
gx_status gxi_cpu_run_group(gx_context *context, gxi_gemm_member *members, int64_t count,
                            gx_stream stream);

#endif
