// Tensor-core operands held in registers.
#pragma once

#include "common.cuh"

// 16 rows of A or columns of B, by 32 of k. With g = lane / 4 and t = lane % 4, word[2 * half + r]
// holds k = 16 * half + 4 * t and the next three, of row 2 * g + r. The hardware numbers those rows
// g and g + 8; pairing neighbours is what lets a 16-bit transposing load serve bytes.
struct Fragment {
    u32 word[4];
};

// Where a k-major tile keeps a row: the even rows of each 16 first, then the odd ones.
DEVICE u32 line_of_row(u32 row) {
    return row / 16 * 16 + row % 2 * 8 + row % 16 / 2;
}

// Four matrices of 8 x 8 pairs of bytes. Each lane gives the address of one of their lines.
template <bool TRANSPOSED> DEVICE Fragment load_matrices(u32 line) {
    Fragment f;
    if (TRANSPOSED)
        asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                     : "=r"(f.word[0]), "=r"(f.word[1]), "=r"(f.word[2]), "=r"(f.word[3])
                     : "r"(line)
                     : "memory");
    else
        asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                     : "=r"(f.word[0]), "=r"(f.word[1]), "=r"(f.word[2]), "=r"(f.word[3])
                     : "r"(line)
                     : "memory");
    return f;
}

template <int LINE_BYTES> DEVICE Fragment load_k_major(u32 tile, int row, int k, int lane) {
    return load_matrices<false>(tile + swizzled<LINE_BYTES>(row + lane % 16, k + lane / 16 * 16));
}

// From a tile with a line for each k. Each load brings 2 x 2 bytes, and two of them are shuffled
// into four k of two rows. Lanes with t >= 2 take their two pairs of k in the other order, which
// makes the eight lines of a load differ modulo 8.
template <int LINE_BYTES> DEVICE Fragment load_transposed(u32 tile, int row, int k, int lane) {
    const int pair = (lane / 8 ^ lane / 4) % 2;
    const int line = k + lane / 16 * 16 + lane % 8 / 2 * 4 + pair * 2 + lane % 2;
    const Fragment loaded = load_matrices<true>(tile + swizzled<LINE_BYTES>(line, row));
    const u32 *const raw = loaded.word;
    const u32 even = lane % 4 < 2 ? 0x6420 : 0x2064, odd = even + 0x1111;
    return {{__byte_perm(raw[0], raw[1], even), __byte_perm(raw[0], raw[1], odd),
             __byte_perm(raw[2], raw[3], even), __byte_perm(raw[2], raw[3], odd)}};
}

// The inverse of load_matrices, on Hopper.
template <bool TRANSPOSED> DEVICE void store_matrices(const Fragment &f, u32 line) {
    if (TRANSPOSED)
        asm volatile("stmatrix.sync.aligned.m8n8.x4.trans.shared.b16 [%4], {%0, %1, %2, %3};" ::"r"(
                         f.word[0]),
                     "r"(f.word[1]), "r"(f.word[2]), "r"(f.word[3]), "r"(line)
                     : "memory");
    else
        asm volatile(
            "stmatrix.sync.aligned.m8n8.x4.shared.b16 [%4], {%0, %1, %2, %3};" ::"r"(f.word[0]),
            "r"(f.word[1]), "r"(f.word[2]), "r"(f.word[3]), "r"(line)
            : "memory");
}

// Into a k-major tile whose rows are in their own order.
template <int LINE_BYTES>
DEVICE void store_k_major(const Fragment &f, u32 tile, int row, int k, int lane) {
    store_matrices<false>(
        f, tile + swizzled<LINE_BYTES>(row + lane % 8 * 2 + lane / 8 % 2, k + lane / 16 * 16));
}

// The sums along k of 16 rows or columns, which zero points need.
template <class Element> struct FragmentSums {
    int sum[2];

    template <class Operand> DEVICE void add(const Operand &f) {
        if constexpr (HAS_A_ZERO || HAS_B_ZERO) {
#pragma unroll
            for (int i = 0; i < 4; i++)
                sum[i % 2] = add_bytes(f.word[i], (Element)-1 < 0, sum[i % 2]);
        }
    }

    DEVICE void add_to(int *totals, int lane) const {
#pragma unroll
        for (int r = 0; r < 2; r++)
            atomicAdd(&totals[lane / 4 * 2 + r], sum[r]);
    }
};
