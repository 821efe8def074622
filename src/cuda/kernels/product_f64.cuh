// f64 and c128 on tensor cores.
//
// An instruction takes 8 x 4 elements of a complex A as the real 16 x 8 matrix [re -im; im re], and
// B's real parts and imaginary parts as its first four terms and its last.
//
// Defines: A_CONJUGATED, B_CONJUGATED.
#pragma once
#include "block.cuh"

constexpr bool IS_COMPLEX = IS<A_TYPE, c128>;
constexpr int FRAGMENT_TERMS = IS_COMPLEX ? 4 : 8;

// In the order of the instruction's registers.
template <int COUNT> struct Doubles { f64 at[COUNT]; };

// sum[i] += a b, where sum[2 * r + e] is of the instruction's row g + 8 * r and column 2 * t + e.
DEVICE void multiply_add(f64 *const (&sum)[4], const f64 *a, const f64 *b) {
#if SM >= 90 // where the smaller shape runs at half the rate, and the larger gains nothing
    asm("mma.sync.aligned.m16n8k8.row.col.f64.f64.f64.f64 "
        "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
        : "+d"(*sum[0]), "+d"(*sum[1]), "+d"(*sum[2]), "+d"(*sum[3])
        : "d"(a[0]), "d"(a[1]), "d"(a[2]), "d"(a[3]), "d"(b[0]), "d"(b[1]));
#else
#pragma unroll
    for (int i = 0; i < 4; i++)
        asm("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%2}, {%3}, {%0, %1};"
            : "+d"(*sum[i % 2 * 2]), "+d"(*sum[i % 2 * 2 + 1])
            : "d"(a[i]), "d"(b[i / 2]));
#endif
}

// Volatile, or neighbours would be loaded together and then moved into the instruction's order of
// registers. Each such move waits for the previous product.
DEVICE f64 load_element(const u8 *from) {
    f64 value;
    asm volatile("ld.volatile.shared.f64 %0, [%1];"
                 : "=d"(value)
                 : "r"(shared_address(from))
                 : "memory");
    return value;
}

// In integers, since the f64 unit shares its way in with the tensor cores.
DEVICE f64 negated_if(bool negates, f64 value) {
    u32 high = __double2hiint(value);
    if (negates)
        asm("xor.b32 %0, %0, 0x80000000;" : "+r"(high));
    return __hiloint2double(high, __double2loint(value));
}

template <bool IS_A, class Tile> DEVICE auto load_operand(Tile tile, int row, int k, int lane) {
    constexpr int EACH = IS_COMPLEX && IS_A ? 4 : 2; // doubles for a row
    Doubles<2 * EACH> operand;
#pragma unroll
    for (int r = 0; r < 2; r++) {
        const int line = row + lane / 4 + 8 * r, term = k + lane % 4;
        f64 *const to = &operand.at[EACH * r];
        if constexpr (!IS_COMPLEX) {
            (IS_A ? operand.at[r] : to[0]) = load_element(tile.at(line, term));
            (IS_A ? operand.at[r + 2] : to[1]) = load_element(tile.at(line, term + 4));
        } else {
            const double2 value = *(const double2 *)tile.at(line, term);
            to[0] = value.x;
            to[1] = negated_if(IS_A && A_CONJUGATED, value.y);
            if (IS_A) {
                to[2] = negated_if(A_CONJUGATED == B_CONJUGATED, value.y);
                to[3] = negated_if(B_CONJUGATED, value.x);
            }
        }
    }
    return operand;
}

template <class Sums, class A, class B>
DEVICE void add_product(Sums &block, const A &a, const B &b) {
#pragma unroll
    for (int i = 0; i < (IS_COMPLEX ? 4 : 2); i++) {
        const int r = i / 2, c = i % 2;
        if constexpr (IS_COMPLEX)
            multiply_add(
                {&block(r, c).re, &block(r, c + 2).re, &block(r, c).im, &block(r, c + 2).im},
                &a.at[4 * r], &b.at[2 * c]);
        else
            multiply_add({&block(0, c), &block(0, c + 2), &block(1, c), &block(1, c + 2)}, a.at,
                         &b.at[2 * c]);
    }
}
