// The quantization rule.
#pragma once
#include "numbers.cuh"

template <class Narrow> constexpr bool IS_INT8 = IS<Narrow, s8> || IS<Narrow, u8>;

// These two give NaN if either is.
DEVICE f32 min_or_nan(f32 a, f32 b) {
    asm("min.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
    return a;
}

DEVICE f32 max_or_nan(f32 a, f32 b) {
    asm("max.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
    return a;
}

DEVICE f32 rough_reciprocal(f32 x) {
    asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(x));
    return x;
}

DEVICE f32 limit_size(f32 x, f32 limit) {
    if constexpr (SM < 86)
        return max_or_nan(min_or_nan(x, limit), -limit);
    else
        asm("min.NaN.xorsign.abs.f32 %0, %0, %1;" : "+f"(x) : "f"(limit));
    return x;
}

// A true division, for any quotient that a byte could tell from its neighbours. The compiler's own
// takes a slow path for each zero, and works out the reciprocal for each element.
struct Divisor {
    f32 shift; // a power of two that brings the scale near 1, so that no remainder is lost
    f32 divisor, reciprocal;

    DEVICE static Divisor of(f32 scale) {
        const u32 exponent = min(__float_as_uint(scale) & 0x7f800000, 0x7e800000);
        const bool is_extreme = scale == 0 || isinf(scale);
        const f32 shift = __uint_as_float(!is_extreme  ? 0x7f000000 - exponent
                                          : scale == 0 ? 0x7f800000
                                                       : 0);
        const f32 divisor = is_extreme ? copysignf(1, scale) : scale * shift;
        // __frcp_rn, without its branch for sizes that cannot occur.
        const f32 rough = rough_reciprocal(divisor);
        return {shift, divisor, fmaf(rough, -fmaf(divisor, rough, -1), rough)};
    }

    template <class Narrow> DEVICE f32 divide(f32 x) const {
        x = limit_size(x * shift, 0x1p17f * fabsf(divisor)); // which saturates every type
        // The first correction makes the quotient faithful, and the second exact.
        const f32 first = x * reciprocal;
        const f32 second = fmaf(fmaf(-first, divisor, x), reciprocal, first);
        const f32 quotient = fmaf(fmaf(-second, divisor, x), reciprocal, second);
        return IS_INT8<Narrow> ? quotient : copysignf(quotient, first);
    }
};

// For a quotient that is at most 2^30 in size.
template <class Narrow> DEVICE Narrow quantize_quotient(f32 quotient, int zero) {
    if constexpr (IS_INT8<Narrow>) {
        constexpr int BIAS = IS<Narrow, s8> ? 128 : 0;
        const int steps = __float2int_rn(quotient); // 0 for NaN
        return __viaddmin_s32_relu(steps, zero + BIAS, 255) ^ BIAS;
    } else {
        return narrow<Narrow>(quotient);
    }
}
