/* NumPy's .npy files, versions 1 to 3. Failures exit with the file's name and the cause. */
#ifndef CLI_FORMATS_NPY_H
#define CLI_FORMATS_NPY_H

#include <gemmex/gemmex.h>
#include <stdbool.h>
#include <stdio.h>

enum { NPY_FIRST_BYTE = 0x93 };

/* A dense array in host memory. Release its data with free. */
typedef struct host_array {
    gx_tensor tensor;
    size_t bytes;
} host_array;

/* The tensor comes under GX_STRIDED. */
host_array npy_read(const char *path, FILE *file);

bool npy_has_dtype(gx_dtype dtype);

/* The array must be in C order. An existing file is replaced only by a complete one. */
void npy_write(const char *path, const host_array *array);

#endif
