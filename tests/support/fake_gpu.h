/* For the tests that link the fake driver. */
#ifndef SUPPORT_FAKE_GPU_H
#define SUPPORT_FAKE_GPU_H

#include "common/device.h"
#include "fake_driver/fake_driver.h"
#include "support/testing.h"

enum { HOPPER_SHARED_BYTES = 228 << 10, LEAST_SHARED_BYTES = 100 << 10 };

/* Far enough apart for any operand here. Nothing reads or writes them. */
static const gx_gemm_buffers nowhere = {.a = (void *)0x10000000000,
                                        .b = (void *)0x20000000000,
                                        .c = (void *)0x30000000000,
                                        .d = (void *)0x40000000000,
                                        .alpha = (void *)0x50000000000};

static inline gx_context *open_gpu(int sm, int shared_bytes) {
    int count;
    if (gx_device_count(GX_CUDA, &count) != GX_OK) {
        assert_contains(gx_last_error(), "pip install nvidia-cuda-nvrtc");
        skip();
    }
    the_fake_gpu.sm = sm;
    the_fake_gpu.shared_bytes = shared_bytes;
    return device_open((gx_context_desc){.device = GX_CUDA});
}

#endif
