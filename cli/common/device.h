/* Devices as the command line names them: "cpu", "cuda" or "cuda:N". */
#ifndef COMMON_DEVICE_H
#define COMMON_DEVICE_H

#include <gemmex/gemmex.h>

#define MAX_THREADS 1024 /* for --threads */

typedef struct device_name {
    char text[24];
} device_name;

/* Exits if `text` names no device. */
gx_context_desc device_parse(const char *text);

device_name device_name_of(const gx_device_info *info);

/* Exits with the library's reason if the device is not there. */
gx_context *device_open(gx_context_desc desc);

#endif
