/* A context for each device that is used. They last as long as the process, since a CUDA graph may
 * hold their kernels. */
#ifndef PYTHON_DEVICES_H
#define PYTHON_DEVICES_H

#include "binding.h"

typedef struct device {
    gx_device kind;
    int ordinal;
} device;

static inline bool same_device(device one, device other) {
    return one.kind == other.kind && one.ordinal == other.ordinal;
}

/* "cpu" or "cuda:0". */
typedef struct device_name {
    char text[24];
} device_name;
device_name name_of_device(device place);

gx_context *context_on(device place);

#endif
