// Max pooling in registers. A thread reads each row under its box once, takes the maxima along W,
// and offers those to every output row whose window has that row. Strides and dilations count
// slots, which are the rows or pixels that any tap lands on.
//
// Defines: IGNORES_NAN; CARRIES; and those of pool_rows.cuh.
#include "pool_rows.cuh"

// Narrow values go two to a word. Bytes are made unsigned, and then order as subnormal f16 do.
constexpr int LANES = sizeof(Value) <= 2 ? 2 : 1, WORDS = (ELEMENTS + LANES - 1) / LANES;
constexpr u32 EACH_LANE = LANES == 2 ? 0x10001 : 1;
constexpr u32 FLIP = sizeof(Value) == 1 ? LOWEST : 0;
constexpr bool PROPAGATES = sizeof(Value) > 1 && !IGNORES_NAN;
typedef Either<LANES == 2, u32, Value> Word;

constexpr int ROW_SLOTS = (ROWS - 1) * STRIDE_H + (WINDOW_H - 1) * DILATION_H + 1;
constexpr int PIXEL_SLOTS = (PIXELS - 1) * STRIDE_W + (WINDOW_W - 1) * DILATION_W + 1;

// All ones in each half for which the comparison holds.
template <bool ASKS_NAN> DEVICE u32 compare_halves(u32 a, u32 b) {
    u32 mask;
    if constexpr (IS<Value, bf16> && SM < 90) {
        const auto holds = [](u32 x, u32 y) {
            return ASKS_NAN ? isnan(__uint_as_float(x)) : __uint_as_float(x) > __uint_as_float(y);
        };
        mask = (holds(a << 16, b << 16) ? 0xffff : 0) |
               (holds(a & 0xffff0000, b & 0xffff0000) ? 0xffff0000 : 0);
    } else if constexpr (IS<Value, bf16> && ASKS_NAN) {
        asm("set.nan.u32.bf16x2 %0, %1, %2;" : "=r"(mask) : "r"(a), "r"(b));
    } else if constexpr (IS<Value, bf16>) {
        asm("set.gt.u32.bf16x2 %0, %1, %2;" : "=r"(mask) : "r"(a), "r"(b));
    } else if constexpr (ASKS_NAN) {
        asm("set.nan.u32.f16x2 %0, %1, %2;" : "=r"(mask) : "r"(a), "r"(b));
    } else {
        asm("set.gt.u32.f16x2 %0, %1, %2;" : "=r"(mask) : "r"(a), "r"(b));
    }
    return mask;
}

template <class Values> struct Best {
    Values value;
    u32 code;

    DEVICE static Values lowest() {
        if constexpr (LANES == 2)
            return (LOWEST ^ FLIP) * EACH_LANE;
        else
            return bit_cast<Values>((Bits<sizeof(Values)>)LOWEST);
    }
    DEVICE void meet(Best later) {
        if constexpr (LANES == 2) {
            const u32 wins = compare_halves<false>(later.value, value) |
                             (PROPAGATES ? compare_halves<true>(later.value, later.value) : 0);
            *this = {later.value & wins | value & ~wins, later.code & wins | code & ~wins};
        } else if (later.value > value || (PROPAGATES && later.value != later.value)) {
            *this = later;
        }
    }
    DEVICE Value value_of(int lane) const {
        if constexpr (LANES == 2)
            return bit_cast<Value>((Bits<sizeof(Value)>)(value >> 16 * lane ^ FLIP));
        else
            return value;
    }
};

DEVICE u32 code_of(int d, int h, int w) {
    return (d << GXI_POOL_TAP_BITS | h) << GXI_POOL_TAP_BITS | w;
}

DEVICE int element_of(int word, int lane) {
    return min(word * LANES + lane, ELEMENTS - 1);
}

template <class Source> DEVICE auto tap_of(const Source &row, int word, int tap) {
    const auto under = [&](int lane) {
        const int element = element_of(word, lane);
        return (element / CHANNELS * STRIDE_W + tap * DILATION_W) * CHANNELS + element % CHANNELS;
    };
    if constexpr (LANES == 1)
        return row[under(0)];
    else if constexpr (sizeof(Value) == 2)
        return row.pair(under(0), under(1));
    else
        return row.pair(under(0), under(1)) & 0x00ff00ff ^ FLIP * EACH_LANE;
}

// Of a window along one axis: its first tap that is not padding, if it has one.
struct FirstTap {
    int tap = 0;
    bool exists = true;

    DEVICE FirstTap() {}
    DEVICE FirstTap(const gxi_pool_axis &axis, int output) {
        const int start = output * (int)axis.stride - (int)axis.before;
        const int dilation = DILATED ? (int)axis.dilation : 1;
        tap = max(-start, 0);
        if (DILATED && start < 0)
            tap = (u32)(tap + dilation - 1) / (u32)dilation;
        exists = tap < (int)axis.window && start + tap * dilation < (int)axis.in;
        tap = exists ? tap : 0;
    }
};

DEVICE void meet_plane(const gxi_kernel_pool &job, const Point &input, int deep_tap,
                       Best<Word> (&best)[ROWS][WORDS]) {
    const Patch<Value> x(job, X, input, LEAD, job.pitch[H], job.pitch[W]);
#pragma unroll
    for (int slot = 0; slot < ROW_SLOTS; slot++) {
        const Row<Value, PIXEL_SLOTS> row(x, slot, LOWEST);
#pragma unroll
        for (int word = 0; word < WORDS; word++) {
            Best<Word> of_row = {IGNORES_NAN ? Best<Word>::lowest() : tap_of(row, word, 0), 0};
#pragma unroll
            for (int tap = !IGNORES_NAN; tap < WINDOW_W; tap++)
                of_row.meet({tap_of(row, word, tap), tap * EACH_LANE});
#pragma unroll
            for (int r = 0; r < ROWS; r++) {
                const int offset = slot - r * STRIDE_H, tap = offset / DILATION_H;
                if (offset >= 0 && offset % DILATION_H == 0 && tap < WINDOW_H)
                    best[r][word].meet(
                        {of_row.value, of_row.code + code_of(deep_tap, tap, 0) * EACH_LANE});
            }
        }
    }
}

// An affine function of a box's elements and their taps.
struct Weights {
    IndexBits channel, row, pixel, taps[AXES];

    DEVICE IndexBits of(int r, int element, u32 code) const {
        constexpr u32 LAST = (1 << GXI_POOL_TAP_BITS) - 1;
        const u32 d = DEEP ? code >> 2 * GXI_POOL_TAP_BITS : 0;
        const u32 h = WINDOW_H > 1 ? code >> GXI_POOL_TAP_BITS & (DEEP ? LAST : ~0u) : 0;
        const u32 w = WINDOW_W > 1 ? code & LAST : 0;
        return r * row + element / CHANNELS * pixel + element % CHANNELS * channel + d * taps[D] +
               h * taps[H] + w * taps[W];
    }
};

// Where there are carried indices, no window holds only padding.
template <class HasTaps>
DEVICE void store_indices(const gxi_kernel_pool &job, const Point &output, const Point &input,
                          const Best<Word> (&best)[ROWS][WORDS], HasTaps has_taps) {
    const gxi_pool_axis *axes = job.shape.axes;
    Weights added = {(IndexBits)axes[C].per_output, (IndexBits)axes[H].per_output,
                     (IndexBits)axes[W].per_output};
    Weights place = {(IndexBits)axes[C].step[X], (IndexBits)(axes[H].stride * axes[H].step[X]),
                     (IndexBits)(axes[W].stride * axes[W].step[X])};
#pragma unroll
    for (int axis = D; axis < AXES; axis++) {
        added.taps[axis] = CARRIES ? 0 : (IndexBits)axes[axis].per_tap;
        place.taps[axis] = (IndexBits)(axes[axis].dilation * axes[axis].step[X]);
    }
    const s64 start[AXES] = {input[N], input[C], input[D], input[H], input[W]};
    const u32 *const carried =
        (const u32 *)job.data[CARRIED] + gxi_pool_offset(&job.shape, X, start);
    const IndexBits first = first_index(job, output);
    const Patch<Index> to(job, INDICES, output, 0);
    IndexBits indices[ROWS][ELEMENTS];
#pragma unroll
    for (int r = 0; r < ROWS; r++) {
#pragma unroll
        for (int i = 0; i < ELEMENTS; i++) {
            const u32 code = (u16)(best[r][i / LANES].code >> i % LANES * 16);
            indices[r][i] = first + added.of(r, i, code);
            if (!CARRIES)
                indices[r][i] |= -(IndexBits)!has_taps(r, i / CHANNELS);
            else if (to.has_row(r) && to.has_piece(i / PIECE))
                indices[r][i] += carried[(int)place.of(r, i, code)];
        }
    }
#pragma unroll
    for (int r = 0; r < ROWS; r++)
        to.store_row(r, [&](int i) { return (Index)indices[r][i]; });
}

POOL_KERNEL(pool_windows) {
    const gxi_pool_axis *axes = job.shape.axes;
    Point output, input;
    find_box(job, output);
#pragma unroll
    for (int axis = 0; axis < AXES; axis++)
        input[axis] = axis < D + !DEEP
                          ? output[axis]
                          : output[axis] * (int)axes[axis].stride - (int)axes[axis].before;

    // Where nothing exceeds the lowest value, the first tap that is not padding wins.
    const FirstTap deep = DEEP ? FirstTap(axes[D], output[D]) : FirstTap();
    FirstTap high[ROWS], wide[PIXELS];
    Best<Word> best[ROWS][WORDS];
#pragma unroll
    for (int pixel = 0; pixel < PIXELS; pixel++)
        wide[pixel] = FirstTap(axes[W], output[W] + pixel);
#pragma unroll
    for (int r = 0; r < ROWS; r++) {
        high[r] = FirstTap(axes[H], output[H] + r);
#pragma unroll
        for (int word = 0; word < WORDS; word++)
            best[r][word] = {
                Best<Word>::lowest(),
                code_of(deep.tap, high[r].tap, wide[element_of(word, 0) / CHANNELS].tap) +
                    (LANES == 2
                         ? code_of(deep.tap, high[r].tap, wide[element_of(word, 1) / CHANNELS].tap)
                               << 16
                         : 0)};
    }

#pragma unroll 1
    for (int tap = deep.tap; tap < (DEEP ? (int)axes[D].window : 1) && deep.exists; tap++) {
        const Point plane = {input[N], input[C], input[D] + tap * (int)axes[D].dilation, input[H],
                             input[W]};
        if (DEEP && plane[D] >= (int)axes[D].in)
            break;
        meet_plane(job, plane, tap, best);
    }

    const Patch<Value> y(job, Y, output, 0);
#pragma unroll
    for (int r = 0; r < ROWS; r++)
        y.store_row(r, [&](int i) { return best[r][i / LANES].value_of(i % LANES); });
    if (INDEX_SIZE > 0)
        store_indices(job, output, input, best, [&](int r, int pixel) {
            return deep.exists & high[r].exists & wide[pixel].exists;
        });
}
