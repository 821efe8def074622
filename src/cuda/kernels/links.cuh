// The formula of each kind of link in a chain. docs/epilogues.md states the error of the last
// three.
#pragma once

#include "quantize.cuh"

// Integers are unsigned so that overflow wraps, but stand for signed ones.
template <class Value> DEVICE bool is_less(Value a, Value b) {
    if constexpr (IS<Value, u64>)
        return (s64)a < (s64)b;
    else
        return a < b;
}

struct Add {
    template <class Value> static DEVICE Value of(Value x, Value input) {
        return x + input;
    }
};

struct Multiply {
    template <class Value> static DEVICE Value of(Value x, Value input) {
        return x * input;
    }
};

// Unlike max and min, these leave NaN and the sign of a zero alone.
struct AtLeast {
    template <class Value> static DEVICE Value of(Value x, Value input) {
        return is_less(x, input) ? input : x;
    }
};

struct AtMost {
    template <class Value> static DEVICE Value of(Value x, Value input) {
        return is_less(input, x) ? input : x;
    }
};

struct Divide {
    static DEVICE f32 of(f32 x, f32 scale) {
        return of(x, Divisor::of(scale));
    }
    static DEVICE f32 of(f32 x, const Divisor &divisor) {
        return divisor.divide<D_TYPE>(x);
    }
};

template <bool FOLLOWS_DIVIDE> struct Round {
    static DEVICE D_TYPE of(f32 x, f32 zero) {
        return quantize_quotient<D_TYPE>(FOLLOWS_DIVIDE ? x : limit_size(x, 0x1p17f), (int)zero);
    }
};

DEVICE f32 two_to_the(f32 x) {
    asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
    return x;
}

// x / (1 + 2^exponent). At -Inf both are infinite.
DEVICE f32 gated(f32 x, f32 exponent) {
    return max_or_nan(x, -128) * rough_reciprocal(1 + two_to_the(exponent));
}

// So that -Inf gives 0.
DEVICE f64 finite_below(f64 x) {
    return x < -1e3 ? -1e3 : x;
}

struct Gelu {
    // With a fit to log2 of the normal distribution's tail.
    static DEVICE f32 of(f32 x, f32) {
        constexpr f32 TAIL[] = {-0.000647757552f, 0.00772404252f, -0.0529267378f,
                                -0.459082723f,    -1.15111685f,   -1};
        const f32 size = fminf(fabsf(x), 16);
        f32 exponent = 1.77551519e-05f;
#pragma unroll
        for (int i = 0; i < 6; i++)
            exponent = fmaf(exponent, size, TAIL[i]);
        return fmaf(-size, two_to_the(exponent), max_or_nan(x, 0));
    }
    static __device__ __noinline__ f64 of(f64 x, f64) {
        return finite_below(x) * normcdf(x);
    }
};

struct Silu {
    static DEVICE f32 of(f32 x, f32) {
        return gated(x, x * -1.44269504f);
    }
    static __device__ __noinline__ f64 of(f64 x, f64, f64 slope = 1) {
        return finite_below(x) / (1 + exp(-x * slope));
    }
};

struct GeluTanh {
    static DEVICE f32 of(f32 x, f32) {
        return gated(x, x * fmaf(x * x, -0.10294324f, -2.3022082f));
    }
    static DEVICE f64 of(f64 x, f64) {
        return Silu::of(x, 0, 1.5957691216057308 * (1 + 0.044715 * x * x));
    }
};
