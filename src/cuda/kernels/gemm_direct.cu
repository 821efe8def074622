// GEMM for products that are tiny, or have a vector or a few terms: each thread loads single
// elements straight into registers. It has no stages and no alignment to deal with, and works out
// its addresses while the previous kernel ends, so little more than one trip to memory is left.
//
// A patch is ROWS x COLS elements of D, spread evenly over it so that neighbouring patches have
// neighbouring elements. Its terms are dealt out to a power of two of threads, its shares.
//
// Defines: TILE_M, TILE_N; TILE_K, the terms that a thread loads at once; WARPS; MIN_BLOCKS;
// A_CONJUGATED, B_CONJUGATED; and the epilogue's.
#include "entry.cuh"
#include "epilogue.cuh"
#include "matrix.cuh"
#include "zero_points.cuh"

// Unsigned, so that overflow wraps.
typedef Either<IS<SUM_TYPE, s32>, u32, SUM_TYPE> Sum;
constexpr int ROWS = TILE_M, COLS = TILE_N, TERMS = TILE_K;
constexpr int SUMS = ROWS * COLS, THREADS = WARPS * WARP;

DEVICE u32 multiply_add(u32 a, u32 b, u32 sum) {
    return a * b + sum;
}

template <class Real> DEVICE Real multiply_add(Real a, Real b, Real sum) {
    return fma(a, b, sum);
}

template <class Part>
DEVICE Complex<Part> multiply_add(Complex<Part> a, Complex<Part> b, Complex<Part> sum) {
    const Part a_im = A_CONJUGATED ? -a.im : a.im, b_im = B_CONJUGATED ? -b.im : b.im;
    return {fma(-a_im, b_im, fma(a.re, b.re, sum.re)), fma(a_im, b.re, fma(a.re, b_im, sum.im))};
}

// A patch's rows of A, or its columns of B. Those past the edge repeat the last.
template <class Element, int COUNT> struct Lines {
    const u8 *next[COUNT];
    const int step; // between one thread's terms
    Element loaded[TERMS][COUNT];
    u32 zeros[COUNT];

    template <class Zero>
    DEVICE Lines(const gxi_kernel_direct &job, int factor, u32 batch, u32 first, int share,
                 Zero zero_of)
        : step(job.term_bytes[factor] << job.share_bits) {
        const gxi_kernel_gemm &g = job.gemm;
        Matrix<POINTER_ARRAYS> matrix = {factor == 0 ? g.a : g.b};
        matrix.move_to(g.batch, batch);
        const u8 *const terms = matrix.data() + (s64)share * job.term_bytes[factor];
#pragma unroll
        for (int i = 0; i < COUNT; i++) {
            const int line =
                min(first + i * (u32)job.patches[factor].radix, (u32)(factor == 0 ? g.m : g.n) - 1);
            next[i] = kept(terms + (s64)line * job.line_bytes[factor]);
            zeros[i] = zero_of(line);
        }
    }
    DEVICE void load(int term, bool exists) {
#pragma unroll
        for (int i = 0; i < COUNT; i++)
            loaded[term][i] = exists ? *(const Element *)(next[i] + (s64)term * step) : padding(i);
    }
    DEVICE void advance() {
#pragma unroll
        for (int i = 0; i < COUNT; i++)
            next[i] += (s64)TERMS * step;
    }
    DEVICE Element padding(int i) const {
        if constexpr (IS<Sum, u32>)
            return zeros[i];
        else
            return {};
    }
    DEVICE Sum value(int term, int i) const {
        if constexpr (IS<Sum, u32>)
            return loaded[term][i] - zeros[i];
        else
            return widen(loaded[term][i]);
    }
};

DEVICE Sum from_lane_across(Sum sum, int mask) {
    auto words = bit_cast<Vector<u32, sizeof(Sum) / 4>>(sum);
#pragma unroll
    for (u32 &word : words.at)
        word = __shfl_xor_sync(ALL_LANES, word, mask);
    return bit_cast<Sum>(words);
}

// Leaves each patch's sums with its first share.
DEVICE void add_shares(Sum (&sums)[SUMS], u32 share_mask) {
    __shared__ Sum of_warps[SUMS][THREADS];
#pragma unroll
    for (int mask = 1; mask < WARP; mask *= 2)
#pragma unroll
        for (int e = 0; e < SUMS && share_mask & mask; e++)
            sums[e] += from_lane_across(sums[e], mask);
    if (share_mask < WARP)
        return;
#pragma unroll
    for (int e = 0; e < SUMS; e++)
        of_warps[e][threadIdx.x] = sums[e];
    __syncthreads();
#pragma unroll
    for (int other = WARP; other < THREADS; other += WARP)
#pragma unroll
        for (int e = 0; e < SUMS; e++)
            if (!(threadIdx.x & share_mask) && !(other & ~share_mask))
                sums[e] += of_warps[e][threadIdx.x + other];
}

// Whether finding the operands reads memory, which must wait for earlier kernels.
constexpr bool READS_TO_START = POINTER_ARRAYS || HAS_A_ZERO || HAS_B_ZERO;

// A thread's place in the product.
struct Place {
    u32 share, batch, row, col;
    bool stores;

    DEVICE Place(const gxi_kernel_direct &job, u32 block) {
        const u32 bits = job.patch_bits, low = job.low_share_bits;
        const u32 number = (block << bits) + ((threadIdx.x & ~job.share_mask) >> low);
        const u32 patch = min(number, job.last_patch);
        const u32 line = gxi_divide_small(patch, &job.patches[1]);
        share = kept((threadIdx.x & (1 << low) - 1) | threadIdx.x >> bits >> low << low);
        batch = kept(gxi_divide_small(line, &job.patches[0]));
        row = kept(line - batch * (u32)job.patches[0].radix);
        col = kept(patch - line * (u32)job.patches[1].radix);
        stores = share == 0 && number == patch;
    }
};

DEVICE void store(const gxi_kernel_direct &job, const Output &output, const Sum (&sums)[SUMS]) {
    const int down = job.patches[0].radix, across = job.patches[1].radix;
    Output::Run<1, 0, 1> results[SUMS];
#pragma unroll
    for (int e = 0; e < SUMS; e++)
        results[e] = output.compute<1, 0, 1>(e / COLS * down, e % COLS * across,
                                             [&](int) { return (SUM_TYPE)sums[e]; });
    u8 *row = (u8 *)output.d.corner;
#pragma unroll
    for (int i = 0; i < ROWS; i++, row += job.d_bytes[0]) {
        u8 *to = row;
#pragma unroll
        for (int j = 0; j < COLS; j++, to += job.d_bytes[1])
            if ((i == 0 || i * down < output.rows) && (j == 0 || j * across < output.cols))
                *(D_TYPE *)to = results[i * COLS + j].values[0];
    }
}

DEVICE void run(Grid grid, const gxi_kernel_direct &job) {
    const gxi_kernel_gemm &g = job.gemm;
    warm_share(g.a, grid.block);
    warm_share(g.b, grid.block);
    if (READS_TO_START)
        wait_for_earlier_kernels();
    const Place at(job, grid.block);
    const int none = 0;
    Lines<A_TYPE, ROWS> a(job, 0, at.batch, at.row, at.share,
                          [&](u32 y) { return row_terms(g, at.batch, y, &none).zero; });
    Lines<B_TYPE, COLS> b(job, 1, at.batch, at.col, at.share,
                          [&](u32 x) { return column_terms(g, at.batch, x, &none).zero; });
    int left = kept(((u32)g.k + (1 << job.share_bits) - 1 - at.share) >> job.share_bits);
    Output output = {g};
    const auto find_output = [&] {
        output.move_to(at.batch, 0, at.row, at.col, 1 << 30);
        output.d.corner = kept(output.d.corner);
        output.rows = (int)g.m - at.row;
        output.cols = (int)g.n - at.col;
    };
    if (!Output::READS_TO_MOVE)
        find_output();
    if (!READS_TO_START)
        wait_for_earlier_kernels();
    if (Output::READS_TO_MOVE)
        find_output();

    Sum sums[SUMS] = {};
#pragma unroll 1
    for (; left > 0; left -= TERMS, a.advance(), b.advance()) {
#pragma unroll
        for (int term = 0; term < TERMS; term++) {
            a.load(term, term < left);
            b.load(term, term < left);
        }
#pragma unroll
        for (int i = 0; i < TERMS * SUMS; i++) {
            const int term = i / SUMS, e = i % SUMS;
            sums[e] = multiply_add(a.value(term, e / COLS), b.value(term, e % COLS), sums[e]);
        }
    }
    if (job.share_mask)
        add_shares(sums, job.share_mask);
    if (at.stores)
        store(job, output, sums);
}

DEFINE_KERNEL(gemm_direct, gxi_kernel_direct, THREADS, MIN_BLOCKS)
