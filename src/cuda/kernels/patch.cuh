// Operands of f32 or c64, which each lane loads for itself. A complex product is four real
// ones.
//
// Defines: A_CONJUGATED, B_CONJUGATED.
#pragma once

#include "block.cuh"

template <class Element, int ROWS, int TERMS> struct Patch { Element at[ROWS][TERMS]; };

// Neighbouring rows by neighbouring terms.
template <int ROWS, int TERMS, class Tile> DEVICE auto load_patch(Tile tile, int row, int k) {
    typedef typename Tile::Element Element;
    constexpr int ALONG = Tile::K_MAJOR ? TERMS : ROWS, LINES = ROWS * TERMS / ALONG;
    constexpr int WIDTH = ALONG * sizeof(Element) < 16 ? ALONG : 16 / sizeof(Element);
    Patch<Element, ROWS, TERMS> patch;
#pragma unroll
    for (int i = 0; i < LINES * ALONG; i += WIDTH) {
        const int r = Tile::K_MAJOR ? i / ALONG : i % ALONG,
                  p = Tile::K_MAJOR ? i % ALONG : i / ALONG;
        const auto run = *(const Vector<Element, WIDTH> *)tile.at(row + r, k + p);
#pragma unroll
        for (int j = 0; j < WIDTH; j++)
            patch.at[r + !Tile::K_MAJOR * j][p + Tile::K_MAJOR * j] = run.at[j];
    }
    return patch;
}

// The real parts if `imaginary_sign` is 0, else the imaginary ones times it.
template <class Part, int ROWS, int TERMS>
DEVICE auto parts_of(const Patch<Complex<Part>, ROWS, TERMS> &patch, int imaginary_sign) {
    Patch<Part, ROWS, TERMS> parts;
#pragma unroll
    for (int i = 0; i < ROWS * TERMS; i++) {
        const Complex<Part> value = patch.at[i / TERMS][i % TERMS];
        parts.at[i / TERMS][i % TERMS] = imaginary_sign == 0  ? value.re
                                         : imaginary_sign > 0 ? value.im
                                                              : -value.im;
    }
    return parts;
}

// `add_real(sum, a, b)` adds a real product to each sum(r, j), which is a reference.
template <class Sum, class A, class B, class AddReal>
DEVICE void add_patches(Sum (&sum)[2][4], const A &a, const B &b, AddReal add_real) {
    if constexpr (IS<Sum, f32>) {
        add_real([&](int r, int j) -> Sum & { return sum[r][j]; }, a, b);
    } else {
        constexpr int A_SIGN = A_CONJUGATED ? -1 : 1, B_SIGN = B_CONJUGATED ? -1 : 1;
        const auto re = [&](int r, int j) -> auto & {
            return sum[r][j].re;
        };
        const auto im = [&](int r, int j) -> auto & {
            return sum[r][j].im;
        };
        add_real(re, parts_of(a, 0), parts_of(b, 0));
        add_real(im, parts_of(a, 0), parts_of(b, B_SIGN));
        add_real(re, parts_of(a, -A_SIGN), parts_of(b, B_SIGN));
        add_real(im, parts_of(a, A_SIGN), parts_of(b, 0));
    }
}
