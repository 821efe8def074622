#include "validate/gemm_types.h"

#include "core/arithmetic.h"
#include "core/status.h"

#include <stdio.h>

#define WEIGHTS (GXI_ONLY(GX_I8) | GXI_FP8)
#define F16 GXI_ONLY(GX_F16)
#define BF16 GXI_ONLY(GX_BF16)
#define F32 GXI_ONLY(GX_F32)
#define ALIKE(dtype)                                                                               \
    { GXI_ONLY(dtype), GXI_ONLY(dtype), dtype, GXI_ONLY(dtype) }

static const gxi_gemm_types table[] = {
    {GXI_INT8, GXI_INT8, GX_I32, GXI_WIDE_INTEGERS | GXI_INT8 | F16 | BF16 | F32},
    {F16, F16 | WEIGHTS, GX_F32, F16 | F32},
    {BF16, BF16 | WEIGHTS, GX_F32, BF16 | F32},
    {GXI_FP8, GXI_FP8, GX_F32, GXI_FP8 | F16 | BF16 | F32},
    ALIKE(GX_F32),
    ALIKE(GX_F64),
    ALIKE(GX_C64),
    ALIKE(GX_C128),
};

gx_status gxi_find_gemm_types(gx_dtype a, gx_dtype b, const gxi_gemm_types **types) {
    for (*types = table; *types < table + GXI_COUNT(table); ++*types)
        if ((*types)->a & GXI_ONLY(a) && (*types)->b & GXI_ONLY(b))
            return GX_OK;
    char pairs[400] = "";
    size_t used = 0;
    for (int i = 0; i < GXI_COUNT(table) && used < sizeof pairs; i++)
        used += (size_t)snprintf(pairs + used, sizeof pairs - used, "%s%s by %s", i ? "; " : "",
                                 gxi_dtype_set_text(table[i].a).text,
                                 gxi_dtype_set_text(table[i].b).text);
    return GXI_INVALID("A and B: %s by %s is not supported; these are: %s", gx_dtype_name(a),
                       gx_dtype_name(b), pairs);
}

gxi_dtype_set gxi_gemm_b_dtypes(void) {
    gxi_dtype_set set = 0;
    for (int i = 0; i < GXI_COUNT(table); i++)
        set |= table[i].b;
    return set;
}
