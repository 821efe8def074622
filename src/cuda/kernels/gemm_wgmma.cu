// Hopper's GEMM: persistent blocks in which one thread feeds a ring of stages through TMA, and
// each consumer warpgroup multiplies 64 rows of the tile with wgmma.
//
// B is k-major. A may be either: wgmma cannot transpose bytes, so an A with a line for each k goes
// through registers. The blocks of a cluster take tiles one below the other and share their B.
//
// Defines: TILE_M, TILE_N; STAGES; CLUSTER; HELD_SLICES; MIN_BLOCKS; A_K_MAJOR; and the epilogue's.
#include "epilogue.cuh"
#include "tma.cuh"
#include "wgmma.cuh"

constexpr int TILE_K = 128;
constexpr int CONSUMER_WARPS = TILE_M / 16;
// Wide tiles need the producer's registers, which only a whole warpgroup can give up.
constexpr bool MOVES_REGISTERS = TILE_M == 128 && TILE_N > 128;
constexpr int THREADS = WARP * (CONSUMER_WARPS + (MOVES_REGISTERS ? 4 : 1));

// A warp writes its 16 rows of D in slices of 32 columns, each staged in one of its buffers.
constexpr int SLICES = TILE_N / 32, SLICE_SUMS = 16, SLICE_BYTES = 16 * 32 * 4;

constexpr int A_BYTES = TILE_M * TILE_K, STAGE_BYTES = A_BYTES + TILE_N * TILE_K;
constexpr int BUFFERS_AT = STAGES * STAGE_BYTES;
constexpr int BARRIERS_AT = BUFFERS_AT + CONSUMER_WARPS * BUFFERS * SLICE_BYTES;

extern __shared__ __align__(1024) u8 shared[];

struct Ring {
    u32 stage = 0, parity = 0;

    DEVICE u32 a() const {
        return shared_address(shared) + stage * STAGE_BYTES;
    }
    DEVICE u32 b() const {
        return a() + A_BYTES;
    }
    DEVICE u32 full() const {
        return shared_address(shared) + BARRIERS_AT + 8 * stage;
    }
    DEVICE u32 empty() const {
        return full() + 8 * STAGES;
    }
    DEVICE void advance() {
        if (++stage == STAGES) {
            stage = 0;
            parity ^= 1;
        }
    }
};

// The tiles of this block, in the order that the producer and the consumers both follow.
struct Walk {
    const gxi_kernel_gemm &g;
    u32 number = blockIdx.x / CLUSTER;

    DEVICE bool done() const {
        return number >= g.tiles;
    }
    DEVICE void advance() {
        number += gridDim.x / CLUSTER;
    }
};

DEVICE u32 first_row(const Tile &tile) {
    return (tile.down * CLUSTER + blockIdx.x % CLUSTER) * TILE_M;
}

DEVICE u32 first_col(const Tile &tile) {
    return tile.across * TILE_N;
}

DEVICE int steps_of(const gxi_kernel_gemm &g, const Tile &tile) {
    return (terms_of_split(g, tile.split) + TILE_K - 1) / TILE_K;
}

DEVICE void produce(const gxi_kernel_gemm &g, const gxi_kernel_tma &tma) {
    constexpr int SHARE = TILE_N / CLUSTER;
    const u32 share_at = blockIdx.x % CLUSTER * SHARE;
    bool waited = false;
    Ring ring;
    for (Walk walk = {g}; !walk.done(); walk.advance()) {
        const Tile tile = find_tile(g, walk.number);
        const u32 row = first_row(tile), col = first_col(tile) + share_at;
        const u32 a_matrix = batch_offset(g.batch, tma.a_batch_stride, tile.batch);
        const u32 b_matrix = batch_offset(g.batch, tma.b_batch_stride, tile.batch);
        u32 k = tile.split * g.split_k;
        int steps = steps_of(g, tile);
        if (!waited)
            wait_for_earlier_kernels();
        waited = true;
#pragma unroll 1
        for (; steps > 0; steps--, k += TILE_K, ring.advance()) {
            barrier_wait(ring.empty(), ring.parity ^ 1);
            barrier_arrive_expecting(ring.full(), STAGE_BYTES);
            tma_load<1>(ring.a(), tma.a_map, A_K_MAJOR ? k : row, A_K_MAJOR ? row : k, a_matrix,
                        ring.full());
            tma_load<CLUSTER>(ring.b() + share_at * TILE_K, tma.b_map, k, col, b_matrix,
                              ring.full());
        }
    }
}

// One warp's way out for its sums. A tile of i32 takes far longer to store than a step takes to
// multiply, so its last slices wait in spare registers and leave during the next tile's steps.
struct Writer {
    const gxi_kernel_gemm &g;
    const gxi_kernel_tma &tma;
    const int warp, lane;
    Output output = {g};              // with no rows until the first tile
    u32 row = 0, col = 0, matrix = 0; // where the same corner is in D's tensor map
    u32 buffer = 0;
    int held[HELD_SLICES ? HELD_SLICES : 1][SLICE_SUMS];

    static constexpr bool PLAIN = sizeof(D_TYPE) == 4 && !HAS_C && !HAS_A_ZERO && !HAS_B_ZERO;

    static DEVICE u32 offset_in_slice(int row, int col) {
        return D_ROW_MAJOR ? swizzled<128>(row, 4 * col) : swizzled<64>(col, 4 * row);
    }

    DEVICE void stage_slice(u8 *slice, const int *sums, u32 factor) const {
#pragma unroll
        for (int j = 0; j < 4; j++) {
            const int x = 8 * j + lane % 4 * 2, y = A_K_MAJOR ? lane / 4 : lane / 4 * 2;
            const auto at = [&](int r, int c) {
                return slice + offset_in_slice(y + r * (A_K_MAJOR ? 8 : 1), x + c);
            };
            const auto sum = [&](int r, int c) { return factor * sums[4 * j + 2 * r + c]; };
#pragma unroll
            for (int i = 0; i < 2; i++) {
                if (D_ROW_MAJOR) {
                    *(uint2 *)at(i, 0) = make_uint2(sum(i, 0), sum(i, 1));
                } else if (!A_K_MAJOR) {
                    *(uint2 *)at(0, i) = make_uint2(sum(0, i), sum(1, i));
                } else {
                    *(u32 *)at(0, i) = sum(0, i);
                    *(u32 *)at(1, i) = sum(1, i);
                }
            }
        }
    }

    DEVICE void send(int index, const int *sums) {
        if (output.rows == 0 || 32 * index >= output.cols)
            return;
        u8 *const slice = shared + BUFFERS_AT + (warp * BUFFERS + buffer) * SLICE_BYTES;
        buffer = (buffer + 1) % BUFFERS;
        const bool by_tma = PLAIN && tma.has_d_map;
        if (by_tma)
            tma_store_wait<BUFFERS - 1>();
        __syncwarp();
        stage_slice(slice, sums, by_tma ? (u32)g.alpha : 1);
        if (by_tma)
            publish_to_tma();
        __syncwarp();
        if (!by_tma)
            output.store_tile<16, 32, WARP>(lane, 32 * index, [&](int y, int x) {
                return *(const int *)(slice + offset_in_slice(y, x));
            });
        else if (lane == 0)
            tma_store(shared_address(slice), tma.d_map, D_ROW_MAJOR ? col + 32 * index : row,
                      D_ROW_MAJOR ? row : col + 32 * index, matrix);
    }

    DEVICE void send_held(int index) {
        send(SLICES - HELD_SLICES + index, held[index]);
    }

    DEVICE void move_to(const Tile &tile) {
        row = first_row(tile) + 16 * warp;
        col = first_col(tile);
        matrix =
            batch_offset(g.batch, tma.d_batch_stride, tile.batch) + tile.split * tma.d_split_stride;
        output.move_to(tile.batch, tile.split, row, col);
        View<const int> sums;
        if (HAS_B_ZERO) {
            sums.move_to(g, tma.a_sums, tile.batch, tile.split, row);
            output.a_sums = sums.corner;
        }
        if (HAS_A_ZERO) {
            sums.move_to(g, tma.b_sums, tile.batch, tile.split, col);
            output.b_sums = sums.corner;
        }
    }

    DEVICE void take(const int (&sums)[SUMS_PER_THREAD]) {
        constexpr int AT_ONCE = SLICES - HELD_SLICES;
#pragma unroll
        for (int index = 0; index < AT_ONCE; index++)
            send(index, &sums[index * SLICE_SUMS]);
#pragma unroll
        for (int i = 0; i < HELD_SLICES * SLICE_SUMS; i++)
            held[i / SLICE_SUMS][i % SLICE_SUMS] = sums[AT_ONCE * SLICE_SUMS + i];
    }
};

// Every block of the cluster writes into this block's stage, so each must hear that it is free.
DEVICE void release(u32 empty, int lane) {
    if (CLUSTER == 1 && lane == 0)
        barrier_arrive(empty);
    if (CLUSTER > 1 && lane < CLUSTER)
        barrier_arrive_in_block(empty, lane);
}

// Starts parts [FIRST, FIRST + COUNT) of the four in a stage, and waits for all earlier ones.
template <int FIRST, int COUNT>
DEVICE void multiply(int (&sums)[SUMS_PER_THREAD], const Ring &ring, bool add, int warp, int lane) {
    Fragment a[COUNT];
#pragma unroll
    for (int i = 0; i < COUNT && !A_K_MAJOR; i++)
        a[i] = load_transposed<TILE_M>(ring.a(), 16 * warp, 32 * (FIRST + i), lane);
    const u64 a_tile = tile_descriptor(ring.a() + warp / 4 * 64 * TILE_K);
    const u64 b_tile = tile_descriptor(ring.b());
    wgmma_begin();
#pragma unroll
    for (int i = 0; i < COUNT; i++) {
        const int skip = (FIRST + i) * 32 / 16; // descriptors count in 16 bytes
        if (A_K_MAJOR)
            wgmma(sums, a_tile + skip, b_tile + skip, add || i > 0);
        else
            wgmma(sums, a[i], b_tile + skip, add || i > 0);
    }
    wgmma_commit();
    wgmma_wait<1>();
}

DEVICE void consume(const gxi_kernel_gemm &g, const gxi_kernel_tma &tma, int warp, int lane) {
    Writer writer = {g, tma, warp, lane};
    Ring ring;
    int sums[SUMS_PER_THREAD];
    u32 previous = 0;
    const auto take_step = [&](int step) {
        barrier_wait(ring.full(), ring.parity);
        // Fragments stay in use until their product is done, so they go in two halves.
        multiply<0, A_K_MAJOR ? 4 : 2>(sums, ring, step > 0, warp, lane);
        if (step > 0)
            release(previous, lane);
        previous = ring.empty();
        if (!A_K_MAJOR)
            multiply<2, 2>(sums, ring, true, warp, lane);
        ring.advance();
    };

    wait_for_earlier_kernels();
    // The last round has no steps: it only sends what is still held.
    for (Walk walk = {g};; walk.advance()) {
        const Tile tile = find_tile(g, walk.number);
        const int steps = walk.done() ? 0 : steps_of(g, tile);
#pragma unroll
        for (int step = 0; step < HELD_SLICES; step++) {
            if (step < steps)
                take_step(step);
            writer.send_held(step);
        }
        writer.move_to(tile);
#pragma unroll 1
        for (int step = HELD_SLICES; step < steps; step++)
            take_step(step);
        wgmma_finish(sums);
        if (steps == 0)
            break;
        release(previous, lane);
        writer.take(sums);
    }
    tma_store_wait<0>();
}

extern "C" __global__ void __launch_bounds__(THREADS, MIN_BLOCKS)
    gemm_wgmma(const __grid_constant__ gxi_kernel_gemm g,
               const __grid_constant__ gxi_kernel_tma tma) {
    // The shuffle tells the compiler that the warp's index is the same in all its lanes.
    const int warp = __shfl_sync(ALL_LANES, threadIdx.x / WARP, 0), lane = threadIdx.x % WARP;
    if (warp == CONSUMER_WARPS && lane == 0) {
        prefetch_map(tma.a_map);
        prefetch_map(tma.b_map);
        if (tma.has_d_map)
            prefetch_map(tma.d_map);
    }
    if (threadIdx.x < STAGES) {
        const Ring ring = {threadIdx.x};
        barrier_init(ring.full(), 1);
        barrier_init(ring.empty(), CONSUMER_WARPS * CLUSTER);
        publish_barriers_to_cluster();
    }
    __syncthreads();
    if (CLUSTER > 1)
        cluster_sync();

    if (warp >= CONSUMER_WARPS) {
        if (MOVES_REGISTERS)
            asm volatile("setmaxnreg.dec.sync.aligned.u32 40;");
        if (warp == CONSUMER_WARPS && lane == 0)
            produce(g, tma);
    } else {
        if (MOVES_REGISTERS)
            asm volatile("setmaxnreg.inc.sync.aligned.u32 232;");
        consume(g, tma, warp, lane);
    }
    // A block may not leave while another can still signal its barriers.
    __syncwarp();
    if (CLUSTER > 1)
        cluster_sync();
}
