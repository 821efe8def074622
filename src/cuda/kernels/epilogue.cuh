// From sums of products to elements of D, for every GEMM kernel.
//
// Defines: A_TYPE, B_TYPE, C_TYPE, D_TYPE; HAS_C, HAS_A_ZERO, HAS_B_ZERO; D_ROW_MAJOR.
#pragma once

#include "tile_order.cuh"
#ifndef X_RUN
#define X_RUN 16
#endif

// Unsigned and as wide as D, so that overflow wraps.
template <int BYTES> struct Unsigned { typedef u32 type; };
template <> struct Unsigned<8> { typedef u64 type; };
typedef Unsigned<sizeof(D_TYPE)>::type Wrapping;

// One matrix of the batch, seen from the corner of a tile.
template <class Element> struct View {
    Element *corner;

    template <class Index>
    DEVICE void move_to(const gxi_kernel_gemm &g, const gxi_kernel_matrix &matrix, Index batch,
                        s64 row, s64 col) {
        corner = (Element *)matrix.data + (row * matrix.row_stride + col * matrix.col_stride) +
                 batch_offset(g.batch, matrix.batch_stride, batch);
    }

    DEVICE Element *at(const gxi_kernel_matrix &matrix, int row, int col) const {
        return corner + (row * matrix.row_stride + col * matrix.col_stride);
    }
};

// Rows and columns count from the corner of a tile.
struct Output {
    const gxi_kernel_gemm &g;
    int rows, cols; // that lie within D
    u32 terms;
    View<D_TYPE> d;
    View<const C_TYPE> c;
    View<const A_TYPE> a_zeros;
    View<const B_TYPE> b_zeros;
    // The sums along this split's k of A's rows and B's columns. Each is needed only if the other
    // factor has a zero point.
    const int *a_sums, *b_sums;

    template <class Index> DEVICE void move_to(Index batch, u32 split, s64 row, s64 col) {
        rows = clamp_to(g.m - row, 1 << 30);
        cols = clamp_to(g.n - col, 1 << 30);
        terms = terms_of_split(g, split);
        d.move_to(g, g.d, batch, row, col);
        d.corner += split * g.split_stride;
        if (HAS_C)
            c.move_to(g, g.c, batch, row, col);
        if (HAS_A_ZERO)
            a_zeros.move_to(g, g.a_zeros, batch, row, 0);
        if (HAS_B_ZERO)
            b_zeros.move_to(g, g.b_zeros, batch, 0, col);
    }

    // sum (a - za)(b - zb) = sum ab - zb sum a - za (sum b - k zb), modulo 2^32.
    DEVICE int remove_zero_points(u32 sum, int row, int col) const {
        u32 zb = 0;
        if (HAS_B_ZERO) {
            zb = g.b_zeros.data ? *b_zeros.at(g.b_zeros, 0, col) : g.b_zero;
            sum -= zb * a_sums[row];
        }
        if (HAS_A_ZERO) {
            const u32 za = g.a_zeros.data ? *a_zeros.at(g.a_zeros, row, 0) : g.a_zero;
            sum -= za * (b_sums[col] - terms * zb);
        }
        return sum;
    }

    // Writes those of (row + i * ROW_STEP, col + i * COL_STEP) that lie within D; one step is 0.
    // All loads come before the first store, as C may be D and the compiler would not overlap them.
    template <int ROW_STEP, int COL_STEP, class Sum, int N>
    DEVICE void store_run(const Sum (&sums)[N], int row, int col) const {
        const int reach = ROW_STEP ? (col < cols ? rows - row : 0) : (row < rows ? cols - col : 0);
        const s64 d_step = ROW_STEP * g.d.row_stride + COL_STEP * g.d.col_stride;
        const s64 c_step = ROW_STEP * g.c.row_stride + COL_STEP * g.c.col_stride;
        D_TYPE *to = d.at(g.d, row, col);
        Wrapping values[N];
#pragma unroll
        for (int i = 0; i < N; i++) {
            const bool inside = i * (ROW_STEP + COL_STEP) < reach;
            Sum sum = sums[i];
            if ((HAS_A_ZERO || HAS_B_ZERO) && inside)
                sum = remove_zero_points(sum, row + i * ROW_STEP, col + i * COL_STEP);
            Wrapping addend = 0;
            if (sizeof(D_TYPE) == 8 && g.accumulate)
                addend = inside ? to[i * d_step] : 0;
            else if (HAS_C)
                addend = (Wrapping)g.beta * (inside ? c.at(g.c, row, col)[i * c_step] : 0);
            values[i] = (Wrapping)g.alpha * sum + addend;
        }
#pragma unroll
        for (int i = 0; i < N; i++, to += d_step)
            if (i * (ROW_STEP + COL_STEP) < reach)
                *to = values[i];
    }

    // THREADS threads write ROWS x COLS sums, given by read(row, col), from column `first_col` on.
    // Neighbouring threads take neighbouring elements, which coalesces at any alignment.
    template <int ROWS, int COLS, int THREADS, class Read>
    DEVICE void store_tile(int thread, int first_col, Read read) const {
        constexpr int LINE = D_ROW_MAJOR ? COLS : ROWS, STEP = THREADS / LINE;
        constexpr int COUNT = ROWS * COLS / THREADS, RUN = COUNT < X_RUN ? COUNT : X_RUN;
        constexpr int ROW_STEP = D_ROW_MAJOR ? STEP : 0, COL_STEP = D_ROW_MAJOR ? 0 : STEP;
        static_assert(THREADS % LINE == 0 && COUNT % RUN == 0, "threads must cover whole lines");
#pragma unroll 1
        for (int first = 0; first < COUNT; first += RUN) {
            const int along = thread % LINE, line = thread / LINE + first * STEP;
            const int row = D_ROW_MAJOR ? line : along, col = D_ROW_MAJOR ? along : line;
            int sums[RUN];
#pragma unroll
            for (int i = 0; i < RUN; i++)
                sums[i] = read(row + i * ROW_STEP, col + i * COL_STEP);
            store_run<ROW_STEP, COL_STEP>(sums, row, first_col + col);
        }
    }
};
