// The dtypes that C++ lacks, and the conversions between what is stored and what is summed.
#pragma once

#include "common.cuh"

typedef float f32;
typedef double f64;
struct f16 {
    u16 bits;
};
struct bf16 {
    u16 bits;
};
struct e4m3 {
    u8 bits;
};
struct e5m2 {
    u8 bits;
};

template <class Part> struct Complex {
    Part re, im;

    DEVICE Complex operator+(Complex other) const {
        return {re + other.re, im + other.im};
    }
    DEVICE void operator+=(Complex other) {
        *this = *this + other;
    }
    DEVICE bool operator==(Complex other) const {
        return re == other.re && im == other.im;
    }
    // For a scalar on the left. A real one must not turn an infinite part into NaN.
    DEVICE Complex operator*(Complex value) const {
        if (im == 0)
            return {re * value.re, re * value.im};
        return {re * value.re - im * value.im, re * value.im + im * value.re};
    }
};
typedef Complex<f32> c64;
typedef Complex<f64> c128;

template <class First, class Second> constexpr bool IS = false;
template <class Same> constexpr bool IS<Same, Same> = true;

template <bool, class First, class Second> struct Choice { typedef First Type; };
template <class First, class Second> struct Choice<false, First, Second> { typedef Second Type; };
template <bool TAKES_FIRST, class First, class Second>
using Either = typename Choice<TAKES_FIRST, First, Second>::Type;

template <class To, class From> DEVICE To bit_cast(const From &from) {
    static_assert(sizeof(To) == sizeof(From), "only the type changes");
    To to;
    memcpy(&to, &from, sizeof to);
    return to;
}

DEVICE u32 multiply_add_f16x2(u32 a, u32 b, u32 c) {
    u32 result;
    asm("fma.rn.f16x2 %0, %1, %2, %3;" : "=r"(result) : "r"(a), "r"(b), "r"(c));
    return result;
}

// Two bytes of `quad` as f16. All three types fit exactly.
template <class Byte> DEVICE u32 as_f16x2(u32 quad, int first, int second) {
    constexpr u32 ONES = 0x3c003c00, SIGNS = 0x80008000;
    if (IS<Byte, s8>) // 1024 + (value + 128), less 1152
        return multiply_add_f16x2(
            __byte_perm(quad ^ 0x80808080, 0x64, 0x4040 | first | second << 8), ONES, 0xe480e480);
    const u32 high = __byte_perm(quad, 0, 0x0404 | first << 4 | second << 12);
    if (IS<Byte, e5m2>)
        return high;
    // e4m3's fields, moved to an f16's, give 1 / 256 of its value. Only its NaN carries out.
    const u32 size = high & ~SIGNS, nans = (size + 0x01000100) & SIGNS;
    return multiply_add_f16x2(high & SIGNS | size >> 1 | nans >> 1, 0x5c005c00, SIGNS);
}

template <class Number> DEVICE Number widen(Number value) {
    return value;
}

DEVICE f32 widen(f16 value) {
    f32 wide;
    asm("cvt.f32.f16 %0, %1;" : "=f"(wide) : "h"(value.bits));
    return wide;
}

DEVICE f32 widen(bf16 value) {
    return __uint_as_float((u32)value.bits << 16);
}

DEVICE f32 widen(e4m3 value) {
    return widen(f16{(u16)as_f16x2<e4m3>(value.bits, 0, 1)});
}

DEVICE f32 widen(e5m2 value) {
    return widen(f16{(u16)as_f16x2<e5m2>(value.bits, 0, 1)});
}

// as_f16x2, for f16 or bf16. No byte has more bits than a bf16, so nothing is cut off.
template <class Byte, class Half> DEVICE u32 widen_pair(u32 quad, int first, int second) {
    const u32 pair = as_f16x2<Byte>(quad, first, second);
    if (IS<Half, f16>)
        return pair;
    return __byte_perm(__float_as_uint(widen(f16{(u16)pair})),
                       __float_as_uint(widen(f16{(u16)(pair >> 16)})), 0x7632);
}

// Rounds to nearest even, saturates, and keeps NaN. GPUs before sm_89 have no instruction for it.
template <int FRACTION_BITS, int BIAS> DEVICE u8 round_to_fp8(f32 value, f32 largest) {
    constexpr int DROPPED = 23 - FRACTION_BITS;
    const f32 size = fminf(fabsf(value), largest);
    const u32 bits = __float_as_uint(size);
    const u32 rounded = bits + (1 << (DROPPED - 1)) - 1 + (bits >> DROPPED & 1);
    const u32 code = size * (1 << (BIAS - 1)) < 1
                         ? __float2uint_rn(size * (1 << (BIAS - 1 + FRACTION_BITS)))
                         : (rounded >> DROPPED) - ((127 - BIAS) << FRACTION_BITS);
    return value != value ? 0x7f : __float_as_uint(value) >> 31 << 7 | code;
}

template <class Stored> DEVICE u8 convert_to_fp8(f32 value) {
    u16 pair;
    if constexpr (IS<Stored, e4m3>)
        asm("cvt.rn.satfinite.e4m3x2.f32 %0, %1, %1;" : "=h"(pair) : "f"(value));
    else
        asm("cvt.rn.satfinite.e5m2x2.f32 %0, %1, %1;" : "=h"(pair) : "f"(value));
    return pair;
}

template <class Stored, class Value> DEVICE Stored narrow(Value value) {
    Stored stored;
    if constexpr (IS<Stored, f16>)
        asm("cvt.rn.f16.f32 %0, %1;" : "=h"(stored.bits) : "f"(value));
    else if constexpr (IS<Stored, bf16>)
        asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(stored.bits) : "f"(value));
    else if constexpr (SM >= 89 && (IS<Stored, e4m3> || IS<Stored, e5m2>))
        stored.bits = convert_to_fp8<Stored>(value);
    else if constexpr (IS<Stored, e4m3>)
        stored.bits = round_to_fp8<3, 7>(value, 448);
    else if constexpr (IS<Stored, e5m2>)
        stored.bits = round_to_fp8<2, 15>(value, 57344);
    else
        stored = value;
    return stored;
}

// Neighbours that move as one.
template <class Element, int COUNT>
struct __align__(sizeof(Element) * COUNT < 16 ? sizeof(Element) * COUNT : 16) Vector {
    Element at[COUNT];
};

// Where another branch stores the same elements one by one, the compiler would do so in both.
template <class Whole> DEVICE void store_whole(Whole *to, const Whole &value) {
    typedef Vector<uint4, (sizeof(Whole) + 15) / 16> Blocks;
    if constexpr (sizeof(Whole) < 16) {
        *to = value;
    } else {
#pragma unroll
        for (int i = 0; i < sizeof(Whole) / 16; i++)
            __stwb((uint4 *)to + i, bit_cast<Blocks>(value).at[i]);
    }
}
