// A chain's inputs for a warp's slices. Those that vary along one axis are loaded while the product
// runs, since the fence after each slice waits for every load. A lane keeps the values of its two
// rows, or of one column in each slice.
#pragma once

#include "epilogue.cuh"

struct SliceInputs {
    Value kept[Chain::END][TILE_N / 32 + 1];
    Value columns[Chain::END][8]; // of the present slice

    DEVICE void begin_tile(Output &output, int first_y, int second_y, int lane) {
        output.chain.each_input([&](auto input, int link) {
            if (!input.ACROSS) {
                kept[link][0] = output.input_at(input, first_y, 0);
                kept[link][1] = input.DOWN ? output.input_at(input, second_y, 0) : kept[link][0];
            }
#pragma unroll
            for (int slice = 0; input.ACROSS && !input.DOWN && slice < TILE_N / 32; slice++)
                kept[link][slice] = output.input_at(input, 0, lane, 0, 32 * slice);
        });
    }

    // x_of(i) is the column, within a slice, of a lane's i-th.
    template <class Column> DEVICE void begin_slice(Output &output, int index, Column x_of) {
        output.chain.each_input([&](auto input, int link) {
            if (input.DOWN || !input.ACROSS)
                return;
#pragma unroll
            for (int i = 0; i < 8; i++)
                columns[link][i] = __shfl_sync(ALL_LANES, kept[link][index], x_of(i));
        });
    }

    // For the lane's row `r` and its column `i`, which lie at (y, x + across) in the tile.
    template <class Source>
    DEVICE Value fetch(const Output &output, const Source &input, int link, int r, int i, int y,
                       int x, int across) const {
        if (!Source::IN_MEMORY || (Source::DOWN && Source::ACROSS))
            return output.input_at(input, y, x, 0, across);
        return Source::ACROSS ? columns[link][i] : kept[link][r];
    }
};
