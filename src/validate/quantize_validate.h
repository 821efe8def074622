#ifndef GXI_VALIDATE_QUANTIZE_VALIDATE_H
#define GXI_VALIDATE_QUANTIZE_VALIDATE_H

#include "core/quantize_problem.h"

/* A descriptor that has been checked, addresses included. */
typedef struct gxi_quantize_call {
    /* Resolved, with the rank of x and a stride of 0 wherever a length is 1. A scalar, or an absent
     * zero point, has NULL data. */
    gx_tensor view[GXI_QUANTIZE_OPERANDS];
    int64_t block[GX_MAX_RANK]; /* at least 1 */
    float scale;
    int32_t zero;
    bool writes_nothing;
} gxi_quantize_call;

gx_status gxi_quantize_validate(gx_quantize_op op, const gx_quantize_desc *desc,
                                gxi_quantize_call *call);

#endif
