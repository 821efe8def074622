// Sums the lines of a k-major factor, for zero points.
#include "chunk.cuh"
#include "entry.cuh"

constexpr int WARPS = GXI_LINE_SUMS_THREADS / WARP, IN_FLIGHT = 4;

// A warp takes one split of one line.
DEVICE void run(Grid grid, const gxi_kernel_line_sums &job) {
    const gxi_kernel_lines &from = job.from;
    const u32 number = grid.block * WARPS + threadIdx.x / WARP, lane = threadIdx.x % WARP;
    u32 matrix = number;
    const u32 line = take_digit(matrix, (u32)from.count);
    const s64 first_k = take_digit(matrix, job.splits) * job.split_k;
    const s64 terms = min(job.split_k, from.length - first_k);
    Matrix<false> within = {from};
    within.move_to(job.batch, matrix);
    const u8 *source = within.data() + line * from.line_stride + first_k * from.step;
    wait_for_earlier_kernels();
    if (matrix >= job.batch.count)
        return;

    int sum = 0;
    for (s64 k = lane * 16; k < terms; k += IN_FLIGHT * WARP * 16) {
        Chunk chunks[IN_FLIGHT];
#pragma unroll
        for (int i = 0; i < IN_FLIGHT; i++) {
            const s64 at = k + i * WARP * 16;
            chunks[i].fetch(within, source + at * from.step, clamp_to(terms - at, 16));
        }
#pragma unroll
        for (int i = 0; i < IN_FLIGHT; i++) {
            const uint4 value = chunks[i].value(within);
            const u32 words[] = {value.x, value.y, value.z, value.w};
#pragma unroll
            for (int w = 0; w < 4; w++) {
                const u32 valid = __funnelshift_lc(~0u, 0, max(chunks[i].count - 4 * w, 0) * 8);
                sum = add_bytes(words[w] & valid, job.is_signed, sum);
            }
        }
    }
    sum = __reduce_add_sync(ALL_LANES, sum);
    if (lane == 0)
        job.to[number] = sum;
}

DEFINE_KERNEL(line_sums, gxi_kernel_line_sums, GXI_LINE_SUMS_THREADS, 1)
