// In place of a Loader: brings a tile in element by element, through registers. That takes fewer
// instructions than shifting does if each thread has only a few, and the tensor's ends are no
// special case. But only one tile can be on its way.
#pragma once

#include "block.cuh"
#include "matrix.cuh"

template <class Element, int ROWS, int TERMS, bool K_MAJOR, int THREADS> struct Gatherer {
    static constexpr int SIZE = sizeof(Element);
    static constexpr int LINES = K_MAJOR ? ROWS : TERMS, LENGTH = K_MAJOR ? TERMS : ROWS;
    static constexpr int BYTES = ROWS * TERMS * SIZE;
    typedef SharedTile<Element, K_MAJOR, LENGTH * SIZE> Tile;
    // A thread has the same element of several lines.
    static constexpr int LINE_STEP = THREADS / LENGTH, COUNT = LINES / LINE_STEP;
    static_assert(THREADS % LENGTH == 0 && LINES % LINE_STEP == 0, "threads cover whole lines");
    typedef Either<SIZE == 1, u8, u16> Bits;

    const gxi_kernel_lines &lines;
    const int line = threadIdx.x % THREADS / LENGTH, along = threadIdx.x % LENGTH;
    const int rows;
    const u8 *const first; // this thread's first element, in the first matrix
    const u8 *next;
    u32 held[COUNT];

    DEVICE Gatherer(const gxi_kernel_lines &lines, s64 first_row, s64 first_k)
        : lines(lines),
          rows(clamp_to((K_MAJOR ? lines.count : lines.length / SIZE) - first_row, ROWS)),
          first(lines.data + ((K_MAJOR ? first_row : first_k) + line) * lines.line_stride +
                ((K_MAJOR ? first_k : first_row) + along) * SIZE * lines.step) {}

    template <class Index> DEVICE void move_to(const gxi_kernel_batch &batch, Index index) {
        Matrix<POINTER_ARRAYS> matrix = {lines};
        matrix.move_to(batch, index);
        next = first + matrix.offset;
    }

    DEVICE void advance() {
        next += TERMS * (K_MAJOR ? SIZE * lines.step : lines.line_stride);
    }

    DEVICE void load(u8 *, int terms) {
        const int left = along < (K_MAJOR ? terms : rows) ? (K_MAJOR ? rows : terms) - line : 0;
        const u8 *from = next;
#pragma unroll
        for (int i = 0; i < COUNT; i++, from += LINE_STEP * lines.line_stride)
            held[i] = i * LINE_STEP < left ? *(const Bits *)from : 0;
    }

    DEVICE void settle(u8 *tile) const {
#pragma unroll
        for (int i = 0; i < COUNT; i++)
            *(Bits *)(tile + Tile::place(line + i * LINE_STEP, along * SIZE)) = held[i];
    }
};
