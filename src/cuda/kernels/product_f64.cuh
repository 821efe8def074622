// f64 and c128 on tensor cores.
#pragma once

#include "patch.cuh"

constexpr int FRAGMENT_TERMS = 8;

// Two fragments of f64 take turns at the pairs of 16 terms, which spreads a load over the banks.
template <bool IS_A, class Tile> DEVICE auto load_operand(Tile tile, int row, int k, int lane) {
    const int first =
        IS<A_TYPE, f64> ? k / 16 * 16 + lane % 4 * 4 + k / 8 % 2 * 2 : k + lane % 4 * 2;
    return load_patch<2, 2>(tile, row + lane / 4 * 2, first);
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
