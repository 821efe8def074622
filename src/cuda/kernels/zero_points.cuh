// Zero points are taken off after the product, in integers modulo 2^32:
//
//     sum (a - za)(b - zb) = sum ab - zb (sum a - k za) - za sum b
//
// Defines: HAS_A_ZERO, HAS_B_ZERO.
#pragma once

#include "numbers.cuh"

// What a row of A or a column of B brings to that.
struct ZeroTerms {
    u32 zero, sum;
};

// `sum` is along this split of k. Each factor's is needed only if the other has a zero point.
template <class Index>
DEVICE ZeroTerms row_terms(const gxi_kernel_gemm &g, Index batch, s64 row, const int *sum) {
    const gxi_kernel_matrix &zeros = g.a_zeros;
    u32 zero = g.a_zero;
    if constexpr (HAS_A_ZERO)
        if (zeros.data)
            zero = ((const A_TYPE *)zeros.data)[batch_offset(g.batch, zeros.batch_stride, batch) +
                                                row * zeros.row_stride];
    return {HAS_A_ZERO ? zero : 0, HAS_B_ZERO ? (u32)*sum : 0};
}

template <class Index>
DEVICE ZeroTerms column_terms(const gxi_kernel_gemm &g, Index batch, s64 col, const int *sum) {
    const gxi_kernel_matrix &zeros = g.b_zeros;
    u32 zero = g.b_zero;
    if constexpr (HAS_B_ZERO)
        if (zeros.data)
            zero = ((const B_TYPE *)zeros.data)[batch_offset(g.batch, zeros.batch_stride, batch) +
                                                col * zeros.col_stride];
    return {HAS_B_ZERO ? zero : 0, HAS_A_ZERO ? (u32)*sum : 0};
}

template <class Sum>
DEVICE Sum remove_zero_points(Sum sum, ZeroTerms row, ZeroTerms col, u32 terms) {
    if constexpr (HAS_A_ZERO || HAS_B_ZERO)
        sum = sum - col.zero * (row.sum - terms * row.zero) - row.zero * col.sum;
    return sum;
}
