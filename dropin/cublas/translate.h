/* What a call and its handle ask for, in gemmex's terms. */
#ifndef DROPIN_CUBLAS_TRANSLATE_H
#define DROPIN_CUBLAS_TRANSLATE_H

#include "cublas/call.h"

#include <gemmex/blas.h>
#include <stdbool.h>

typedef struct nv_translation {
    gx_blas_call settings; /* all but the context */
    gx_operation trans_a, trans_b;
    gx_dtype inputs, output, compute;
} nv_translation;

/* Fails for what only cuBLAS can honour. The rest of what is invalid, gemmex refuses too. */
bool nv_translate(const nv_cublas *cublas, const nv_call *call, nv_translation *translation);

#endif
