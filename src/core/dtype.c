#include "core/dtype.h"

#include "core/arithmetic.h"

static const gxi_dtype_traits traits[] = {
    [GX_NO_DTYPE] = {NULL, 0, 0, 0},
    [GX_I8] = {"i8", 1, INT8_MIN, INT8_MAX},
    [GX_U8] = {"u8", 1, 0, UINT8_MAX},
    [GX_I32] = {"i32", 4, INT32_MIN, INT32_MAX},
    [GX_I64] = {"i64", 8, INT64_MIN, INT64_MAX},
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
