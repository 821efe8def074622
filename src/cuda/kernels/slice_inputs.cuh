// A chain's inputs for a warp's slices. They are loaded while the product runs, since the fence
// after each slice waits for every load. Of a vector, a lane keeps the values of its two rows, or
// of one column in each slice. Matrices wait in shared memory, where there is room for them.
//
// Defines: STAGED_BYTES, a warp's room for those; 0 if they are read as they are needed.
#pragma once

#include "async_copy.cuh"
#include "epilogue.cuh"

// A warp's 16 rows of a matrix in shared memory: a block for each slice, in the matrix's own order.
template <class Source> struct StagedInput {
    typedef typename Source::Element Element;
    static constexpr bool BY_ROWS = Source::BY_ROWS;
    static constexpr int BYTES = 16 * TILE_N * sizeof(Element), WIDTH = 16 / sizeof(Element);
    u8 *const data;

    DEVICE Element *at(int y, int slice, int x) const {
        return (Element *)(data + slice * (16 * 32 * sizeof(Element)) +
                           (BY_ROWS ? swizzled<32 * sizeof(Element)>(y, x * sizeof(Element))
                                    : swizzled<16 * sizeof(Element)>(x, y * sizeof(Element))));
    }

    DEVICE void fill(const Output &output, const Source &input, int lane) const {
        const gxi_kernel_gemm &g = output.g;
        const s64 along = input.offset(g, !BY_ROWS, BY_ROWS),
                  apart = input.offset(g, BY_ROWS, !BY_ROWS);
        constexpr int LENGTH = BY_ROWS ? TILE_N : 16;
        if (along == 1 && ((u64)input.view.corner | apart * sizeof(Element)) % 16 == 0) {
#pragma unroll 4
            for (int i = lane * WIDTH; i < 16 * TILE_N; i += WARP * WIDTH) {
                const int y = BY_ROWS ? i / LENGTH : i % LENGTH,
                          x = BY_ROWS ? i % LENGTH : i / LENGTH;
                const int left = BY_ROWS ? output.cols - x : output.rows - y;
                if (y < output.rows && x < output.cols)
                    copy_async<false>((u8 *)at(y, x / 32, x % 32),
                                      (const u8 *)(input.view.corner + input.offset(g, y, x)),
                                      min(left, WIDTH) * sizeof(Element));
            }
            return;
        }
#pragma unroll 8
        for (int i = lane; i < 16 * TILE_N; i += WARP) {
            const int y = BY_ROWS ? i / LENGTH : i % LENGTH, x = BY_ROWS ? i % LENGTH : i / LENGTH;
            *at(y, x / 32, x % 32) =
                input.view
                    .corner[input.offset(g, min(y, output.rows - 1), min(x, output.cols - 1))];
        }
    }
};

struct SliceInputs {
    Value kept[Chain::END][TILE_N / 32 + 1];
    // These are for the present slice.
    Value columns[Chain::END][8];
    u8 *staged[Chain::END];

    DEVICE void begin_tile(Output &output, u8 *room, int first_y, int second_y, int lane) {
        output.chain.each_input([&](auto input, int link) {
            if constexpr (!input.ACROSS) {
                kept[link][0] = output.input_at(input, first_y, 0);
                kept[link][1] = input.DOWN ? output.input_at(input, second_y, 0) : kept[link][0];
            } else if constexpr (!input.DOWN) {
#pragma unroll
                for (int slice = 0; slice < TILE_N / 32; slice++)
                    kept[link][slice] = output.input_at(input, 0, lane, 0, 32 * slice);
            } else if constexpr (STAGED_BYTES > 0) {
                StagedInput<decltype(input)>{room}.fill(output, input, lane);
                room += StagedInput<decltype(input)>::BYTES;
            }
        });
        if (STAGED_BYTES > 0)
            commit_copies();
    }

    // x_of(i) is the column, within a slice, of a lane's i-th.
    template <class Column>
    DEVICE void begin_slice(Output &output, u8 *room, int index, Column x_of) {
        if (STAGED_BYTES > 0 && index == 0) {
            wait_for_copies<0>();
            __syncwarp();
        }
        output.chain.each_input([&](auto input, int link) {
            staged[link] = room;
            room += input.DOWN && input.ACROSS ? StagedInput<decltype(input)>::BYTES : 0;
#pragma unroll
            for (int i = 0; input.ACROSS && !input.DOWN && i < 8; i++)
                columns[link][i] = __shfl_sync(ALL_LANES, kept[link][index], x_of(i));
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
            return Source::ACROSS ? columns[link][i] : kept[link][r];
        }
    }
};
