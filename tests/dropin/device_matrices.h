#ifndef DROPIN_DEVICE_MATRICES_H
#define DROPIN_DEVICE_MATRICES_H

#include "cublas_case.h"

/* Where `call` is to find a packed batch that starts at `first`: there, or in a new array of
 * addresses on the device, which is the caller's to free. */
const void *device_matrices(const nv_call *call, const void *first, size_t matrix_bytes);

#endif
