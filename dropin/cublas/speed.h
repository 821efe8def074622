#ifndef DROPIN_CUBLAS_SPEED_H
#define DROPIN_CUBLAS_SPEED_H

#include "cublas/translate.h"

/* Whether gemmex is likely to beat cuBLAS at this call, on Hopper. */
bool nv_gemmex_is_faster(const nv_call *call, const nv_translation *translation);

#endif
