#ifndef GXI_REFERENCE_QUANTIZE_REFERENCE_H
#define GXI_REFERENCE_QUANTIZE_REFERENCE_H

#include <gemmex/gemmex.h>

/* Writes one element of i8, u8 or fp8. */
void gxi_ref_quantize(float x, float scale, int32_t zero, gx_dtype dtype, void *q);

#endif
