#ifndef GXI_CPU_ALGORITHMS_H
#define GXI_CPU_ALGORITHMS_H

#include "core/backend.h"

/* Gives a context the rows and kernels that its device's machine can run. */
void gxi_cpu_list_algorithms(gx_context *context);

#endif
