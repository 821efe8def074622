/* Products for cuBLAS, named as everywhere else in the project: by row-major sizes and layouts. */
#ifndef DROPIN_CUBLAS_CASE_H
#define DROPIN_CUBLAS_CASE_H

#include "cublas/call.h"

#include <gemmex/gemmex.h>

typedef struct cublas_types {
    const char *name;
    unsigned inputs, output, compute;
    gx_dtype input_dtype, output_dtype, scalar_dtype;
} cublas_types;

/* Exits if none has that name. */
const cublas_types *cublas_types_named(const char *name);

typedef struct cublas_case {
    nv_entry entry;
    const char *types, *layout; /* such as "f16" and "NT"; C conjugates too */
    int batch, m, n, k;
} cublas_case;

/* With packed matrices. The handle and the addresses are left to the caller. */
nv_call cublas_call_of(const cublas_case *self);

/* The functions as the dynamic linker binds them for a program, so the drop-in's if it is there. */
extern const nv_cublas linked_cublas;

#endif
