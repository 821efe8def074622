/* The cuBLAS that the program has loaded. */
#ifndef DROPIN_CUBLAS_LIBRARY_H
#define DROPIN_CUBLAS_LIBRARY_H

#include "cublas/api.h"

#include <stdatomic.h>

typedef struct nv_library {
    const char *version; /* of its symbols */
    _Atomic(const nv_cublas *) functions;
} nv_library;

/* NULL if it is not loaded. It is never loaded from here, and once found it stays. */
const nv_cublas *nv_functions(nv_library *library);

#endif
