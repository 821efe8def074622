#ifndef GXI_CPU_BACKEND_H
#define GXI_CPU_BACKEND_H

#include "core/backend.h"

extern const gxi_backend gxi_cpu_backend;

#endif
