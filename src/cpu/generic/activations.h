/* GELU and SiLU on a vector. They need the default rounding mode. docs/epilogues.md states their
 * error. */
#ifndef GXI_CPU_GENERIC_ACTIVATIONS_H
#define GXI_CPU_GENERIC_ACTIVATIONS_H

#include "cpu/generic/quantize.h"
#include "cpu/normal_tail.h"

#include <math.h>

GXI_INLINE vec_f32 splat_f32(float value) {
    return (vec_f32)vec_load_splat(&value);
}

/* The highest power comes first. */
GXI_INLINE vec_f32 polynomial(vec_f32 x, const float *coefficients, int count) {
    vec_f32 sum = splat_f32(coefficients[0]);
    UNROLLED for (int i = 1; i < count; i++) sum = vec_fuse_f32(sum, x, splat_f32(coefficients[i]));
    return sum;
}

/* For x from -127, which gives 0, to 128, which gives Inf. */
GXI_INLINE vec_f32 two_to_the(vec_f32 x) {
    static const float fit[] = {0.0013264739F, 0.00967151672F, 0.0555073358F,
                                0.240222424F,  0.693147004F,   1};
    const vec_f32 biased = x + (UNITS + 127);
    return polynomial(x - (biased - (UNITS + 127)), fit, GXI_COUNT(fit)) *
           (vec_f32)((vec)biased << 23);
}

/* x / (1 + 2^exponent). At -Inf both are infinite. */
GXI_INLINE vec_f32 gated(vec_f32 x, vec_f32 exponent) {
    exponent = vec_min_f32(splat_f32(128), vec_max_f32(splat_f32(-127), exponent));
    return vec_max_f32(splat_f32(-128), x) / (1 + two_to_the(exponent));
}

GXI_INLINE vec_f32 activate_f32(vec_f32 x, gxi_link_op op) {
    if (op == GXI_SILU)
        return gated(x, x * -(float)M_LOG2E);
    if (op == GXI_GELU_TANH)
        return gated(x, x * polynomial(x * x, (const float[]){-0.10294324F, -2.3022082F}, 2));
    const vec_f32 size = vec_min_f32(splat_f32(GXI_TAIL_END), (vec_f32)((vec)x & 0x7fffffff));
    const vec piece = (vec)vec_fuse_f32(size, splat_f32(GXI_TAIL_PIECES_IN_1), splat_f32(UNITS));
    vec_f32 tail = vec_look_up(gxi_cpu_normal_tail[0], piece);
    UNROLLED for (int i = 1; i < GXI_TAIL_TERMS; i++) tail =
        vec_fuse_f32(tail, size, vec_look_up(gxi_cpu_normal_tail[i], piece));
    return vec_fuse_f32(-size, tail, vec_max_f32(splat_f32(0), x));
}

static __attribute__((noinline)) vec_f64 activate_f64(vec_f64 v, gxi_link_op op) {
    for (int i = 0; i < lanes_of(GX_F64); i++) {
        const double x = v[i] < -1e3 ? -1e3 : v[i]; /* -Inf gives 0 */
        const double gate = op == GXI_SILU ? x : x * M_2_SQRTPI * M_SQRT2 * (1 + 0.044715 * x * x);
        v[i] = op == GXI_GELU ? x / 2 * erfc(-x * M_SQRT1_2) : x / (1 + exp(-gate));
    }
    return v;
}

#endif
