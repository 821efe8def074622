// Hopper's GEMM: persistent blocks in which one thread feeds a ring of stages through TMA, and
// each consumer warpgroup multiplies 64 rows of the tile with wgmma.
//
// wgmma reads bytes only with k contiguous. An A with a line for each k goes through registers, and
// such a B is turned in shared memory by warps of its own. The blocks of a cluster take tiles one
// below the other and share their B.
//
// Defines: TILE_M, TILE_N; STAGES; CLUSTER; MIN_BLOCKS; A_K_MAJOR; TRANSPOSERS, 0 for a k-major B;
// and those of the slice writer and the epilogue.
#include "slice_writer.cuh"
#include "zero_points.cuh"

constexpr int TILE_K = 128;
constexpr int CONSUMER_WARPS = TILE_M / 16;
// Wide tiles need the producer's registers, which only a whole warpgroup can give up.
constexpr bool MOVES_REGISTERS = TILE_M == 128 && TILE_N > 128;
constexpr int PRODUCER_WARP = CONSUMER_WARPS + TRANSPOSERS;
constexpr bool B_K_MAJOR = TRANSPOSERS == 0;
constexpr int THREADS = WARP * (PRODUCER_WARP + (MOVES_REGISTERS ? 4 : 1));

constexpr int A_BYTES = TILE_M * TILE_K, STAGE_BYTES = A_BYTES + TILE_N * TILE_K;
constexpr int BUFFERS_AT = STAGES * STAGE_BYTES;
constexpr int BARRIERS_AT = BUFFERS_AT + CONSUMER_WARPS * WARP_BUFFER_BYTES;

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
    DEVICE u32 transposed() const {
        return full() + 16 * STAGES;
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

// Where a tile's share of a factor starts in its tensor map.
template <bool K_MAJOR> struct Box {
    const gxi_tensor_map &map;
    u32 row, k, matrix;

    // The `sharers` tiles that read these rows take turns along k.
    DEVICE void prefetch(u32 turn, u32 sharers, u32 terms) const {
#pragma unroll 1
        for (u32 at = turn * TILE_K; at < terms; at += sharers * TILE_K)
            tma_prefetch(map, K_MAJOR ? k + at : row, K_MAJOR ? row : k + at, matrix);
    }

    template <int BLOCKS> DEVICE void load(u32 terms, u32 to, u32 barrier) const {
        tma_load<BLOCKS>(to, map, K_MAJOR ? k + terms : row, K_MAJOR ? row : k + terms, matrix,
                         barrier);
    }
};

DEVICE void produce(const gxi_kernel_gemm &g, const gxi_kernel_tma &tma) {
    // Each block of a cluster brings a share of B's lines.
    const u32 share = blockIdx.x % CLUSTER * ((B_K_MAJOR ? TILE_N : TILE_K) / CLUSTER);
    bool waited = false;
    Ring ring;
    for (Walk walk = {g}; !walk.done(); walk.advance()) {
        const Tile tile = find_tile(g, walk.number);
        const u32 k = tile.split * g.split_k;
        const int terms = terms_of_split(g, tile.split);
        const Box<A_K_MAJOR> a = {tma.a_map, first_row(tile), k,
                                  (u32)batch_offset(g.batch, tma.a_batch_stride, tile.batch)};
        const Box<B_K_MAJOR> b = {tma.b_map, first_col(tile) + (B_K_MAJOR ? share : 0),
                                  k + (B_K_MAJOR ? 0 : share),
                                  (u32)batch_offset(g.batch, tma.b_batch_stride, tile.batch)};
        if (!waited && tma.prefetches) {
            a.prefetch(tile.across, g.tiles_n, terms);
            b.prefetch(tile.down, g.tiles_m, terms);
        }
        if (!waited)
            wait_for_earlier_kernels();
        waited = true;
#pragma unroll 1
        for (int at = 0; at < terms; at += TILE_K, ring.advance()) {
            barrier_wait(ring.empty(), ring.parity ^ 1);
            barrier_arrive_expecting(ring.full(), STAGE_BYTES);
            a.load<1>(at, ring.a(), ring.full());
            b.load<CLUSTER>(at, ring.b() + share * (B_K_MAJOR ? TILE_K : TILE_N), ring.full());
        }
    }
    // A block may not leave while another can still signal its barriers.
    for (int i = 0; CLUSTER > 1 && i < STAGES; i++, ring.advance())
        barrier_wait(ring.empty(), ring.parity ^ 1);
}

#if TRANSPOSERS
// Turns each stage's B k-major where it lies, by way of the registers of a few warps.
DEVICE void transpose(const gxi_kernel_gemm &g, int warp, int lane) {
    constexpr int PARTS = TILE_K / 32 / TRANSPOSERS, COUNT = PARTS * TILE_N / 16;
    const auto col = [](int i) { return i / PARTS * 16; };
    const auto k = [&](int i) { return (warp * PARTS + i % PARTS) * 32; };
    Ring ring;
    for (Walk walk = {g}; !walk.done(); walk.advance()) {
#pragma unroll 1
        for (int steps = steps_of(g, find_tile(g, walk.number)); steps > 0;
             steps--, ring.advance()) {
            barrier_wait(ring.full(), ring.parity);
            Fragment fragments[COUNT];
#pragma unroll
            for (int i = 0; i < COUNT; i++)
                fragments[i] = load_transposed<TILE_N>(ring.b(), col(i), k(i), lane);
            asm volatile("bar.sync 1, %0;" ::"n"(TRANSPOSERS * WARP) : "memory");
#pragma unroll
            for (int i = 0; i < COUNT; i++)
                store_k_major<TILE_K>(fragments[i], ring.b(), col(i), k(i), lane);
            publish_to_tma();
            barrier_arrive(ring.transposed());
        }
    }
}
#endif

// The terms for a warp's part of a tile, loaded while the product runs. A lane keeps those of its
// own two rows, and of one column in each slice.
struct WarpZeroPoints {
    ZeroTerms rows[2], cols[SLICES];

    DEVICE void load(const gxi_kernel_gemm &g, const gxi_kernel_tma &tma, const Tile &tile,
                     const SliceWriter &writer, int lane) {
        View<const int> a_sums, b_sums;
        a_sums.move_to(g, tma.a_sums, tile.batch, tile.split, 0);
        b_sums.move_to(g, tma.b_sums, tile.batch, tile.split, 0);
#pragma unroll
        for (int r = 0; r < 2; r++) {
            const u32 row = min(writer.row + writer.y_of(r), (u32)g.m - 1);
            rows[r] = row_terms(g, tile.batch, row, a_sums.corner + row);
        }
#pragma unroll
        for (int slice = 0; slice < SLICES; slice++) {
            const u32 col = min(writer.col + 32 * slice + lane, (u32)g.n - 1);
            cols[slice] = column_terms(g, tile.batch, col, b_sums.corner + col);
        }
    }

    DEVICE void remove(int (&sums)[SUMS_PER_THREAD], const SliceWriter &writer, int terms) const {
#pragma unroll
        for (int i = 0; i < SUMS_PER_THREAD / 2; i++) {
            const int slice = i / 8, x = writer.x_of(i / 2 % 4, i % 2);
            const ZeroTerms col = {HAS_B_ZERO ? __shfl_sync(ALL_LANES, cols[slice].zero, x) : 0,
                                   HAS_A_ZERO ? __shfl_sync(ALL_LANES, cols[slice].sum, x) : 0};
#pragma unroll
            for (int r = 0; r < 2; r++) {
                int &sum = sums[i / 2 * 4 + 2 * r + i % 2];
                sum = remove_zero_points(sum, rows[r], col, terms);
            }
        }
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
    SliceWriter writer = {g, tma, shared + BUFFERS_AT + warp * WARP_BUFFER_BYTES, lane};
    Ring ring;
    WarpZeroPoints zero_points;
    int sums[SUMS_PER_THREAD];
    u32 previous = 0;
    const auto take_step = [&](int step) {
        barrier_wait(ring.full(), ring.parity);
        if (!B_K_MAJOR)
            barrier_wait(ring.transposed(), ring.parity);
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
        // Held slices leave well apart, so that they neither wait for a buffer nor hold up loads.
        const int gap = min(max(steps / (HELD_SLICES + 1), 1), 4);
        int step = 0;
#pragma unroll
        for (int slice = 0; slice < HELD_SLICES; slice++) {
#pragma unroll 1
            for (const int end = min(step + gap, steps); step < end; step++)
                take_step(step);
            writer.send_held(slice);
        }
        if (steps == 0)
            break;
        writer.move_to(tile, first_row(tile) + 16 * warp, first_col(tile));
        zero_points.load(g, tma, tile, writer, lane);
#pragma unroll 1
        for (; step < steps; step++)
            take_step(step);
        wgmma_finish(sums);
        release(previous, lane);
        zero_points.remove(sums, writer, terms_of_split(g, tile.split));
        writer.take(sums);
    }
    wgmma_wait<0>();
    writer.finish();
}

extern "C" __global__ void __launch_bounds__(THREADS, MIN_BLOCKS)
    gemm_wgmma(const __grid_constant__ gxi_kernel_gemm g,
               const __grid_constant__ gxi_kernel_tma tma) {
    // The shuffle tells the compiler that the warp's index is the same in all its lanes.
    const int warp = __shfl_sync(ALL_LANES, threadIdx.x / WARP, 0), lane = threadIdx.x % WARP;
    if (warp == PRODUCER_WARP && lane == 0) {
        prefetch_map(tma.a_map);
        prefetch_map(tma.b_map);
        if (TMA_STORES)
            prefetch_map(tma.d_map);
    }
    if (threadIdx.x < STAGES) {
        const Ring ring = {threadIdx.x};
        barrier_init(ring.full(), 1);
        barrier_init(ring.empty(), CONSUMER_WARPS * CLUSTER);
        if (!B_K_MAJOR)
            barrier_init(ring.transposed(), TRANSPOSERS * WARP);
        publish_barriers_to_cluster();
    }
    __syncthreads();
    if (CLUSTER > 1)
        cluster_sync();

    if (warp >= CONSUMER_WARPS) {
        if (MOVES_REGISTERS)
            asm volatile("setmaxnreg.dec.sync.aligned.u32 24;");
        if (warp == PRODUCER_WARP && lane == 0)
            produce(g, tma);
#if TRANSPOSERS
        if (warp < PRODUCER_WARP)
            transpose(g, warp - CONSUMER_WARPS, lane);
#endif
    } else {
        if (MOVES_REGISTERS)
            asm volatile("setmaxnreg.inc.sync.aligned.u32 240;");
        consume(g, tma, warp, lane);
    }
}
