// Hopper's GEMM: persistent blocks in which one thread feeds a ring of stages through TMA, and
// each consumer warpgroup multiplies 64 rows of the tile with wgmma.
//
// wgmma reads 16-bit factors in either orientation, but bytes only with k contiguous. Such an A
// with a line for each k goes through registers, and such a B is turned in shared memory by warps
// of its own. Weights are widened on their way through the registers, as A. The blocks of a cluster
// take tiles one below the other and share their B.
//
// Defines: WRITER, one of *_writer.cuh; TILE_M, TILE_N; STAGES; CLUSTER; MIN_BLOCKS; A_K_MAJOR,
// B_K_MAJOR; TRANSPOSERS; PRODUCER_REGISTERS; THIRDS, if the factors come from thirds.cu; and those
// of wgmma.cuh, the writer and the epilogue.

#include "entry.cuh"
#include "gate.cuh"
#include "matrix.cuh"
#include "tma.cuh"
#include "widening.cuh"
#include "zero_points.cuh"

#include QUOTE(WRITER)

#include "promoter.cuh"

constexpr int STEP_BYTES = 128, TILE_K = STEP_BYTES / ELEMENT_BYTES;
// Tensor cores truncate as they add, and keep only about 14 bits of fp8's sums. So where that
// matters, the sums of each round of steps move to f32 registers of their own.
#ifdef BLOCK_SCALES
constexpr bool PROMOTES = true;
#else
constexpr bool PROMOTES = THIRDS || (FLOAT_SUMS && ELEMENT_BYTES == 1);
#endif
constexpr int ROUND_STEPS = THIRDS ? 3 : 1;
constexpr int CONSUMER_WARPS = TILE_M / 16;
// Wide tiles need the producer's registers, which only a whole warpgroup can give up.
constexpr bool MOVES_REGISTERS = TILE_M == 128 && TILE_N > 128;
constexpr int PRODUCER_WARP = CONSUMER_WARPS + TRANSPOSERS;
constexpr int THREADS = WARP * (PRODUCER_WARP + (MOVES_REGISTERS ? 4 : 1));

constexpr int A_BYTES = TILE_M * TILE_K * sizeof(A_TYPE),
              STAGE_BYTES = A_BYTES + TILE_N * STEP_BYTES;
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
    const Grid grid;
    u32 number = grid.block / CLUSTER;

    DEVICE bool done() const {
        return number >= g.tiles;
    }
    DEVICE void advance() {
        number += grid.blocks / CLUSTER;
    }
};

DEVICE u32 first_row(const Tile &tile) {
    return (tile.down * CLUSTER + blockIdx.x % CLUSTER) * TILE_M;
}

DEVICE u32 first_col(const Tile &tile) {
    return tile.across * TILE_N;
}

DEVICE int rounds_of(const gxi_kernel_gemm &g, const Tile &tile) {
    return (terms_of_split(g, tile.split) + TILE_K - 1) / TILE_K / ROUND_STEPS;
}

// One of SHARES parts of the lines of a factor's tile. A 16-bit tile that is not k-major comes as a
// box for each panel.
template <int SIZE, bool K_MAJOR, int ROWS, int SHARES> struct Box {
    static constexpr int PANELS = K_MAJOR || SIZE == 1 ? 1 : ROWS / 64;
    static constexpr int LINES = (K_MAJOR ? ROWS : TILE_K) / SHARES;
    static constexpr int LINE_BYTES = SIZE * (K_MAJOR ? TILE_K : ROWS / PANELS);
    static constexpr int MAP_ELEMENT_BYTES = SIZE == 4 ? 4 : 1; // TMA rounds to TF32

    const gxi_tensor_map *map;
    u32 row, k, rows;
    MatrixNumber matrix;
    const u32 first_line = blockIdx.x % SHARES * LINES;

    // `factor` is 0 for A and 1 for B. A misaligned matrix from an array of addresses was copied.
    DEVICE Box(const gxi_kernel_tma &tma, int factor, const Tile &tile, u32 row)
        : map(&tma.maps[factor]), row(row), k(tile.split * tma.gemm.split_k),
          rows(tma.rows[factor]),
          matrix(batch_offset(tma.gemm.batch, tma.batch_stride[factor], tile.batch)) {
        if (!MAPS_REACH_ANYWHERE)
            return;
        matrix += tma.first_matrix[factor];
        if (!tma.reads_in_place[factor])
            return;
        Matrix<true> given = {factor == 0 ? tma.gemm.a : tma.gemm.b};
        given.move_to(tma.gemm.batch, tile.batch);
        if (given.is_aligned()) {
            map = &tma.in_place_maps[factor];
            matrix = number_of_matrix_at(given.data());
        }
    }
    // TMA touches the origin of its map for a box that lies wholly outside the matrix. Where that
    // is no real address, such a box takes the first rows, whose products are then never stored.
    DEVICE u32 within(u32 first_row) const {
        return MAPS_REACH_ANYWHERE && first_row >= rows ? 0 : first_row;
    }
    DEVICE u32 x(u32 terms, int panel) const {
        return (K_MAJOR ? k + terms : within(row + panel * 64)) * (SIZE / MAP_ELEMENT_BYTES);
    }
    DEVICE u32 y(u32 terms) const {
        return K_MAJOR ? within(row + first_line) : k + terms + first_line;
    }

    // The `sharers` tiles that read these rows take turns along k.
    DEVICE void prefetch(u32 turn, u32 sharers, u32 terms) const {
#pragma unroll 1
        for (u32 at = turn * TILE_K; at < terms; at += sharers * TILE_K)
#pragma unroll
            for (int panel = 0; panel < PANELS; panel++)
                tma_prefetch(*map, x(at, panel), y(at), matrix);
    }

    DEVICE void load(u32 terms, u32 to, u32 barrier) const {
#pragma unroll
        for (int panel = 0; panel < PANELS; panel++)
            tma_load<SHARES>(to + panel * PANEL_BYTES + first_line * LINE_BYTES, *map,
                             x(terms, panel), y(terms), matrix, barrier);
    }
};

DEVICE void produce(Grid grid, const gxi_kernel_gemm &g, const gxi_kernel_tma &tma) {
    bool waited = MAPS_REACH_ANYWHERE;
    if (waited)
        wait_for_earlier_kernels();
    Ring ring;
    for (Walk walk = {g, grid}; !walk.done(); walk.advance()) {
        const Tile tile = find_tile(g, walk.number);

        const int terms = terms_of_split(g, tile.split);
        const Box<sizeof(A_TYPE), A_K_MAJOR, TILE_M, 1> a(tma, 0, tile, first_row(tile));
        const Box<ELEMENT_BYTES, B_K_MAJOR, TILE_N, CLUSTER> b(tma, 1, tile, first_col(tile));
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
            a.load(at, ring.a(), ring.full());
            b.load(at, ring.b(), ring.full());
        }
    }
    // A block may not leave while another can still signal its barriers.
    for (int i = 0; CLUSTER > 1 && i < STAGES; i++, ring.advance())
        barrier_wait(ring.empty(), ring.parity ^ 1);
}

#if TRANSPOSERS
// Turns each stage's B k-major where it lies, by way of the registers of a few warps.
DEVICE void transpose(Grid grid, const gxi_kernel_gemm &g, int warp, int lane) {
    constexpr int PARTS = TILE_K / 32 / TRANSPOSERS, COUNT = PARTS * TILE_N / 16;
    const auto col = [](int i) { return i / PARTS * 16; };
    const auto k = [&](int i) { return (warp * PARTS + i % PARTS) * 32; };
    Ring ring;
    for (Walk walk = {g, grid}; !walk.done(); walk.advance()) {
#pragma unroll 1
        for (int steps = rounds_of(g, find_tile(g, walk.number)); steps > 0;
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

#if HAS_A_ZERO || HAS_B_ZERO
// The terms for a warp's part of a tile, loaded while the product runs. A lane keeps those of its
// own two rows, and of one column in each slice.
struct WarpZeroPoints {
    ZeroTerms rows[2], cols[SLICES];

    DEVICE void load(const gxi_kernel_gemm &g, const gxi_kernel_tma &tma, const Tile &tile,
                     const Writer &writer, int lane) {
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

    DEVICE void remove(Sum (&sums)[SUMS_PER_THREAD], const Writer &writer, int terms) const {
#pragma unroll
        for (int i = 0; i < SUMS_PER_THREAD / 2; i++) {
            const int slice = i / 8, x = writer.x_of(i / 2 % 4, i % 2);
            const ZeroTerms col = {HAS_B_ZERO ? __shfl_sync(ALL_LANES, cols[slice].zero, x) : 0,
                                   HAS_A_ZERO ? __shfl_sync(ALL_LANES, cols[slice].sum, x) : 0};
#pragma unroll
            for (int r = 0; r < 2; r++) {
                Sum &sum = sums[i / 2 * 4 + 2 * r + i % 2];
                sum = remove_zero_points(sum, rows[r], col, terms);
            }
        }
    }
};
#else
struct WarpZeroPoints {
    template <class... Any> DEVICE void load(const Any &...) {}
    template <class... Any> DEVICE void remove(const Any &...) {}
};
#endif

// Every block of the cluster writes into this block's stage, so each must hear that it is free.
DEVICE void release(u32 empty, int lane) {
    if (CLUSTER == 1 && lane == 0)
        barrier_arrive(empty);
    if (CLUSTER > 1 && lane < CLUSTER)
        barrier_arrive_in_block(empty, lane);
}

// Starts parts [FIRST, FIRST + COUNT) of the four in a stage, and waits for all earlier ones.
template <int FIRST, int COUNT>
DEVICE void multiply(Sum (&sums)[SUMS_PER_THREAD], const Ring &of_a, const Ring &of_b, bool add,
                     int warp, int lane) {
    Fragment a[COUNT];
#if WIDENS
    load_widened<A_TYPE, B_TYPE, A_K_MAJOR, A_K_MAJOR ? TILE_K : TILE_M>(
        a, shared + of_a.stage * STAGE_BYTES, 16 * warp, 16 * FIRST, lane);
#else
#pragma unroll
    for (int i = 0; i < COUNT && A_IN_REGISTERS; i++)
        a[i] = load_transposed<TILE_M>(of_a.a(), 16 * warp, 32 * (FIRST + i), lane);
#endif
    constexpr bool B_READ_K_MAJOR = B_K_MAJOR || TRANSPOSERS > 0;
    const u64 a_tile = tile_descriptor<A_K_MAJOR>(of_a.a() + warp / 4 * PANEL_BYTES);
    const u64 b_tile = tile_descriptor<B_READ_K_MAJOR>(of_b.b());
    wgmma_begin();
#pragma unroll
    for (int i = 0; i < COUNT; i++) {
        const u64 b = b_tile + (FIRST + i) * DESCRIPTOR_STEP<B_READ_K_MAJOR>;
        if constexpr (A_IN_REGISTERS)
            wgmma(sums, a[i], b, add || i > 0);
        else
            wgmma(sums, a_tile + (FIRST + i) * DESCRIPTOR_STEP<A_K_MAJOR>, b, add || i > 0);
    }
    wgmma_commit();
    wgmma_wait<1>();
}

#if THIRDS
// Three stages hold the thirds of both factors. Of their nine products, the six that matter are
// added, the smallest first. Returns the barrier of the stage that is still in use.
DEVICE u32 multiply_thirds(Sum (&sums)[SUMS_PER_THREAD], Ring &ring, int warp, int lane) {
    const auto next = [&] {
        const Ring arrived = ring;
        barrier_wait(ring.full(), ring.parity);
        ring.advance();
        return arrived;
    };
    const Ring low = next(), middle = next();
    multiply<0, 4>(sums, middle, middle, false, warp, lane);
    const Ring high = next();
    multiply<0, 4>(sums, low, high, true, warp, lane);
    multiply<0, 4>(sums, high, low, true, warp, lane);
    multiply<0, 4>(sums, middle, high, true, warp, lane);
    release(low.empty(), lane);
    multiply<0, 4>(sums, high, middle, true, warp, lane);
    multiply<0, 4>(sums, high, high, true, warp, lane);
    release(middle.empty(), lane);
    return high.empty();
}
#endif

DEVICE void consume(Grid grid, const gxi_kernel_gemm &g, const gxi_kernel_tma &tma, int warp,
                    int lane) {
    Writer writer = {g, tma, shared + BUFFERS_AT + warp * WARP_BUFFER_BYTES, lane};
    Ring ring;
    WarpZeroPoints zero_points;
    Promoter promoter = {g};
    Sum sums[SUMS_PER_THREAD], round_sums[SUMS_PER_THREAD];
    u32 previous = 0;
    const auto take_step = [&](Sum(&into)[SUMS_PER_THREAD], bool adds) {
        barrier_wait(ring.full(), ring.parity);
        if (TRANSPOSERS > 0)
            barrier_wait(ring.transposed(), ring.parity);
        // Fragments stay in use until their product is done, so they go in two halves.
        multiply<0, A_IN_REGISTERS ? 2 : 4>(into, ring, ring, adds, warp, lane);
        if (adds)
            release(previous, lane);
        previous = ring.empty();
        if (A_IN_REGISTERS)
            multiply<2, 2>(into, ring, ring, true, warp, lane);
        ring.advance();
    };
    const auto finish_steps = [&](Sum(&into)[SUMS_PER_THREAD]) {
        wgmma_finish(into);
        release(previous, lane);
    };
    const auto take_round = [&](int round) {
        if (PROMOTES) {
#if THIRDS
            previous = multiply_thirds(round_sums, ring, warp, lane);
#else
            take_step(round_sums, false);
#endif
            promoter.take_scales(writer); // while the product runs
            finish_steps(round_sums);
#pragma unroll
            for (int i = 0; i < SUMS_PER_THREAD; i++)
                promoter.add(sums[i], round_sums[i], i);
        } else {
            take_step(sums, round > 0);
        }
    };

    wait_for_earlier_kernels();
    // The last turn has no rounds: it only sends what is still held.
    for (Walk walk = {g, grid};; walk.advance()) {
        const Tile tile = find_tile(g, walk.number);
        const int rounds = walk.done() ? 0 : rounds_of(g, tile);
        // Held slices leave well apart, so that they neither wait for a buffer nor hold up loads.
        const int gap = min(max(rounds / (HELD_SLICES + 1), 1), 4);
        int round = 0;
        if (rounds > 0)
            promoter.move_to(tile.batch, first_row(tile) + 16 * warp, first_col(tile), rounds,
                             writer);
#pragma unroll
        for (int i = 0; PROMOTES && i < SUMS_PER_THREAD; i++)
            sums[i] = 0;
#pragma unroll
        for (int slice = 0; slice < HELD_SLICES; slice++) {
#pragma unroll 1
            for (const int end = min(round + gap, rounds); round < end; round++)
                take_round(round);
            writer.send_held(slice);
        }
        if (rounds == 0)
            break;
        writer.move_to(tile, first_row(tile) + 16 * warp, first_col(tile));
        zero_points.load(g, tma, tile, writer, lane);
#pragma unroll 1
        for (; round < rounds; round++)
            take_round(round);
        if (!PROMOTES)
            finish_steps(sums);
        zero_points.remove(sums, writer, terms_of_split(g, tile.split));
        writer.take(sums);
    }
    wgmma_wait<0>();
    writer.finish();
}

DEVICE void run(Grid grid, const gxi_kernel_tma &tma) {
    const gxi_kernel_gemm &g = tma.gemm;
    // The shuffle tells the compiler that the warp's index is the same in all its lanes.
    const int warp = __shfl_sync(ALL_LANES, threadIdx.x / WARP, 0), lane = threadIdx.x % WARP;
    if (warp == PRODUCER_WARP && lane == 0) {
#pragma unroll
        for (int factor = 0; factor < 2; factor++) {
            prefetch_map(tma.maps[factor]);
            if (MAPS_REACH_ANYWHERE && tma.reads_in_place[factor])
                prefetch_map(tma.in_place_maps[factor]);
        }
        if (TMA_STORES)
            prefetch_map(tma.d_map);
    }
    if (threadIdx.x < STAGES) {
        const Ring ring = {threadIdx.x};
        barrier_init(ring.full(), 1);
        barrier_init(ring.empty(), CONSUMER_WARPS * CLUSTER);
        if (TRANSPOSERS > 0)
            barrier_init(ring.transposed(), TRANSPOSERS * WARP);
        publish_barriers_to_cluster();
    }
    __syncthreads();
    if (CLUSTER > 1)
        cluster_sync();
    if (gate_is_closed(g))
        return;

    if (warp >= CONSUMER_WARPS) {
        if (MOVES_REGISTERS)
            asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(PRODUCER_REGISTERS));
        if (warp == PRODUCER_WARP && lane == 0)
            produce(grid, g, tma);
#if TRANSPOSERS
        if (warp < PRODUCER_WARP)
            transpose(grid, g, warp - CONSUMER_WARPS, lane);
#endif
    } else {
        if (MOVES_REGISTERS)
            asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(252 - PRODUCER_REGISTERS / 2));
        consume(grid, g, tma, warp, lane);
    }
}

DEFINE_KERNEL(gemm_wgmma, gxi_kernel_tma, THREADS, MIN_BLOCKS)
