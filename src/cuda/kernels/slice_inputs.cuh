// A chain's inputs for a warp's slices. They are loaded while the product runs, since the fence
// after each slice waits for every load. Of a vector, a lane keeps the values of its two rows, or
// of one column in each slice. Matrices wait in shared memory, where there is room for them.
//
// Defines: STAGED_BYTES, a warp's room for those; 0 if they are read as they are needed.
#pragma once

#include "async_copy.cuh"
#include "epilogue.cuh"

// The value of the lane that has this one's place in another group of four.
template <class Number> DEVICE Number from_quad(Number own, int quad) {
    auto words = bit_cast<Vector<u32, sizeof(Number) / 4>>(own);
#pragma unroll
    for (u32 &word : words.at)
        asm volatile("shfl.sync.idx.b32 %0, %0, %1, 0x31f, 0xffffffff;"
                     : "+r"(word)
                     : "r"(4 * quad));
    return bit_cast<Number>(words);
}

// A warp's 16 rows of a matrix in shared memory: a block for each slice, in the matrix's own order.
template <class Source> struct StagedInput {
    typedef typename Source::Element Element;
    static constexpr bool BY_ROWS = Source::BY_ROWS;
    static constexpr int SIZE = sizeof(Element), BYTES = 16 * TILE_N * SIZE, WIDTH = 16 / SIZE;
    u8 *const data;

    DEVICE Element *at(int y, int slice, int x) const {
        return (Element *)(data + slice * (16 * 32 * SIZE) +
                           (BY_ROWS ? swizzled<32 * SIZE>(y, x * SIZE)
                                    : swizzled<16 * SIZE>(x, y * SIZE)));
    }

    // Of a slice's i-th element in that order.
    static DEVICE int y_of(int i) {
        return BY_ROWS ? i / 32 : i % 16;
    }
    static DEVICE int x_of(int i) {
        return BY_ROWS ? i % 32 : i / 16;
    }

    // A lane has the same places in every slice, so their addresses differ by constants.
    DEVICE void copy_blocks(const Output &output, const Source &input, s64 apart, int lane) const {
#pragma unroll
        for (int first = 0; first < 16 * 32; first += WARP * WIDTH) {
            const int y = y_of(first + lane * WIDTH), x = x_of(first + lane * WIDTH);
            const Element *const from = input.view.corner + input.offset(output.g, y, x);
            const int cols = y < output.rows ? output.cols - x : 0;
#pragma unroll
            for (int slice = 0; slice < TILE_N / 32; slice++)
                if (32 * slice < cols)
                    copy_async<false>((u8 *)at(y, slice, x),
                                      (const u8 *)(from + 32 * slice * (BY_ROWS ? 1 : apart)), 16);
        }
    }

    DEVICE void fill(const Output &output, const Source &input, int lane) const {
        const gxi_kernel_gemm &g = output.g;
        const s64 along = input.offset(g, !BY_ROWS, BY_ROWS),
                  apart = input.offset(g, BY_ROWS, !BY_ROWS);
        const s64 length = BY_ROWS ? output.cols : output.rows;
        if (along == 1 && ((u64)input.view.corner | (apart | length) * SIZE) % 16 == 0)
            return copy_blocks(output, input, apart, lane);
#pragma unroll 8
        for (int i = lane; i < 16 * TILE_N; i += WARP) {
            const int slice = i / (16 * 32), y = y_of(i % (16 * 32)), x = x_of(i % (16 * 32));
            *at(y, slice, x) = input.view.corner[input.offset(
                g, min(y, output.rows - 1), min(32 * slice + x, output.cols - 1))];
        }
    }
};

// One thread brings a tile of each matrix into the L2, if its rows are aligned.
DEVICE void prefetch_inputs(const gxi_kernel_gemm &g, u32 batch, u32 row, u32 col) {
    const int rows = clamp_to(g.m - row, TILE_M), cols = clamp_to(g.n - col, TILE_N);
    Chain().each_input([&](auto input, int) {
        if constexpr (input.DOWN && input.ACROSS) {
            input.move_to(g, batch, row, col);
            const u64 pitch = input.offset(g, 1, 0) * input.BYTES;
            const u32 bytes = cols * input.BYTES & -16;
            u64 at = (u64)input.view.corner;
            if (input.offset(g, 0, 1) != 1 || (at | pitch) % 16 != 0 || bytes == 0)
                return;
#pragma unroll 8
            for (int y = 0; y < rows; y++, at += pitch)
                asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;" ::"l"(at), "r"(bytes));
        }
    });
}

struct SliceInputs {
    // Widening these would wait for their loads, so that is left until they are used.
    u64 kept[Chain::END][TILE_N / 32 + 1];
    // These are for the present slice.
    Value columns[Chain::END][8];
    u8 *staged[Chain::END];

    // Past the edge of D, the last one's. The compiler would follow its own load with a mask.
    template <class Source>
    static DEVICE u64 bits_at(const Output &output, const Source &input, int y, int x) {
        const auto *const from = input.view.corner + input.offset(output.g, min(y, output.rows - 1),
                                                                  min(x, output.cols - 1));
        u32 bits;
        if constexpr (Source::BYTES == 1)
            asm volatile("ld.global.u8 %0, [%1];" : "=r"(bits) : "l"(from));
        else if constexpr (Source::BYTES == 2)
            asm volatile("ld.global.u16 %0, [%1];" : "=r"(bits) : "l"(from));
        else
            return *(const Either<Source::BYTES == 4, u32, u64> *)from;
        return bits;
    }
    template <class Source> static DEVICE Value value_of(const Source &, u64 bits) {
        typename Source::Element element;
        memcpy(&element, &bits, sizeof element);
        return (Value)widen(element);
    }
    // Within a slice, the lane's i-th column.
    static DEVICE int column_of(int i, int lane) {
        return i / 2 * 8 + lane % 4 * 2 + i % 2;
    }

    DEVICE void begin_tile(Output &output, u8 *room, int first_y, int second_y, int lane) {
        output.chain.each_input([&](auto input, int link) {
            if constexpr (!input.ACROSS) {
                kept[link][0] = bits_at(output, input, first_y, 0);
                kept[link][1] = input.DOWN ? bits_at(output, input, second_y, 0) : kept[link][0];
            } else if constexpr (!input.DOWN) {
#pragma unroll
                for (int slice = 0; slice < TILE_N / 32; slice++)
                    kept[link][slice] =
                        bits_at(output, input, 0, column_of(lane / 4, lane) + 32 * slice);
            } else if constexpr (STAGED_BYTES > 0) {
                StagedInput<decltype(input)>{room}.fill(output, input, lane);
                room += StagedInput<decltype(input)>::BYTES;
            }
        });
        if (STAGED_BYTES > 0)
            commit_copies();
    }

    // For the links before a layernorm, or else for those after any.
    DEVICE void begin_slice(Output &output, u8 *room, int index, bool before_cut) {
        if (STAGED_BYTES > 0 && index == 0) {
            wait_for_copies<0>();
            __syncwarp();
        }
        output.chain.each_input([&](auto input, int link) {
            const bool is_due = before_cut == link < Chain::CUT;
            staged[link] = room;
            room += input.DOWN && input.ACROSS ? StagedInput<decltype(input)>::BYTES : 0;
#pragma unroll
            for (int i = 0; input.ACROSS && !input.DOWN && is_due && i < 8; i++)
                columns[link][i] = from_quad(value_of(input, kept[link][index]), i);
        });
    }

    // For the lane's row `r`, which is y, and its column `i`. Its first column in a slice is x.
    template <class Source>
    DEVICE Value fetch(const Output &output, const Source &input, int link, int slice, int r, int i,
                       int y, int x) const {
        const int across = i / 2 * 8 + i % 2;
        if constexpr (Source::DOWN && Source::ACROSS && STAGED_BYTES > 0) {
            const StagedInput<Source> matrix = {staged[link]};
            typedef Vector<typename Source::Element, 2> Neighbours;
            return (Value)widen(
                Source::BY_ROWS
                    ? ((const Neighbours *)matrix.at(y, slice, x + i / 2 * 8))->at[i % 2]
                    : *matrix.at(y, slice, x + across));
        } else if constexpr (!Source::IN_MEMORY || (Source::DOWN && Source::ACROSS)) {
            return output.input_at(input, y, x, 0, 32 * slice + across);
        } else {
            return Source::ACROSS ? columns[link][i] : value_of(input, kept[link][r]);
        }
    }
};
