// Adds the partial sums of a split product, and runs the epilogue on the total.
#include "entry.cuh"
#include "epilogue.cuh"

constexpr int THREADS = GXI_SPLIT_SUM_THREADS, ROWS = GXI_SPLIT_SUM_ROWS;

// A thread takes a few rows of one column. With many splits, `groups` threads share them.
DEVICE void run(Grid grid, const gxi_kernel_partials &partials) {
    const gxi_kernel_gemm &g = partials.gemm;
    __shared__ Total shares[ROWS][THREADS];
    const u32 width = THREADS / partials.groups, group = threadIdx.x / width;
    u32 batch = grid.block * width + threadIdx.x % width;
    const u32 col = take_digit(batch, (u32)g.n);
    const u32 row = take_digit(batch, (u32)(g.m + ROWS - 1) / ROWS) * ROWS;
    const int rows = batch < g.batch.count ? clamp_to(g.m - row, ROWS) : 0;
    const SUM_TYPE *const first =
        (const SUM_TYPE *)partials.data + (batch * g.m + row) * partials.pitch + col;
    wait_for_earlier_kernels();

    Total sums[ROWS] = {};
#pragma unroll 4
    for (u32 split = group; split < g.splits; split += partials.groups)
#pragma unroll
        for (int r = 0; r < ROWS; r++)
            sums[r] +=
                r < rows ? (Total)first[split * g.split_stride + r * partials.pitch] : Total{};

    if (partials.groups > 1) {
#pragma unroll
        for (int r = 0; r < ROWS; r++)
            shares[r][threadIdx.x] = sums[r];
        __syncthreads();
        if (group != 0)
            return;
#pragma unroll 4
        for (u32 other = threadIdx.x + width; other < THREADS; other += width)
#pragma unroll
            for (int r = 0; r < ROWS; r++)
                sums[r] += shares[r][other];
    }
    if (rows == 0)
        return;
    Output output = {g};
    output.move_to(batch, 0, row, col, 1);
    output.store(output.compute<ROWS, 1, 0>(0, 0, [&](int r) { return sums[r]; }));
}

DEFINE_KERNEL(split_sum, gxi_kernel_partials, THREADS, 1)
