#include "cuda/cuda_backend.h"

#include "core/status.h"

static gx_status count_devices(int *count) {
    *count = 0;
    return GXI_FAIL(GX_ERROR_NO_DEVICE, "this build has no CUDA back end");
}

const gxi_backend gxi_cuda_backend = {.count_devices = count_devices};
