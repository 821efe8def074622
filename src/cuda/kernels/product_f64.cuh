// f64 and c128 on tensor cores.
#pragma once

#include "patch.cuh"

constexpr int FRAGMENT_TERMS = 8;

// Volatile, or neighbours would be loaded together and then moved into the instruction's order of
// registers. Each such move waits for the previous product.
DEVICE f64 load_element(const f64 *from) {
    f64 value;
    asm volatile("ld.volatile.shared.f64 %0, [%1];"
                 : "=d"(value)
                 : "r"(shared_address(from))
                 : "memory");
    return value;
}

DEVICE c128 load_element(const c128 *from) {
    return {load_element(&from->re), load_element(&from->im)};
}

template <bool IS_A, class Tile> DEVICE auto load_operand(Tile tile, int row, int k, int lane) {
    Patch<A_TYPE, 2, 2> patch;
#pragma unroll
    for (int i = 0; i < 4; i++)
        patch.at[i % 2][i / 2] = load_element(
            (const A_TYPE *)tile.at(row + lane / 4 + i % 2 * 8, k + lane % 4 + i / 2 * 4));
    return patch;
}

template <class A> DEVICE void add_product(Block &block, const A &a, const A &b) {
    add_patches(block.sum, a, b, [](auto sum, const auto &rows, const auto &cols) {
#pragma unroll
        for (int c = 0; c < 2; c++) {
#if SM >= 90 // where the smaller shape runs at half the rate
            asm("mma.sync.aligned.m16n8k8.row.col.f64.f64.f64.f64 "
                "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
                : "+d"(sum(0, c)), "+d"(sum(0, c + 2)), "+d"(sum(1, c)), "+d"(sum(1, c + 2))
                : "d"(rows.at[0][0]), "d"(rows.at[1][0]), "d"(rows.at[0][1]), "d"(rows.at[1][1]),
                  "d"(cols.at[c][0]), "d"(cols.at[c][1]));
#else
#pragma unroll
            for (int i = 0; i < 4; i++)
                asm("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%2}, {%3}, {%0, %1};"
                    : "+d"(sum(i % 2, c)), "+d"(sum(i % 2, c + 2))
                    : "d"(rows.at[i % 2][i / 2]), "d"(cols.at[c][i / 2]));
#endif
        }
    });
}
