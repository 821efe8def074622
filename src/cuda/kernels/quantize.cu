// Quantizes or dequantizes. A thread holds a few chunks of the line, each 16 bytes of x. Dynamic
// quantization is one launch where a team can hold a slice; else one measures, and a second
// scales and converts.
//
// Defines: WIDE_TYPE, NARROW_TYPE; THREADS; INDEX, u32 or u64; SLICES_RANK, WITHIN_RANK;
// DEQUANTIZES; MEASURES, SCALES and CONVERTS, the steps of this launch; APART, if each element of
// a chunk is in a slice of its own; WHOLE, if every chunk is full, contiguous and aligned.
#include "quantize.cuh"

enum { X, Q, SCALE, ZERO };
typedef WIDE_TYPE Wide;
typedef NARROW_TYPE Narrow;
constexpr int WIDTH = 16 / sizeof(Wide), HELD = GXI_QUANTIZE_HELD / WIDTH;
constexpr int COLUMNS = APART ? WIDTH : 1;

DEVICE INDEX take_digit(INDEX &number, const gxi_kernel_axis &axis) {
    const INDEX rest = sizeof(INDEX) == 4 ? gxi_divide_small(number, &axis.length)
                                          : number / (INDEX)axis.length.radix;
    const INDEX digit = number - rest * (INDEX)axis.length.radix;
    number = rest;
    return digit;
}

struct Place {
    u8 *at[4];
    int count; // elements of the chunk

    // Moves the first OPERANDS. The slowest digit needs no division.
    template <int OPERANDS>
    DEVICE Place moved(const gxi_kernel_quantize &job, const gxi_kernel_walk &walk,
                       INDEX position) const {
        Place to = *this;
        const auto step = [&](int axis, INDEX digit) {
#pragma unroll
            for (int i = 0; i < OPERANDS; i++)
                to.at[i] += (s64)digit * walk.axes[axis].stride[i];
            if (!WHOLE && axis == walk.line_digit)
                to.count = (int)min(job.line.length.radix - (s64)digit * WIDTH, (s64)WIDTH);
        };
        constexpr int RANK = OPERANDS == 2 ? WITHIN_RANK : SLICES_RANK;
#pragma unroll
        for (int axis = 0; axis < RANK; axis++)
            step(axis, axis == RANK - 1 ? position : take_digit(position, walk.axes[axis]));
        return to;
    }
};

// Words, not elements: the compiler would split those right behind the load, and wait for it there.
template <class Element> struct Chunk {
    Vector<u32, WIDTH * sizeof(Element) / 4> words;

    template <class Make> DEVICE static Chunk of(Make element) {
        Vector<Element, WIDTH> elements;
#pragma unroll
        for (int i = 0; i < WIDTH; i++)
            elements.at[i] = element(i);
        return bit_cast<Chunk>(elements);
    }
    DEVICE Element operator[](int i) const {
        return bit_cast<Vector<Element, WIDTH>>(words).at[i];
    }

    DEVICE static bool is_whole(const u8 *first, s64 stride, int count) {
        return count == WIDTH &&
               (WHOLE || (stride == sizeof(Element) && (u64)first % alignof(Chunk) == 0));
    }
    DEVICE static Chunk load(const u8 *first, s64 stride, int count) {
        if (is_whole(first, stride, count))
            return *(const Chunk *)first;
        return of([&](int i) {
            return !WHOLE && i < count ? *(const Element *)(first + i * stride) : Element{};
        });
    }
    DEVICE void store(u8 *first, s64 stride, int count) const {
        if (is_whole(first, stride, count)) {
            *(Chunk *)first = *this;
            return;
        }
#pragma unroll
        for (int i = 0; !WHOLE && i < WIDTH; i++)
            if (i < count)
                *(Element *)(first + i * stride) = (*this)[i];
    }
};

// The greatest of some floats' bits and 0: as signed numbers, then as unsigned ones. Inf and NaN
// exceed all others.
struct Range {
    s32 positive;
    u32 negative;

    DEVICE void include(Range other) {
        positive = max(positive, other.positive);
        negative = max(negative, other.negative);
    }
    // Leaves the range of the whole team with each of its threads.
    DEVICE void share(u32 team) {
        __shared__ Range of_warps[THREADS / WARP];
        for (u32 distance = min(team, WARP) / 2; distance > 0; distance /= 2)
            include({__shfl_xor_sync(ALL_LANES, positive, distance),
                     __shfl_xor_sync(ALL_LANES, negative, distance)});
        if (team <= WARP)
            return;
        if (APART)
            __syncthreads();
        if (threadIdx.x % WARP == 0)
            of_warps[threadIdx.x / WARP] = *this;
        __syncthreads();
        const Range other =
            of_warps[(threadIdx.x & -team) / WARP + (threadIdx.x & team / WARP - 1)];
        *this = {__reduce_max_sync(ALL_LANES, other.positive),
                 __reduce_max_sync(ALL_LANES, other.negative)};
    }
};

// The scales and zero points of a thread's chunks.
struct Scales {
    f32 scale[COLUMNS];
    int zero[COLUMNS];

    DEVICE void read(const gxi_kernel_quantize &job, const Place &slice) {
#pragma unroll
        for (int c = 0; c < COLUMNS; c++) {
            const int own = min(c, slice.count - 1);
            scale[c] = job.data[SCALE]
                           ? *(const f32 *)(slice.at[SCALE] + own * job.line.stride[SCALE])
                           : job.scale;
            zero[c] = job.zero;
            if (IS_INT8<Narrow> && job.data[ZERO])
                zero[c] = widen(*(const Narrow *)(slice.at[ZERO] + own * job.line.stride[ZERO]));
        }
    }

    DEVICE void find(const gxi_kernel_quantize &job, int c, Range range) {
        const f32 above = __int_as_float(range.positive);
        const f32 below = range.negative >> 31 ? fabsf(__uint_as_float(range.negative)) : 0;
        const bool has_fault = !isfinite(above) || !isfinite(below);
        f32 step = !job.data[ZERO]        ? fmaxf(above, below) / job.limit
                   : isinf(above + below) ? above / 255 + below / 255
                                          : (above + below) / 255;
        step = has_fault ? __int_as_float(0x7fc00000) : step == 0 ? 1 : step;
        scale[c] = step;
        const int lowest = IS<Narrow, s8> ? -128 : 0;
        zero[c] = has_fault || !job.data[ZERO]
                      ? 0
                      : min(__float2int_rn(lowest + below / step), lowest + 255);
    }

    DEVICE void write(const gxi_kernel_quantize &job, const Place &slice, int c) const {
        *(f32 *)(slice.at[SCALE] + c * job.line.stride[SCALE]) = scale[c];
        if (job.data[ZERO])
            slice.at[ZERO][c * job.line.stride[ZERO]] = zero[c];
    }
};

// What a thread does to each of its chunks.
struct Converter {
    const Scales &scales;
    Divisor divisors[COLUMNS];

    DEVICE explicit Converter(const Scales &scales) : scales(scales) {
#pragma unroll
        for (int c = 0; c < COLUMNS; c++)
            divisors[c] = Divisor::of(scales.scale[c]);
    }
    DEVICE Chunk<Wide> operator()(const Chunk<Narrow> &q) const {
        return Chunk<Wide>::of([&](int i) {
            const auto steps = widen(q[i]) - scales.zero[i % COLUMNS] * IS_INT8<Narrow>;
            return narrow<Wide>((f32)steps * scales.scale[i % COLUMNS]);
        });
    }
    DEVICE Chunk<Narrow> operator()(const Chunk<Wide> &x) const {
        return Chunk<Narrow>::of([&](int i) {
            return quantize_quotient<Narrow>(divisors[i % COLUMNS].divide<Narrow>(widen(x[i])),
                                             scales.zero[i % COLUMNS]);
        });
    }
};

#if DEQUANTIZES
typedef Narrow Input;
constexpr int INPUT = Q, OUTPUT = X;
#else
typedef Wide Input;
constexpr int INPUT = X, OUTPUT = Q;
#endif

// One round of a thread's chunks, which are a team apart.
struct Held {
    Chunk<Input> chunks[HELD];

    template <class Visit>
    static DEVICE void each(const gxi_kernel_quantize &job, const Place &slice, INDEX first,
                            Visit visit) {
#pragma unroll
        for (int h = 0; h < HELD; h++) {
            const INDEX position = first + ((INDEX)h << job.team_bits);
            Place place = slice.moved<2>(job, job.within, position);
            place.count = position < (INDEX)job.within.count ? place.count : 0;
            visit(h, place);
        }
    }
    DEVICE void read(const gxi_kernel_quantize &job, const Place &slice, INDEX first) {
        each(job, slice, first, [&](int h, const Place &place) {
            chunks[h] = Chunk<Input>::load(place.at[INPUT], job.line.stride[INPUT], place.count);
        });
    }
    DEVICE void measure(Range (&ranges)[COLUMNS]) const {
        if constexpr (sizeof(Input) == 2 && SM >= 90) {
            constexpr int PAIRS = (COLUMNS + 1) / 2;
            u32 positive[PAIRS] = {}, negative[PAIRS] = {};
#pragma unroll
            for (int i = 0; i < HELD * 4; i++) {
                positive[i % PAIRS] = __vmaxs2(positive[i % PAIRS], chunks[i / 4].words.at[i % 4]);
                negative[i % PAIRS] = __vmaxu2(negative[i % PAIRS], chunks[i / 4].words.at[i % 4]);
            }
            // Widening may drop a NaN's sign.
            const auto widened = [](u32 bits) {
                return __float_as_uint(widen(Wide{(u16)(bits & 0x7fff)})) | (bits & 0x8000) << 16;
            };
#pragma unroll
            for (int i = 0; i < 2 * PAIRS; i++)
                ranges[i % COLUMNS].include({(s32)widened(positive[i / 2] >> i % 2 * 16),
                                             widened(negative[i / 2] >> i % 2 * 16)});
        } else {
#pragma unroll
            for (int i = 0; i < HELD * WIDTH; i++) {
                const u32 bits = __float_as_uint(widen(chunks[i / WIDTH][i % WIDTH]));
                ranges[i % COLUMNS].include({(s32)bits, bits});
            }
        }
    }
    DEVICE void write(const gxi_kernel_quantize &job, const Place &slice, INDEX first,
                      const Converter &convert) const {
        each(job, slice, first, [&](int h, const Place &place) {
            if (place.count > 0)
                convert(chunks[h]).store(place.at[OUTPUT], job.line.stride[OUTPUT], place.count);
        });
    }
};

// A block that waits for its whole team needs others to keep the memory busy.
constexpr bool IS_LIGHT = sizeof(Wide) == 2 && WHOLE && !APART;
constexpr int BLOCKS = 1024 / THREADS - (APART && THREADS < 1024) + (IS_LIGHT && THREADS == 512);

extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS)
    quantize(const __grid_constant__ gxi_kernel_quantize job) {
    const u32 team = 1 << job.team_bits, member = threadIdx.x & team - 1;
    INDEX part = ((u64)blockIdx.x * THREADS + threadIdx.x) >> job.team_bits;
    const INDEX number = take_digit(part, job.teams);
    const Place origin = {{job.data[X], job.data[Q], job.data[SCALE], job.data[ZERO]}, WIDTH};
    const Place slice = origin.moved<4>(job, job.slices, number);
    // Measuring alone sweeps x from its end, so that the next launch finds its start in the L2.
    // Teams past the last then repeat others' chunks; in any other launch they have none.
    const INDEX span = HELD << job.team_bits, parts = job.parts;
    const INDEX start = CONVERTS ? part * job.rounds : part + (job.rounds - 1) * parts;
    const INDEX first = start * span + member, step = CONVERTS ? span : -span * parts;
    const bool writes_scales = part == 0 && member == 0;
    // Neighbouring slices have neighbouring words.
    const auto stored = [&](int c, int word) {
        return job.ranges + (2 * c + word) * job.teams.length.radix + number;
    };
    Range ranges[COLUMNS] = {};
    Scales scales;
    Held held;
    wait_for_earlier_kernels();

    if (!MEASURES)
        held.read(job, slice, first);
    if (MEASURES) {
        for (u32 round = 0; round < (CONVERTS ? 1 : job.rounds); round++) {
            held.read(job, slice, first + round * step);
            held.measure(ranges);
        }
    }
#pragma unroll
    for (int c = 0; c < COLUMNS; c++) {
        if (MEASURES)
            ranges[c].share(team);
        if (MEASURES && !SCALES && member == 0) {
            atomicMax((s32 *)stored(c, 0), ranges[c].positive);
            atomicMax(stored(c, 1), ranges[c].negative);
        }
        if (SCALES)
            scales.find(job, c, MEASURES ? ranges[c] : Range{(s32)*stored(c, 0), *stored(c, 1)});
        if (SCALES && writes_scales && c < slice.count)
            scales.write(job, slice, c);
    }
    if (!CONVERTS)
        return;
    if (!SCALES)
        scales.read(job, slice);
    const Converter convert(scales);
    held.write(job, slice, first, convert);
    for (u32 round = 1; APART && !MEASURES && round < job.rounds; round++) {
        held.read(job, slice, first + round * step);
        held.write(job, slice, first + round * step, convert);
    }
}
