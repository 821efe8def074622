// A consumer warp's way out for its 16 rows of a wgmma tile: in slices of 32 columns, each staged
// in one of the warp's buffers in shared memory.
//
// A tile of i32 takes far longer to store than a step takes to multiply. So its last slices wait in
// spare registers, and leave during the next tile's steps.
//
// Defines: BUFFERS, and the SLICE_BYTES of each; HELD_SLICES; SPARE_SLICES, that registers have
// room for; TMA_STORES, if TMA can address D.
#pragma once

#ifdef LAYERNORM
#include "cluster_rows.cuh"
#endif
#include "cluster_sums.cuh"
#include "slice_inputs.cuh"
#include "tile_order.cuh"
#include "tma.cuh"
#include "wgmma.cuh"

constexpr int SLICES = TILE_N / 32, SLICE_SUMS = 16;
constexpr int D_BYTES = sizeof(D_TYPE);
constexpr int AT_ONCE = SLICES - HELD_SLICES;
constexpr int C_SLICES = AT_ONCE < 1 || SPARE_SLICES < 1 ? 1
                         : AT_ONCE < SPARE_SLICES        ? AT_ONCE
                                                         : SPARE_SLICES;
// Without TMA a warp has one buffer, with padded lines.
constexpr int PITCH = D_ROW_MAJOR ? 40 : 20;
static_assert(SLICE_BYTES >= (TMA_STORES ? 16 * 32 * D_BYTES : (D_ROW_MAJOR ? 16 : 32) * PITCH * 4),
              "a buffer holds a slice");

// Whether lanes run any of the chain on the sums as they hold them.
constexpr bool FOLLOWS_SUMS = TMA_STORES || NORMALISES;

struct Writer {
    const gxi_kernel_gemm &g;
    const gxi_kernel_tma &tma;
    u8 *const buffers, *const exchange;
    const int lane;
    Output output = {g};  // with no rows until the first tile
    u32 row = 0, col = 0; // where the same corner is in D's tensor map
    MatrixNumber matrix = 0;
    bool misaligned = false; // as a matrix from an array of addresses may turn out to be
    u32 next_buffer = 0;
    Sum held[HELD_SLICES ? HELD_SLICES : 1][SLICE_SUMS];
    // If FOLLOWS_SUMS, C is loaded well ahead of its slice, into registers that are then free.
    Value from_c[C_SLICES][SLICE_SUMS];
    SliceInputs inputs;
#ifdef LAYERNORM
    ClusterRows rows = {(u64 *)exchange, lane};
#endif

    static DEVICE u32 offset_in_slice(int y, int x) {
        return D_ROW_MAJOR ? swizzled<32 * D_BYTES>(y, D_BYTES * x)
                           : swizzled<16 * D_BYTES>(x, D_BYTES * y);
    }

    // Where sums[4 * j + 2 * r + c] lies in its slice.
    DEVICE int y_of(int r) const {
        return PAIRED_ROWS ? lane / 4 * 2 + r : lane / 4 + 8 * r;
    }
    DEVICE int x_of(int j, int c) const {
        return 8 * j + lane % 4 * 2 + c;
    }

    DEVICE void load_c(int index) {
        const int height = tma.adds_to_d || !output.reads_c() ? 0 : output.rows;
#pragma unroll
        for (int i = 0; HAS_C && FOLLOWS_SUMS && index < SLICES && i < SLICE_SUMS; i++) {
            const int y = y_of(i / 2 % 2), x = 32 * index + x_of(i / 4, i % 2);
            const C_TYPE *const from =
                output.c.at(g.c, y, x_of(0, 0)) + (x - x_of(0, 0)) * g.c.col_stride;
            from_c[index < AT_ONCE ? index % C_SLICES : 0][i] =
                y < height && x < output.cols ? (Value)widen(*from) : Value{};
        }
    }

    // Calls visit(i, from_c, fetch) for each of a slice's sums.
    template <class Visit> DEVICE void each_in_slice(int index, bool before_cut, Visit visit) {
        inputs.begin_slice(output, buffers + BUFFERS * SLICE_BYTES, index, before_cut);
#pragma unroll
        for (int i = 0; i < SLICE_SUMS; i++) {
            const int r = i / 2 % 2, j = i / 4, c = i % 2;
            visit(i, from_c[index < AT_ONCE ? index % C_SLICES : 0][i],
                  [&](const auto &input, int link) {
                      return inputs.fetch(output, input, link, index, r, 2 * j + c, y_of(r),
                                          x_of(0, 0));
                  });
        }
    }

    // Lane 8 * i + j gives the place of line j of the i-th of four matrices of 8 x 8.
    DEVICE void stage_halves(u8 *slice, const D_TYPE (&values)[SLICE_SUMS]) const {
        const int line = lane % 8, r = lane / 8 % 2, x = lane / 16 * 8;
        const u32 offset = D_ROW_MAJOR
                               ? offset_in_slice(PAIRED_ROWS ? 2 * line + r : line + 8 * r, x)
                               : offset_in_slice(8 * r, x + line);
#pragma unroll
        for (int half = 0; half < 2; half++) {
            Fragment words;
            memcpy(&words, &values[8 * half], sizeof words);
            store_matrices<!D_ROW_MAJOR>(words, shared_address(slice) +
                                                    (offset ^ half * offset_in_slice(0, 16)));
        }
    }

    DEVICE void stage_for_tma(u8 *slice, const D_TYPE (&values)[SLICE_SUMS]) const {
        // Every other row or column pair takes its sums in another order, to use other banks.
        const bool flips = D_BYTES == 4 && (D_ROW_MAJOR ? !PAIRED_ROWS && lane / 4 % 2 : lane % 2);
        constexpr int FLIP_SUM = D_ROW_MAJOR ? 8 : 1, FLIP_X = D_ROW_MAJOR ? 16 : 1;
#pragma unroll
        for (int j = 0; j < 4; j++) {
            const auto at = [&](int r, int c) {
                return slice + offset_in_slice(y_of(r), x_of(j, c) ^ flips * FLIP_X);
            };
            const auto sum = [&](int r, int c) {
                const int i = 4 * j + 2 * r + c;
                const D_TYPE straight = values[i], flipped = values[i ^ FLIP_SUM];
                return flips ? flipped : straight;
            };
#pragma unroll
            for (int i = 0; i < 2; i++) {
                if (D_ROW_MAJOR) {
                    *(Vector<D_TYPE, 2> *)at(i, 0) = {{sum(i, 0), sum(i, 1)}};
                } else if (PAIRED_ROWS) {
                    *(Vector<D_TYPE, 2> *)at(0, i) = {{sum(0, i), sum(1, i)}};
                } else {
                    *(D_TYPE *)at(0, i) = sum(0, i);
                    *(D_TYPE *)at(1, i) = sum(1, i);
                }
            }
        }
    }

    DEVICE void copy_out(int index, const u8 *slice) const {
#pragma unroll 4
        for (int i = lane; i < 16 * 32; i += WARP) {
            const int y = D_ROW_MAJOR ? i / 32 : i % 16, x = D_ROW_MAJOR ? i % 32 : i / 16;
            if (y < output.rows && 32 * index + x < output.cols)
                *output.d.at(g.d, y, 32 * index + x) =
                    *(const D_TYPE *)(slice + offset_in_slice(y, x));
        }
    }

    DEVICE void send_by_tma(int index, const Sum *sums) {
        if (32 * index >= output.cols)
            return;
        D_TYPE values[SLICE_SUMS];
        each_in_slice(index, false, [&](int i, Value from_c, auto fetch) {
            values[i] = output.finish(sums[i], from_c, fetch);
        });
        u8 *const slice = buffers + next_buffer * SLICE_BYTES;
        next_buffer = (next_buffer + 1) % BUFFERS;
        tma_store_wait<BUFFERS - 1>();
        __syncwarp();
        if constexpr (D_BYTES == 2 && (D_ROW_MAJOR || !PAIRED_ROWS))
            stage_halves(slice, values);
        else
            stage_for_tma(slice, values);
        publish_to_tma();
        __syncwarp();
        if (MAPS_REACH_ANYWHERE && misaligned)
            copy_out(index, slice);
        else if (lane == 0)
            tma_store(shared_address(slice), tma.d_map, D_ROW_MAJOR ? col + 32 * index : row,
                      D_ROW_MAJOR ? row : col + 32 * index, matrix, HAS_C && tma.adds_to_d);
    }

    // Each row is staged after its lead, so that whole sectors leave. What is then left over at its
    // end moves to the front, to leave with the next slice or, after the last, by itself.
    DEVICE void send_rows(int index, const Sum *sums) const {
        if (32 * (index - 1) >= output.cols)
            return;
        Sum *const staged = (Sum *)buffers;
        __syncwarp();
#pragma unroll
        for (int r = 0; r < 2; r++) {
            Sum *const first = &staged[y_of(r) * PITCH + output.lead_of(y_of(r)) + x_of(0, 0)];
#pragma unroll
            for (int i = 0; i < 8; i++)
                first[i / 2 * 8 + i % 2] = sums[i / 2 * 4 + 2 * r + i % 2];
        }
#pragma unroll 1
        for (int window = index; window <= index + (index == SLICES - 1); window++) {
            __syncwarp();
            Output::Run<4, 0, 1> quads[4];
#pragma unroll
            for (int i = 0; i < 4; i++) {
                const int y = lane / 8 + 4 * i, x = lane % 8 * 4;
                const auto quad = *(const Vector<Sum, 4> *)&staged[y * PITCH + x];
                quads[i] = output.compute<4, 0, 1>(y, 32 * window + x - output.lead_of(y),
                                                   [&](int e) { return quad.at[e]; });
            }
            auto *const front = (Vector<Sum, 4> *)&staged[lane / 2 * PITCH + lane % 2 * 4];
            const auto left_over = front[32 / 4];
            __syncwarp();
            *front = left_over;
#pragma unroll
            for (int i = 0; i < 4; i++)
                output.store_together<true>(quads[i]);
        }
    }

    DEVICE void send_columns(int index, const Sum *sums) const {
        if (32 * index >= output.cols)
            return;
        Sum *const staged = (Sum *)buffers;
        __syncwarp();
#pragma unroll
        for (int i = 0; i < SLICE_SUMS; i++)
            staged[x_of(i / 4, i % 2) * PITCH + y_of(i / 2 % 2)] = sums[i];
        __syncwarp();
        output.store_tile<16, 32, WARP>(lane, 32 * index,
                                        [&](int y, int x) { return staged[x * PITCH + y]; });
    }

    DEVICE void send(int index, const Sum *sums) {
        if (output.rows == 0)
            return;
        if (TMA_STORES)
            send_by_tma(index, sums);
        else if (D_ROW_MAJOR)
            send_rows(index, sums);
        else
            send_columns(index, sums);
    }

    DEVICE void send_held(int index) {
        send(AT_ONCE + index, held[index]);
        load_c(AT_ONCE + index + 1);
    }

    // Everything held must have been sent.
    DEVICE void move_to(const Tile &tile, u32 first_row, u32 first_col) {
        row = first_row;
        col = first_col;
        output.move_to(tile.batch, tile.split, row, col, TILE_N);
        output.rows = writes_rows(g, tile) ? output.rows : 0;
        if (MAPS_REACH_ANYWHERE) {
            const D_TYPE *const first =
                output.d.corner - (row * g.d.row_stride + col * g.d.col_stride);
            matrix = number_of_matrix_at(first);
            misaligned = (u64)first % 16 != 0;
        } else {
            matrix = batch_offset(g.batch, tma.d_batch_stride, tile.batch) +
                     tile.split * tma.d_batch_stride[g.batch.rank];
        }
        output.prefetch_matrices<16, TILE_N, WARP>(lane, STAGED_BYTES == 0);
        if (FOLLOWS_SUMS && output.rows > 0)
            inputs.begin_tile(output, buffers + BUFFERS * SLICE_BYTES, y_of(0), y_of(1), lane);
#pragma unroll
        for (int index = 0; index < C_SLICES; index++)
            load_c(index);
    }

#ifdef LAYERNORM
    // Leaves the bits of the normalised values in place of the sums.
    DEVICE void normalise(Sum (&sums)[SUMS_PER_THREAD]) {
        static_assert(!HAS_C || HELD_SLICES == 0, "all of C is needed at once");
#pragma unroll
        for (int index = 0; index < SLICES; index++) {
            Sum *const slice = &sums[index * SLICE_SUMS];
            each_in_slice(index, true, [&](int i, Value from_c, auto fetch) {
                slice[i] = bit_cast<Sum>(output.begin(slice[i], from_c, fetch));
            });
            load_c(index + C_SLICES);
        }
        rows.normalise(sums, output.cols, (int)g.n, Constant<Chain::CUT>().value(g));
    }
#endif

    DEVICE void take(Sum (&sums)[SUMS_PER_THREAD]) {
#ifdef LAYERNORM
        if (output.rows > 0)
            normalise(sums);
#endif
#pragma unroll
        for (int index = 0; index < AT_ONCE; index++) {
            send(index, &sums[index * SLICE_SUMS]);
            if (index + C_SLICES < AT_ONCE)
                load_c(index + C_SLICES);
        }
#pragma unroll
        for (int i = 0; i < HELD_SLICES * SLICE_SUMS; i++)
            held[i / SLICE_SUMS][i % SLICE_SUMS] = sums[AT_ONCE * SLICE_SUMS + i];
        if (AT_ONCE > 0)
            load_c(AT_ONCE);
    }

    // The buffers must outlast the copies out of them, and a row's moments their readers.
    DEVICE void finish() const {
        if (TMA_STORES)
            tma_store_wait<0>();
        if (ROW_BLOCKS > 1) {
            cluster_arrive_relaxed();
            cluster_wait();
        }
    }
};
