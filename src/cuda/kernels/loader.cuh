// Brings a factor's tiles into shared memory with cp.async, one after another along k, in their
// own orientation.
//
// cp.async moves aligned blocks only. For a misaligned line it brings the blocks that cover it, the
// last into a place for tails, and the line is shifted into place once it has arrived. Elements of
// four bytes or more are blocks of their own.
#pragma once

#include "async_copy.cuh"
#include "block.cuh"
#include "chunk.cuh"

// ALWAYS_ALIGNED drops the code and the space for lines that start or end within a block.
template <class Element, int ROWS, int TERMS, bool K_MAJOR, int THREADS, bool ALWAYS_ALIGNED>
struct Loader {
    static constexpr int SIZE = sizeof(Element), PART = alignof(Element);
    static constexpr bool SHIFTS = !ALWAYS_ALIGNED && PART < 4;
    static constexpr int LINES = K_MAJOR ? ROWS : TERMS,
                         LINE_BYTES = (K_MAJOR ? TERMS : ROWS) * SIZE;
    static constexpr int TILE_BYTES = LINES * LINE_BYTES;
    static constexpr int BYTES = TILE_BYTES + (SHIFTS ? 16 * LINES : 0);
    static constexpr bool THROUGH_L1 = TILE_BYTES < 16384;
    typedef SharedTile<Element, K_MAJOR, LINE_BYTES> Tile;
    // A thread has the same chunk of several lines.
    static constexpr int LINE_CHUNKS = LINE_BYTES / 16, LINE_STEP = THREADS / LINE_CHUNKS;
    static constexpr int CHUNKS = (LINES + LINE_STEP - 1) / LINE_STEP;
    static_assert(!SHIFTS || LINE_CHUNKS <= WARP,
                  "lines are shifted with no barrier but the warp's");

    const gxi_kernel_lines &lines;
    Matrix<POINTER_ARRAYS> matrix = {lines};
    const int line = threadIdx.x % THREADS / LINE_CHUNKS, byte = threadIdx.x % LINE_CHUNKS * 16;
    const int rows;
    const u8 *const first; // this thread's first chunk, in the first matrix
    const u8 *next;
    u32 first_shift;

    DEVICE Loader(const gxi_kernel_lines &lines, s64 first_row, s64 first_k)
        : lines(lines),
          rows(clamp_to((K_MAJOR ? lines.count : lines.length / SIZE) - first_row, ROWS)),
          first(lines.data + ((K_MAJOR ? first_row : first_k) + line) * lines.line_stride +
                ((K_MAJOR ? first_k : first_row) * SIZE + byte) * lines.step) {}

    template <class Index> DEVICE void move_to(const gxi_kernel_batch &batch, Index index) {
        matrix.move_to(batch, index);
        next = first + matrix.offset;
        first_shift = misalignment(next);
    }

    DEVICE void advance() {
        next += TERMS * (K_MAJOR ? SIZE * lines.step : lines.line_stride);
    }

    DEVICE int line_of(int i) const {
        return line + i * LINE_STEP;
    }

    DEVICE bool has_chunk(int i) const {
        return LINES % LINE_STEP == 0 ? i < CHUNKS : line_of(i) < LINES;
    }

    DEVICE const u8 *source(int i) const {
        return next + i * LINE_STEP * lines.line_stride;
    }

    DEVICE u32 place(int i, int at) const {
        return Tile::place(line_of(i), at);
    }

    DEVICE u32 tail_place(int i) const {
        return TILE_BYTES + 16 * line_of(i);
    }

    // How many of the sixteen bytes from `at` on come before the end of the tile's line.
    DEVICE int valid_bytes(int i, int terms, int at) const {
        const int valid = min(max((K_MAJOR ? terms : rows) * SIZE - at, 0), 16);
        return line_of(i) < (K_MAJOR ? rows : terms) ? valid : 0;
    }

    // How far a line starts into its first block. It is the same for every tile along k.
    DEVICE int shift(int i) const {
        return (first_shift + i * LINE_STEP % 16 * (u32)lines.line_stride) % 16;
    }

    // For a large factor. One chunk is enough to bring in the parameters and the address
    // translation as well.
    DEVICE void warm_up(int terms) const {
        if (lines.warmed_bytes == 0 && valid_bytes(0, terms, byte) > 0)
            prefetch_into_l2(next);
    }

    // Whether all the blocks that this thread copies lie within the tensor. The hardware reads the
    // whole of a block, however few of its bytes count.
    DEVICE bool is_inside(int terms) const {
        const int last_line = (K_MAJOR ? rows : terms) - 1,
                  length = (K_MAJOR ? terms : rows) * SIZE;
        const u8 *const end = next + (last_line - line) * lines.line_stride + (length - byte);
        return lines.line_stride >= 0 && next - first_shift >= matrix.begin() &&
               end <= matrix.end() - misalignment(matrix.end());
    }

    DEVICE void load(u8 *tile, int terms) const {
        if constexpr (ALWAYS_ALIGNED) {
            copy_aligned(tile, terms);
        } else if constexpr (!SHIFTS) {
            if (matrix.is_aligned() && is_inside(terms))
                copy_aligned(tile, terms);
            else
                copy_parts(tile, terms);
        } else if (lines.step != 1) {
            gather(tile, terms);
        } else if (!__all_sync(ALL_LANES, is_inside(terms))) {
            copy_at_ends(tile, terms);
        } else if (matrix.is_aligned()) {
            copy_aligned(tile, terms);
        } else {
            copy_blocks<true>(tile, terms);
        }
    }

    // One of `parts` shares of an aligned tile's load. `terms` may be any number that are left.
    DEVICE void load_part(u8 *tile, int terms, int part, int parts) const {
#pragma unroll
        for (int i = 0; i < CHUNKS; i++)
            if (i * parts / CHUNKS == part && has_chunk(i))
                copy_async<THROUGH_L1>(tile + place(i, byte), source(i),
                                       valid_bytes(i, min(terms, TERMS), byte) > 0 ? 16 : 0);
    }

    DEVICE void copy_parts(u8 *tile, int terms) const {
#pragma unroll
        for (int i = 0; i < CHUNKS; i++)
#pragma unroll
            for (int at = 0; at < 16 && has_chunk(i); at += PART)
                copy_part_async<PART>(tile + place(i, byte) + at,
                                      source(i) + offset_in_line(at, SIZE, lines.step),
                                      at < valid_bytes(i, terms, byte));
    }

    // Where a thread has many chunks, their bounds would take more instructions than their copies.
    DEVICE void copy_aligned(u8 *tile, int terms) const {
        if (CHUNKS < 4 || rows < ROWS || terms < TERMS)
            return copy_blocks<false>(tile, terms);
#pragma unroll
        for (int i = 0; i < CHUNKS; i++)
            if (has_chunk(i))
                copy_async<THROUGH_L1>(tile + place(i, byte), source(i), 16);
    }

    template <bool SHIFTED> DEVICE void copy_blocks(u8 *tile, int terms) const {
#pragma unroll
        for (int i = 0; i < CHUNKS; i++) {
            const int back = SHIFTED ? shift(i) : 0;
            if (has_chunk(i))
                copy_async<(SHIFTED || THROUGH_L1)>(tile + place(i, byte), source(i) - back,
                                                    valid_bytes(i, terms, byte - back));
        }
        if (SHIFTED)
            copy_tails(tile, terms, [](u8 *to, const u8 *block, int count, bool exists) {
                if (exists)
                    copy_async(to, block, count);
            });
    }

    // The threads of a line share out the tails of their lines.
    template <class Copy> DEVICE void copy_tails(u8 *tile, int terms, Copy copy) const {
#pragma unroll
        for (int base = 0; base < CHUNKS; base += LINE_CHUNKS) {
            const int i = base + byte / 16, at = LINE_BYTES - shift(i);
            copy(tile + tail_place(i), source(i) - byte + at, valid_bytes(i, terms, at),
                 has_chunk(i));
        }
    }

    // Only the tensor's first and last blocks can jut out of it. Half a warp holds the bytes of
    // each, and stores them for any lane that needs that block.
    DEVICE void copy_at_ends(u8 *tile, int terms) const {
        const int lane = threadIdx.x % WARP;
        const u8 *const begin = matrix.begin(), *const end = matrix.end();
        const u8 *const edge = lane < 16 ? begin : end - 1;
        const u8 *const own = edge - misalignment(edge) + lane % 16;
        const u8 held = own >= begin && own < end ? *own : 0;
        const auto copy = [&](u8 *to, const u8 *block, int count, bool exists) {
            const bool juts = exists && count > 0 && (block < begin || block + 16 > end);
            if (exists && !juts)
                copy_async(to, block, count);
            const u32 request = (u32)(to - tile) << 8 | count << 1 | (block >= begin);
#pragma unroll 1
            for (u32 lanes = __ballot_sync(ALL_LANES, juts); lanes; lanes &= lanes - 1) {
                const u32 wanted = __shfl_sync(ALL_LANES, request, __ffs(lanes) - 1);
                if (lane / 16 == wanted % 2)
                    tile[(wanted >> 8) + lane % 16] = lane % 16 < wanted % 256 / 2 ? held : 0;
            }
        };
        copy_tails(tile, terms, copy);
#pragma unroll 1
        for (int i = CHUNKS - 1; i >= 0; i--)
            copy(tile + place(i, byte), source(i) - shift(i),
                 valid_bytes(i, terms, byte - shift(i)), has_chunk(i));
    }

    // For elements that are not neighbours.
    DEVICE void gather(u8 *tile, int terms) const {
#pragma unroll 1
        for (int i = 0; has_chunk(i); i++)
            *(uint4 *)(tile + place(i, byte)) =
                gather_bytes(source(i), SIZE, lines.step, valid_bytes(i, terms, byte));
    }

    // For a tile whose copies this thread has waited for.
    DEVICE void settle(u8 *tile) const {
        if (!SHIFTS || matrix.is_aligned() || lines.step != 1)
            return;
        __syncwarp();
        uint4 values[CHUNKS];
#pragma unroll
        for (int i = 0; i < CHUNKS; i++) {
            const u32 after = byte + 16 < LINE_BYTES ? place(i, byte + 16) : tail_place(i);
            if (has_chunk(i))
                values[i] = shift_bytes(*(const uint4 *)(tile + place(i, byte)),
                                        *(const uint4 *)(tile + after), shift(i));
        }
        __syncwarp();
#pragma unroll
        for (int i = 0; i < CHUNKS; i++)
            if (has_chunk(i))
                *(uint4 *)(tile + place(i, byte)) = values[i];
    }
};
