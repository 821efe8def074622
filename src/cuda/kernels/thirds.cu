// Writes each f32 of both factors as three bf16 that add up to it. The three take
// turns along k, smallest first, in runs of GXI_THIRDS_RUN terms. A row of c64 becomes two rows.
//
// Defines: COMPLEX.
#include "entry.cuh"
#include "matrix.cuh"
#include "numbers.cuh"

constexpr int WIDTH = 8, RUN = GXI_THIRDS_RUN;

// Within this range no product of thirds underflows, and no sum overflows.
DEVICE bool is_ordinary(f32 value) {
    return value == 0 || (fabsf(value) >= 0x1p-51f && fabsf(value) <= 0x1p48f);
}

// Element `at` of a line of the real matrix that is cut.
DEVICE f32 load_one(const gxi_kernel_thirds &job, const u8 *matrix, u32 line, u32 at) {
    const gxi_kernel_lines &from = job.from;
    u32 &row = job.k_major ? line : at;
    const bool imaginary = COMPLEX && row & job.part_run;
    if (COMPLEX)
        row = row >> 1 & -job.part_run | row & job.part_run - 1;
    const s64 byte = (s64)at * from.element_bytes;
    if (line >= from.count || byte >= from.length)
        return 0;
    const f32 *const parts = (const f32 *)(matrix + line * from.line_stride + byte * from.step);
    return imaginary ? job.imaginary_sign * parts[1] : parts[0];
}

DEVICE Vector<f32, WIDTH> load(const gxi_kernel_thirds &job, u32 index, u32 line, u32 first) {
    const gxi_kernel_lines &from = job.from;
    Matrix<true> within = {from};
    within.move_to(job.batch, index);
    const u8 *const matrix = within.data();
    if (!COMPLEX && within.is_aligned() && line < from.count &&
        (s64)(first + WIDTH) * sizeof(f32) <= from.length)
        return *(const Vector<f32, WIDTH> *)(matrix + line * from.line_stride +
                                             first * sizeof(f32));
    Vector<f32, WIDTH> values;
#pragma unroll
    for (int i = 0; i < WIDTH; i++)
        values.at[i] = load_one(job, matrix, line, first + i);
    return values;
}

// WIDTH values on their way through. Loading is apart so that both factors' can be in flight.
struct Item {
    const gxi_kernel_thirds &job;
    const bool exists;
    u32 matrix, first, line;
    Vector<f32, WIDTH> rest;

    DEVICE Item(const gxi_kernel_thirds &job, u32 number)
        : job(job), exists(number < job.items), matrix(number) {
        first = take_digit(matrix, job.length / WIDTH) * WIDTH;
        line = take_digit(matrix, job.count);
        if (exists)
            rest = load(job, matrix, line, first);
    }

    // Returns whether all were ordinary.
    DEVICE bool cut() {
        if (!exists)
            return true;
        bool ordinary = true;
#pragma unroll
        for (int i = 0; i < WIDTH; i++)
            ordinary &= is_ordinary(rest.at[i]);
        const u32 k = job.k_major ? first : line;
        const s64 term = (s64)k / RUN * (3 * RUN) + k % RUN;
        const s64 k_stride = job.k_major ? 1 : job.pitch;
        bf16 *const to = (bf16 *)job.to + matrix * job.matrix_stride + term * k_stride +
                         (job.k_major ? line * job.pitch : first);
#pragma unroll
        for (int third = 2; third >= 0; third--) {
            Vector<bf16, WIDTH> parts;
#pragma unroll
            for (int i = 0; i < WIDTH; i++) {
                parts.at[i] = narrow<bf16>(rest.at[i]);
                rest.at[i] -= widen(parts.at[i]);
            }
            *(Vector<bf16, WIDTH> *)(to + third * RUN * k_stride) = parts;
        }
        return ordinary;
    }
};

// There is a block for each of the gate's flags, so none needs clearing.
DEVICE void run(Grid grid, const Pair<gxi_kernel_thirds> &jobs) {
    wait_for_earlier_kernels();
    bool ordinary = true;
    for (u32 number = grid.block * GXI_THIRDS_THREADS + threadIdx.x;
         number < max(jobs.a.items, jobs.b.items); number += GXI_GATE_FLAGS * GXI_THIRDS_THREADS) {
        Item a(jobs.a, number), b(jobs.b, number);
        ordinary &= a.cut() & b.cut();
    }
    const bool flagged = __syncthreads_or(!ordinary);
    if (threadIdx.x == 0)
        jobs.a.gate[grid.block] = flagged;
}

DEFINE_KERNEL(thirds, Pair<gxi_kernel_thirds>, GXI_THIRDS_THREADS, 4)
