// Pooling's backward pass for any problem. A warp holds the sums of one tile of dx in shared
// memory, and adds each dy that reaches it, so a window's size costs nothing. Lanes that name the
// same sum take turns, in the order of dy.
//
// Defines: TILE_BYTES; OFFSET, s32 if that can hold any; SEARCHES and COUNTS_TAPS, of the decoder;
// and those of pool.cuh.
#include "pool.cuh"

typedef Either<sizeof(Value) == 1, s64, Either<IS<Value, f64>, f64, f32>> Sum;
constexpr int WARPS = GXI_POOL_THREADS / WARP, AHEAD = 4;

struct Source {
    Value value;
    Index index;
    s64 output[AXES];
    bool exists;

    DEVICE void load(const gxi_kernel_pool &job, const gxi_range *box, s64 number) {
        gxi_pool_digits(job.tiles.sources, sizeof(OFFSET) == 4 ? number & 0x7fffffff : number,
                        CHANNELS_LAST, output);
        exists = true;
#pragma unroll
        for (int axis = 0; axis < AXES; axis++) {
            output[axis] = (OFFSET)(output[axis] + box[axis].first);
            exists &= (OFFSET)output[axis] < (OFFSET)box[axis].end;
        }
        if (exists) {
            value = ((const Value *)job.data[Y])[(OFFSET)gxi_pool_offset(&job.shape, Y, output)];
            index = ((const Index *)
                         job.data[INDICES])[(OFFSET)gxi_pool_offset(&job.shape, INDICES, output)];
        }
    }
};

DEVICE void add_in_order(Sum *sums, int slot, Sum value, int lane) {
    const u32 rivals = __match_any_sync(ALL_LANES, slot);
    const int turn = slot < 0 ? -1 : __popc(rivals & (1u << lane) - 1);
    const int last = __reduce_max_sync(ALL_LANES, turn);
#pragma unroll 1
    for (int now = 0; now <= last; now++) {
        if (now == turn)
            sums[slot] += value;
        __syncwarp();
    }
}

DEVICE void sum_tile(const gxi_kernel_pool &job, const s64 (&corner)[AXES], Sum *sums, int lane) {
    const gxi_pool_tiles &tiles = job.tiles;
    gxi_range box[AXES];
#pragma unroll
    for (int axis = 0; axis < AXES; axis++)
        box[axis] = gxi_pool_covering(&job.shape.axes[axis], corner[axis],
                                      corner[axis] + tiles.grid.unit[axis]);
#pragma unroll 1
    for (s64 first = 0; first < tiles.source_count; first += AHEAD * WARP) {
        Source sources[AHEAD];
#pragma unroll
        for (int i = 0; i < AHEAD; i++)
            sources[i].load(job, box, first + i * WARP + lane);
#pragma unroll
        for (const Source &from : sources)
            add_in_order(sums,
                         from.exists ? (int)gxi_pool_slot(&job.shape, &tiles, corner, from.output,
                                                          (s64)from.index)
                                     : -1,
                         from.exists ? widen(from.value) : 0, lane);
    }
}

// Spells out what is known, and how few bits the rest takes, so that most arithmetic goes away.
DEVICE gxi_kernel_pool specialised(gxi_kernel_pool job) {
    const auto shorten = [](s64 &number) {
        number = sizeof(OFFSET) == 4 ? number & 0x7fffffff : number;
    };
    gxi_pool_tiles &tiles = job.tiles;
    tiles.decoder.searches = SEARCHES;
    tiles.decoder.counts_taps = COUNTS_TAPS;
    shorten(tiles.source_count);
#pragma unroll
    for (int axis = 0; axis < AXES; axis++) {
        gxi_pool_axis &along = job.shape.axes[axis];
        along.dilation = DILATED ? along.dilation : 1;
        if (axis < D + !DEEP) {
            along.window = along.stride = along.dilation = 1;
            along.before = 0;
        }
        if (axis == N || (axis == D && !DEEP)) {
            tiles.grid.unit[axis] = 1;
            tiles.sides[axis] = tiles.sources[axis] = {1, 0, 0};
        }
        shorten(along.stride);
        shorten(tiles.sources[axis].radix);
    }
    return job;
}

DEVICE void sum_tiles(const gxi_kernel_pool &job) {
    __shared__ Sum shared[WARPS][TILE_BYTES / sizeof(Sum)];
    const gxi_pool_tiles &tiles = job.tiles;
    const int warp = __shfl_sync(ALL_LANES, threadIdx.x / WARP, 0), lane = threadIdx.x % WARP;
    Sum *const sums = shared[warp];
    wait_for_earlier_kernels();
    for (s64 tile = (s64)blockIdx.x * WARPS + warp; tile < tiles.grid.count;
         tile += (s64)gridDim.x * WARPS) {
        s64 corner[AXES];
        gxi_pool_corner(&tiles.grid, tile, CHANNELS_LAST, corner);
        for (int slot = lane; slot < (int)tiles.slots; slot += WARP)
            sums[slot] = 0;
        __syncwarp();
        sum_tile(job, corner, sums, lane);
        for (u16 slot = lane; slot < (int)tiles.slots; slot += WARP) {
            s64 input[AXES];
            gxi_pool_digits(tiles.sides, slot, CHANNELS_LAST, input);
            bool exists = true;
#pragma unroll
            for (int axis = 0; axis < AXES; axis++) {
                input[axis] += corner[axis];
                exists &= (OFFSET)input[axis] < (OFFSET)job.shape.axes[axis].in;
            }
            if (exists)
                ((Value *)job.data[X])[(OFFSET)gxi_pool_offset(&job.shape, X, input)] =
                    gradient_from(sums[slot]);
        }
    }
}

POOL_KERNEL(pool_tiles) {
    sum_tiles(specialised(job));
}
