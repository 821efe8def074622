/* The formula of each link of a chain, on a vector. `dtype` is the chain's. */
#ifndef GXI_CPU_GENERIC_LINKS_H
#define GXI_CPU_GENERIC_LINKS_H

#include "cpu/generic/activations.h"

GXI_INLINE vec splat_value(const void *from, gx_dtype dtype) {
    return splat_step(from, dtype == GX_F32 ? GX_F32 : GX_F64);
}

GXI_INLINE vec select_less(vec a, vec b, vec if_less, vec otherwise, gx_dtype dtype) {
    return vec_select(dtype == GX_I64 ? (vec_i32)((vec_i64)a < (vec_i64)b)
                                      : (vec_i32)((vec_f64)a < (vec_f64)b),
                      if_less, otherwise);
}

/* `op` is a constant. */
GXI_INLINE vec apply_link(gxi_link_op op, vec v, vec input, gx_dtype stored, gx_dtype dtype) {
    const vec_f32 x = (vec_f32)v, y = (vec_f32)input;
    switch (op) {
    case GXI_ADD:
        return dtype == GX_I64 ? (vec)((vec_u64)v + (vec_u64)input) : add(v, input, dtype);
    case GXI_MULTIPLY:
        return dtype == GX_I64 ? (vec)((vec_u64)v * (vec_u64)input)
                               : multiply_parts(v, input, dtype);
    case GXI_AT_LEAST:
        return dtype == GX_F32 ? (vec)vec_max_f32(y, x) : select_less(v, input, input, v, dtype);
    case GXI_AT_MOST:
        return dtype == GX_F32 ? (vec)vec_min_f32(y, x) : select_less(input, v, input, v, dtype);
    case GXI_DIVIDE:
        return (vec)(x / y);
    case GXI_ROUND:
        return round_to_int8(x, y, stored);
    default:
        return dtype == GX_F32 ? (vec)activate_f32(x, op) : (vec)activate_f64((vec_f64)v, op);
    }
}

#endif
