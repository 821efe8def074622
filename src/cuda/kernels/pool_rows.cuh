// A thread's box: ROWS x PIXELS x CHANNELS of what it writes, and rows of what it reads, all in
// registers. They move in pieces of PIECE elements. If FLAT, a row's pixels are dense and a piece
// may cross them; otherwise a piece is one pixel's CHANNELS.
//
// Defines: those, and LEAD, how far into a piece a flat row that is read starts; and WINDOW, STRIDE
// and DILATION for H and for W.
#pragma once

#include "pool.cuh"

constexpr int ELEMENTS = PIXELS * CHANNELS;
// Arithmetic on indices wraps.
typedef Either<sizeof(Index) == 8, u64, u32> IndexBits;

template <int SIZE>
using Bits = Either<SIZE == 1, u8, Either<SIZE == 2, u16, Either<SIZE == 4, u32, u64>>>;

// The host sees to it that coordinates, and offsets within a box's reach, fit in an int.
typedef int Point[AXES];

// Threads past the last box repeat it, as the others of their warp need them to store.
DEVICE void find_box(const gxi_kernel_pool &job, Point &corner) {
    const u32 box =
        min(blockIdx.x * GXI_POOL_THREADS + threadIdx.x, (u32)job.tiles.grid.count - 1) &
        0x7fffffff;
    const int units[AXES] = {1, CHANNELS, 1, ROWS, PIXELS};
    s64 digits[AXES];
    gxi_pool_digits(job.tiles.grid.boxes, box, CHANNELS_LAST, digits);
#pragma unroll
    for (int axis = 0; axis < AXES; axis++)
        corner[axis] = (int)digits[axis] * units[axis];
    wait_for_earlier_kernels();
}

DEVICE IndexBits first_index(const gxi_kernel_pool &job, const Point &output) {
    const s64 at[AXES] = {output[N], output[C], output[D], output[H], output[W]};
    return (IndexBits)gxi_pool_first_index(&job.shape, at);
}

// The rows of an operand from a corner on, which may lie outside it, and their pieces.
template <class Element> struct Patch {
    Element *corner;
    int row, pixel, height, width, row_pitch, pixel_pitch, row_step, pixel_step;

    // A flat patch starts `lead` elements early.
    DEVICE Patch(const gxi_kernel_pool &job, int operand, const Point &at, int lead,
                 int row_pitch = 1, int pixel_pitch = 1)
        : row(at[H]), pixel(FLAT ? at[W] * CHANNELS - lead : at[W]), row_pitch(row_pitch),
          pixel_pitch(FLAT ? PIECE : pixel_pitch) {
        const gxi_pool_axis &high = job.shape.axes[H], &wide = job.shape.axes[W];
        const s64 plane[AXES] = {(u32)at[N], (u32)at[C], (u32)at[D]};
        height = (int)(operand == X ? high.in : high.out);
        width = (int)(operand == X ? wide.in : wide.out) * (FLAT ? CHANNELS : 1);
        row_step = (int)high.step[operand];
        pixel_step = FLAT ? 1 : (int)wide.step[operand];
        corner = (Element *)job.data[operand] + (gxi_pool_offset(&job.shape, operand, plane) +
                                                 (s64)row * row_step + (s64)pixel * pixel_step);
        asm("" : "+l"(corner)); // or each address would be worked out from the start
        __builtin_assume(__isGlobal(corner));
    }
    DEVICE bool has_row(int slot) const {
        return (u32)(row + slot * row_pitch) < (u32)height;
    }
    DEVICE bool has_piece(int piece) const {
        return (u32)(pixel + piece * pixel_pitch) < (u32)width;
    }
    DEVICE Element *at(int slot, int piece) const {
        const int down = slot * (row_pitch * row_step), across = piece * (pixel_pitch * pixel_step);
        return FLAT ? corner + down + across : corner + (down + across);
    }

    // The L2 takes a part of a sector as slowly as a whole one. So where a thread has several
    // stores in a row, the warp deals them out anew, and each of its stores covers one stretch of
    // memory.
    template <int PIECES, int PER_PIECE, class Moved>
    DEVICE void store_run(int slot, int first, const Moved (&run)[PIECES * PER_PIECE]) const {
        constexpr int COUNT = PIECES * PER_PIECE;
        if constexpr (COUNT == 1) {
            if (has_row(slot) && has_piece(first))
                __stwb((Moved *)at(slot, first), run[0]);
        } else {
            __shared__ Moved staged[GXI_POOL_THREADS * COUNT];
            const u32 lane = threadIdx.x % WARP;
            Moved *const of_warp = staged + (threadIdx.x - lane) * COUNT;
            __syncwarp();
#pragma unroll
            for (int i = 0; i < COUNT; i++)
                of_warp[lane * COUNT + i] = run[i];
            __syncwarp();
            const int room = has_row(slot) ? width - pixel - first * pixel_pitch : 0;
#pragma unroll
            for (int i = 0; i < COUNT; i++) {
                const u32 turn = i * WARP + lane, owner = turn / COUNT;
                const int piece = turn % COUNT / PER_PIECE;
                Element *const start =
                    (Element *)__shfl_sync(ALL_LANES, (u64)at(slot, first), owner);
                if (piece * pixel_pitch < __shfl_sync(ALL_LANES, room, owner))
                    __stwb((Moved *)(start + piece * (pixel_pitch * pixel_step)) + turn % PER_PIECE,
                           of_warp[turn]);
            }
        }
    }

    template <class Make> DEVICE void store_row(int slot, Make element) const {
        constexpr int BYTES = PIECE * sizeof(Element), MOVED = BYTES < 16 ? BYTES : 16;
        constexpr int RUN = FLAT || !CHANNELS_LAST ? ELEMENTS / PIECE : 1;
        typedef Either<MOVED == 16, uint4, Either<MOVED == 8, uint2, Bits<MOVED>>> Moved;
#pragma unroll
        for (int first = 0; first < ELEMENTS / PIECE; first += RUN) {
            Moved run[RUN * BYTES / MOVED];
#pragma unroll
            for (int i = 0; i < RUN * BYTES / MOVED; i++) {
                Vector<Element, MOVED / sizeof(Element)> elements;
#pragma unroll
                for (int j = 0; j < MOVED / sizeof(Element); j++)
                    elements.at[j] = element(first * PIECE + i * MOVED / sizeof(Element) + j);
                run[i] = bit_cast<Moved>(elements);
            }
            store_run<RUN, BYTES / MOVED, Moved>(slot, first, run);
        }
    }
};

// SLOTS pixels. Those that are never used are never loaded.
template <class Element, int SLOTS> struct Row {
    static constexpr int COUNT = (LEAD + SLOTS * CHANNELS + PIECE - 1) / PIECE;
    static constexpr int SIZE = sizeof(Element), WORDS = (PIECE * SIZE + 3) / 4;
    Vector<u32, WORDS> pieces[COUNT];

    DEVICE Row(const Patch<Element> &from, int slot, u64 fill) {
        const u32 word = (u32)fill * (SIZE == 1 ? 0x01010101 : SIZE == 2 ? 0x10001 : 1);
#pragma unroll
        for (int i = 0; i < COUNT; i++) {
#pragma unroll
            for (int j = 0; j < WORDS; j++)
                pieces[i].at[j] = SIZE == 8 && j % 2 ? fill >> 32 : word;
            if (from.has_row(slot) && from.has_piece(i)) {
                if constexpr (PIECE * SIZE < 4)
                    pieces[i].at[0] = *(const Bits<PIECE * SIZE> *)from.at(slot, i);
                else
                    pieces[i] = *(const Vector<u32, WORDS> *)from.at(slot, i);
            }
        }
    }

    // Elements count from slot 0's first channel.
    DEVICE static int byte_of(int element) {
        return (LEAD + element) % PIECE * SIZE;
    }
    DEVICE u32 word_of(int element, int next = 0) const {
        return pieces[(LEAD + element) / PIECE].at[byte_of(element) / 4 + next];
    }
    DEVICE Element operator[](int element) const {
        if constexpr (SIZE == 8)
            return bit_cast<Element>((u64)word_of(element, 1) << 32 | word_of(element));
        else
            return bit_cast<Element>((Bits<SIZE>)(word_of(element) >> byte_of(element) % 4 * 8));
    }
    // Two narrow elements, each starting a half of the result.
    DEVICE u32 pair(int low, int high) const {
        const int from_low = byte_of(low) % 4, from_high = 4 + byte_of(high) % 4;
        if (SIZE == 2 && PIECE > 1 && from_low == 0 && high == low + 1)
            return word_of(low);
        return __byte_perm(word_of(low), word_of(high),
                           from_low * 0x11 + from_high * 0x1100 + (SIZE == 2 ? 0x1010 : 0));
    }
};
