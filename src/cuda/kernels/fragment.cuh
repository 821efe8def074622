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

template <int LINE_BYTES> DEVICE Fragment load_k_major(u32 tile, int row, int k, int lane) {
    Fragment f;
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(f.word[0]), "=r"(f.word[1]), "=r"(f.word[2]), "=r"(f.word[3])
                 : "r"(tile + swizzled<LINE_BYTES>(row + lane % 16, k + lane / 16 * 16))
                 : "memory");
    return f;
}

// From a tile with a line for each k. Each load brings 2 x 2 bytes, and two of them are shuffled
// into four k of two rows. Lanes with t >= 2 take their two pairs of k in the other order, which
// makes the eight lines of a load differ modulo 8.
template <int LINE_BYTES> DEVICE Fragment load_transposed(u32 tile, int row, int k, int lane) {
    const int pair = (lane / 8 ^ lane / 4) % 2;
    const int line = k + lane / 16 * 16 + lane % 8 / 2 * 4 + pair * 2 + lane % 2;
    u32 raw[4];
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(raw[0]), "=r"(raw[1]), "=r"(raw[2]), "=r"(raw[3])
                 : "r"(tile + swizzled<LINE_BYTES>(line, row))
                 : "memory");
    const u32 even = lane % 4 < 2 ? 0x6420 : 0x2064, odd = even + 0x1111;
    return {{__byte_perm(raw[0], raw[1], even), __byte_perm(raw[0], raw[1], odd),
             __byte_perm(raw[2], raw[3], even), __byte_perm(raw[2], raw[3], odd)}};
}

// Into a k-major tile whose rows are in their own order.
template <int LINE_BYTES>
DEVICE void store_k_major(const Fragment &f, u32 tile, int row, int k, int lane) {
    asm volatile(
        "stmatrix.sync.aligned.m8n8.x4.shared.b16 [%4], {%0, %1, %2, %3};" ::"r"(f.word[0]),
        "r"(f.word[1]), "r"(f.word[2]), "r"(f.word[3]),
        "r"(tile + swizzled<LINE_BYTES>(row + lane % 8 * 2 + lane / 8 % 2, k + lane / 16 * 16))
        : "memory");
}

// 16 x 16 sums. A lane has rows 2 * g and 2 * g + 1, by the four columns from 4 * t.
struct Block {
    int sum[2][4];

    DEVICE void add_product(const Fragment &a, const Fragment &b) {
#pragma unroll
        for (int c = 0; c < 2; c++)
            asm("mma.sync.aligned.m16n8k32.row.col.s32." QUOTE(A_TYPE) "." QUOTE(
                    B_TYPE) ".s32 "
                            "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
                : "+r"(sum[0][c]), "+r"(sum[0][c + 2]), "+r"(sum[1][c]), "+r"(sum[1][c + 2])
                : "r"(a.word[0]), "r"(a.word[1]), "r"(a.word[2]), "r"(a.word[3]), "r"(b.word[c]),
                  "r"(b.word[c + 2]));
    }

    // Free of bank conflicts if `pitch` is 8 modulo 16.
    DEVICE void stage(int *corner, int pitch, int lane) const {
#pragma unroll
        for (int r = 0; r < 2; r++)
            *(int4 *)&corner[(lane / 4 * 2 + r) * pitch + lane % 4 * 4] =
                make_int4(sum[r][0], sum[r][1], sum[r][2], sum[r][3]);
    }
};

// The sums along k of 16 rows or columns, which zero points need.
template <class Element> struct FragmentSums {
    int sum[2];

    DEVICE void add(const Fragment &f) {
#pragma unroll
        for (int i = 0; i < 4; i++)
            sum[i % 2] = add_bytes(f.word[i], (Element)-1 < 0, sum[i % 2]);
    }

    DEVICE void add_to(int *totals, int lane) const {
#pragma unroll
        for (int r = 0; r < 2; r++)
            atomicAdd(&totals[lane / 4 * 2 + r], sum[r]);
    }
};
