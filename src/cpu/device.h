/* A CPU context's own state. */
#ifndef GXI_CPU_DEVICE_H
#define GXI_CPU_DEVICE_H

#include "cpu/kernel.h"
#include "cpu/machine.h"
#include "cpu/quantize.h"

/* The cost model counts cycles. It only ranks schedules, so a nominal clock will do. */
#define GXI_CPU_SECONDS_PER_CYCLE 0.25e-9

typedef struct gxi_cpu_device {
    gxi_cpu_machine machine;
    /* The kernel whose panels are each dtype's packed format; NULL where that is a plain copy. */
    const gxi_cpu_kernel *packer[GXI_CPU_DTYPES];
    const gxi_cpu_quantizer *quantizer;
} gxi_cpu_device;

static inline const gxi_cpu_device *gxi_cpu_device_of(const gx_context *context) {
    return context->device;
}

#endif
