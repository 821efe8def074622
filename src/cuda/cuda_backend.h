#ifndef GXI_CUDA_BACKEND_H
#define GXI_CUDA_BACKEND_H

#include "core/backend.h"

extern const gxi_backend gxi_cuda_backend;

#endif
