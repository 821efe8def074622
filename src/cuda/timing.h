#ifndef GXI_CUDA_TIMING_H
#define GXI_CUDA_TIMING_H

#include "core/backend.h"

/* The back end's `time`, for the current CUDA context. */
gx_status gxi_cuda_time(gx_timed_call call, void *closure, int64_t calls, int samples,
                        double *seconds);

#endif
