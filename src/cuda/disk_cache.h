/* Compiled kernels, kept between processes. The cache is disposable: whatever goes wrong with it
 * costs a compilation and nothing else. */
#ifndef GXI_CUDA_DISK_CACHE_H
#define GXI_CUDA_DISK_CACHE_H

#include "cuda/kernel_source.h"

#include <stdbool.h>

/* `key` is text that determines the code in full. */
bool gxi_disk_cache_read(const char *key, gxi_cubin *cubin);
void gxi_disk_cache_write(const char *key, const gxi_cubin *cubin);

#endif
