#ifndef DROPIN_CUBLAS_CONTEXTS_H
#define DROPIN_CUBLAS_CONTEXTS_H

#include <gemmex/gemmex.h>

/* gemmex's context within this thread's current CUDA context. NULL if none is current, or if
 * gemmex cannot run there, which is reported once. */
gx_context *nv_current_context(void);

#endif
