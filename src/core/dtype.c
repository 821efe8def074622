#include "core/dtype.h"

#include "core/arithmetic.h"

#include <stdio.h>

static const gxi_dtype_traits traits[] = {
    [GX_NO_DTYPE] = {NULL, 0, 1, GXI_INTEGER, 0, 0, 0, 0},
    [GX_I8] = {"i8", 1, 1, GXI_INTEGER, INT8_MIN, INT8_MAX, 0, 0},
    [GX_U8] = {"u8", 1, 1, GXI_INTEGER, 0, UINT8_MAX, 0, 0},
    [GX_I32] = {"i32", 4, 4, GXI_INTEGER, INT32_MIN, INT32_MAX, 0, 0},
    [GX_I64] = {"i64", 8, 8, GXI_INTEGER, INT64_MIN, INT64_MAX, 0, 0},
    [GX_E4M3] = {"e4m3", 1, 1, GXI_REAL, 0, 0, 4, 3},
    [GX_E5M2] = {"e5m2", 1, 1, GXI_REAL, 0, 0, 5, 2},
    [GX_F16] = {"f16", 2, 2, GXI_REAL, 0, 0, 5, 10},
    [GX_BF16] = {"bf16", 2, 2, GXI_REAL, 0, 0, 8, 7},
    [GX_F32] = {"f32", 4, 4, GXI_REAL, 0, 0, 8, 23},
    [GX_F64] = {"f64", 8, 8, GXI_REAL, 0, 0, 11, 52},
    [GX_C64] = {"c64", 8, 4, GXI_COMPLEX, 0, 0, 8, 23},
    [GX_C128] = {"c128", 16, 8, GXI_COMPLEX, 0, 0, 11, 52},
};

const gxi_dtype_traits *gxi_dtype(gx_dtype dtype) {
    return &traits[(unsigned)dtype < (unsigned)GXI_COUNT(traits) ? dtype : GX_NO_DTYPE];
}

size_t gx_dtype_size(gx_dtype dtype) {
    return (size_t)gxi_dtype(dtype)->size;
}

const char *gx_dtype_name(gx_dtype dtype) {
    return gxi_dtype(dtype)->name;
}

gxi_dtype_text gxi_dtype_set_text(gxi_dtype_set set) {
    gxi_dtype_text names = {""};
    size_t used = 0;
    set &= GXI_ONLY(GXI_COUNT(traits)) - 1;
    for (int dtype = 0; set != 0; dtype++) {
        if (!(set & GXI_ONLY(dtype)))
            continue;
        set &= ~GXI_ONLY(dtype);
        const char *joint = used == 0 ? "" : set != 0 ? ", " : " or ";
        used += (size_t)snprintf(names.text + used, sizeof names.text - used, "%s%s", joint,
                                 traits[dtype].name);
    }
    return names;
}
