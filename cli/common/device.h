/* Devices as the command line names them: "cpu", "cuda" or "cuda:N". */
#ifndef COMMON_DEVICE_H
#define COMMON_DEVICE_H

#include <gemmex/gemmex.h>

typedef struct device_name {
    char text[24];
} device_name;

/* The values of --device and --threads. Both exit if `text` is not valid. */
void device_parse(const char *text, gx_context_desc *desc);
void threads_parse(const char *text, gx_context_desc *desc);

device_name device_name_of(const gx_device_info *info);

/* Exits with the library's reason if the device is not there. */
gx_context *device_open(gx_context_desc desc);

/* How many sets of operands to take in turn, so that a GPU's cache holds none. 1 on a CPU. */
int sets_to_rotate(const gx_device_info *device, int64_t set_bytes, int most);

int algorithm_count(const gx_context *context);
int pool_algorithm_count(const gx_context *context, gx_pool_pass pass);

#endif
