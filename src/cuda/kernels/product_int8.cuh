// i8 and u8 on tensor cores.
#pragma once

#include "block.cuh"

constexpr int FRAGMENT_TERMS = 32;

template <bool IS_A, class Tile> DEVICE Fragment load_operand(Tile tile, int row, int k, int lane) {
    return tile.bytes(row, k, lane);
}

DEVICE void add_product(Block &block, const Fragment &a, const Fragment &b) {
    ADD_FRAGMENTS("mma.sync.aligned.m16n8k32.row.col.s32." QUOTE(A_TYPE) "." QUOTE(B_TYPE) ".s32",
                  "+r", block, a, b);
}
