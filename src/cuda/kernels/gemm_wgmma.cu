// Hopper's GEMM: persistent blocks in which one thread feeds a ring of stages through TMA, and
// each consumer warpgroup multiplies 64 rows of the tile with wgmma.
//
// wgmma reads 16-bit factors in either orientation, but bytes only with k contiguous. Such an A
// with a line for each k goes through registers, and such a B is turned in shared memory by warps
// of its own. Weights are widened on their way through the registers, as A. The blocks of a pair
// take tiles one below the other and share their B. cluster_sums.cuh and cluster_rows.cuh have
// clusters of other kinds.
//
// Defines: WRITER, one of *_writer.cuh; TILE_M, TILE_N; STAGES; CLUSTER, 2 for a pair; MIN_BLOCKS;
// A_K_MAJOR, B_K_MAJOR; TRANSPOSERS; PRODUCER_REGISTERS; EXCHANGE_BYTES, that a warp has for
// dealing with other blocks; ONES_BYTES, for RowSums; THIRDS, if the factors come from thirds.cu;
// and those of wgmma.cuh, cluster_sums.cuh, the writer and the epilogue.

#include "cluster_sums.cuh"
#include "entry.cuh"
#include "gate.cuh"
#include "matrix.cuh"
#include "tma.cuh"
#include "widening.cuh"

#include QUOTE(WRITER)

#include "promoter.cuh"
#include "warp_zero_points.cuh"

constexpr int STEP_BYTES = 128, TILE_K = STEP_BYTES / ELEMENT_BYTES;
// Tensor cores truncate as they add, and keep only about 14 bits of fp8's sums. So where that
// matters, the sums of each round of steps move to f32 registers of their own.
constexpr bool PROMOTES = HAS_BLOCK_SCALES || THIRDS || (FLOAT_SUMS && ELEMENT_BYTES == 1);
constexpr int ROUND_STEPS = THIRDS ? 3 : 1;
// Registers then have room for only half of a wide tile's product at a time.
constexpr int PARTS = TILE_N / PRODUCT_N;
constexpr int CONSUMER_WARPS = TILE_M / 16;
// Wide tiles need the producer's registers, which only a whole warpgroup can give up.
constexpr bool MOVES_REGISTERS = TILE_M == 128 && TILE_N > 128;
constexpr int PRODUCER_WARP = CONSUMER_WARPS + TRANSPOSERS;
constexpr int THREADS = WARP * (PRODUCER_WARP + (MOVES_REGISTERS ? 4 : 1));

// A 16-bit B with a line for each k is loaded in whole panels, though a tile may end within one.
constexpr int LOADED_N = ELEMENT_BYTES == 2 && !B_K_MAJOR ? (TILE_N + 63) / 64 * 64 : TILE_N;
constexpr int A_BYTES = TILE_M * TILE_K * sizeof(A_TYPE),
              STAGE_BYTES = A_BYTES + LOADED_N * STEP_BYTES;
constexpr int BUFFERS_AT = STAGES * STAGE_BYTES;
constexpr int WARP_BUFFER_BYTES = BUFFERS * SLICE_BYTES + STAGED_BYTES;
constexpr int EXCHANGE_AT = BUFFERS_AT + CONSUMER_WARPS * WARP_BUFFER_BYTES;
constexpr int ONES_AT = EXCHANGE_AT + CONSUMER_WARPS * EXCHANGE_BYTES;
constexpr int SCALES_AT = ONES_AT + ONES_BYTES, BARRIERS_AT = SCALES_AT + STAGES * SCALE_BYTES;

extern __shared__ __align__(1024) u8 shared[];

struct Ring {
    u32 stage = 0, parity = 0;

    DEVICE u32 a() const {
        return shared_address(shared) + stage * STAGE_BYTES;
    }
    DEVICE u32 b() const {
        return a() + A_BYTES;
    }
    DEVICE u8 *scales() const {
        return shared + SCALES_AT + stage * SCALE_BYTES;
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
    DEVICE Tile tile() const {
        return find_tile<SPLITS_IN_CLUSTER>(g, number);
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
//
// TMA takes longer to fill a line outside the matrix with zeros than to load one. So rows past the
// edge are left as they were: their products are never stored.
template <int SIZE, bool K_MAJOR, int ROWS, int SHARES> struct Box {
    static constexpr int PANELS = K_MAJOR || SIZE == 1 ? 1 : ROWS / 64;
    static constexpr int LINES = (K_MAJOR ? ROWS : TILE_K) / SHARES;
    static constexpr int LINE_BYTES = SIZE * (K_MAJOR ? TILE_K : ROWS / PANELS);
    static constexpr int MAP_ELEMENT_BYTES = SIZE == 4 ? 4 : 1; // TMA rounds to TF32
    static constexpr bool HAS_EDGE_MAP = K_MAJOR && !MAPS_REACH_ANYWHERE;
    // The rows that are loaded together or not at all.
    static constexpr int GRAIN = HAS_EDGE_MAP ? 1 : K_MAJOR ? LINES : ROWS / PANELS;

    const gxi_tensor_map *map;
    u32 row, k;
    int rows; // of the tile, that lie within the matrix
    MatrixNumber matrix;
    const u32 first_line = blockIdx.x % SHARES * LINES;

    // `factor` is 0 for A and 1 for B. A misaligned matrix from an array of addresses was copied.
    DEVICE Box(const gxi_kernel_tma &tma, int factor, const Tile &tile, u32 row)
        : map(&tma.maps[factor]), row(row), k(tile.split * tma.gemm.split_k),
          rows(min(max((int)(tma.rows[factor] - row), 0), ROWS)),
          matrix(batch_offset(tma.gemm.batch, tma.batch_stride[factor], tile.batch)) {
        if (HAS_EDGE_MAP && rows < first_line + LINES)
            map = &tma.other_maps[factor];
        if (!MAPS_REACH_ANYWHERE)
            return;
        matrix += tma.first_matrix[factor];
        if (!tma.has_other_map[factor])
            return;
        Matrix<true> given = {factor == 0 ? tma.gemm.a : tma.gemm.b};
        given.move_to(tma.gemm.batch, tile.batch);
        if (given.is_aligned()) {
            map = &tma.other_maps[factor];
            matrix = number_of_matrix_at(given.data());
        }
    }
    // Of all the shares.
    DEVICE u32 bytes() const {
        return (rows + GRAIN - 1) / GRAIN * GRAIN * TILE_K * SIZE;
    }
    DEVICE bool has(int panel) const {
        return (CLUSTER == 1 && panel == 0) || rows > (K_MAJOR ? (int)first_line : panel * 64);
    }
    DEVICE u32 x(u32 terms, int panel) const {
        return (K_MAJOR ? k + terms : row + panel * 64) * (SIZE / MAP_ELEMENT_BYTES);
    }
    DEVICE u32 y(u32 terms) const {
        return (K_MAJOR ? row : k + terms) + first_line;
    }

    // The `sharers` tiles that read these rows take turns along k.
    DEVICE void prefetch(u32 turn, u32 sharers, u32 terms) const {
#pragma unroll 1
        for (u32 at = turn * TILE_K; at < terms; at += sharers * TILE_K)
#pragma unroll
            for (int panel = 0; panel < PANELS; panel++)
                if (has(panel))
                    tma_prefetch(*map, x(at, panel), y(at), matrix);
    }

    DEVICE void load(u32 terms, u32 to, u32 barrier) const {
#pragma unroll
        for (int panel = 0; panel < PANELS; panel++)
            if (has(panel))
                tma_load<SHARES>(to + panel * PANEL_BYTES + first_line * LINE_BYTES, *map,
                                 x(terms, panel), y(terms), matrix, barrier);
    }
};

// One lane does this, unless the warp must bring scales too.
DEVICE void produce(Grid grid, const gxi_kernel_gemm &g, const gxi_kernel_tma &tma) {
    const bool leads = !HAS_BLOCK_SCALES || threadIdx.x % WARP == 0;
    ScaleLoader scales = {g};
    bool waited = MAPS_REACH_ANYWHERE;
    if (waited)
        wait_for_earlier_kernels();
    Ring ring;
    for (Walk walk = {g, grid}; !walk.done(); walk.advance()) {
        const Tile tile = walk.tile();

        const int terms = terms_of_split(g, tile.split);
        const Box<sizeof(A_TYPE), A_K_MAJOR, TILE_M, 1> a(tma, 0, tile, first_row(tile));
        const Box<ELEMENT_BYTES, B_K_MAJOR, LOADED_N, CLUSTER> b(tma, 1, tile, first_col(tile));
        const u32 bytes = kept(a.bytes() + b.bytes());
        if (!waited && tma.prefetches && leads) {
            a.prefetch(tile.across, g.tiles_n, terms);
            b.prefetch(tile.down, g.tiles_m, terms);
        }
        if (!waited)
            wait_for_earlier_kernels();
        waited = true;
        scales.move_to(tile.batch, first_row(tile), first_col(tile));
#pragma unroll 1
        for (int at = 0; at < terms; at += TILE_K, ring.advance()) {
            barrier_wait(ring.empty(), ring.parity ^ 1);
            if (leads) {
                barrier_arrive_expecting(ring.full(), bytes);
                a.load(at, ring.a(), ring.full());
                b.load(at, ring.b(), ring.full());
            }
            scales.load(at / TILE_K, ring.scales(), ring.full());
            if (HAS_BLOCK_SCALES)
                __syncwarp();
#ifdef LAYERNORM
            // The ring is full throughout the previous tile's long epilogue, and memory would be
            // idle.
            if (STAGED_BYTES > 0 && at == (STAGES - 1) * TILE_K && leads)
                prefetch_inputs(g, tile.batch, first_row(tile), first_col(tile));
#endif
        }
    }
    if (HAS_BLOCK_SCALES) {
        commit_copies();
        wait_for_copies<0>();
    }
    // A block may not leave while another can still signal its barriers.
    for (int i = 0; CLUSTER > 1 && i < STAGES; i++, ring.advance())
        barrier_wait(ring.empty(), ring.parity ^ 1);
}

#if TRANSPOSERS
// Turns each stage's B k-major where it lies, by way of the registers of a few warps.
DEVICE void transpose(Grid grid, const gxi_kernel_gemm &g, int warp, int lane) {
    constexpr int DEPTH = TILE_K / 32 / TRANSPOSERS, COUNT = DEPTH * TILE_N / 16;
    const auto col = [](int i) { return i / DEPTH * 16; };
    const auto k = [&](int i) { return (warp * DEPTH + i % DEPTH) * 32; };
    Ring ring;
    for (Walk walk = {g, grid}; !walk.done(); walk.advance()) {
#pragma unroll 1
        for (int steps = rounds_of(g, walk.tile()); steps > 0; steps--, ring.advance()) {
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

// Every block of the cluster writes into this block's stage, so each must hear that it is free.
DEVICE void release(u32 empty, int lane) {
    if (CLUSTER == 1 && lane == 0)
        barrier_arrive(empty);
    if (CLUSTER > 1 && lane < CLUSTER)
        barrier_arrive_in_block(empty, lane);
}

// Starts quarters [FIRST, FIRST + COUNT) of a stage's k, and waits for all earlier ones.
template <int FIRST, int COUNT>
DEVICE void multiply(Sum (&sums)[PRODUCT_SUMS], const Ring &of_a, const Ring &of_b, bool add,
                     int warp, int lane, int part = 0, RowSums *row_sums = nullptr) {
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
    const u64 b_tile =
        tile_descriptor<B_READ_K_MAJOR>(of_b.b()) + (part * PRODUCT_N * STEP_BYTES >> 4);
    wgmma_begin();
#pragma unroll
    for (int i = 0; i < COUNT; i++) {
        const u64 b = b_tile + (FIRST + i) * DESCRIPTOR_STEP<B_READ_K_MAJOR>;
        const auto with = [&](auto rows) {
            wgmma(sums, rows, b, add || i > 0);
            if (HAS_B_ZERO)
                row_sums->add(rows, add || i > 0);
        };
        if constexpr (A_IN_REGISTERS)
            with(a[i]);
        else
            with(a_tile + (FIRST + i) * DESCRIPTOR_STEP<A_K_MAJOR>);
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
    u8 *const exchange = shared + EXCHANGE_AT + warp * EXCHANGE_BYTES;
    Writer writer = {g, tma, shared + BUFFERS_AT + warp * WARP_BUFFER_BYTES, exchange, lane};
    Ring ring;
    WarpZeroPoints zero_points;
    RowSums row_sums = {shared_address(shared) + ONES_AT};
    Promoter promoter;
    Sum sums[SUMS_PER_THREAD], round_sums[PRODUCT_SUMS];
    u32 previous = 0;
    Sum(&product)[PRODUCT_SUMS] = PROMOTES ? round_sums : (Sum(&)[PRODUCT_SUMS])sums;
    const auto take_step = [&](bool adds, int part) {
        if (part == 0) {
            barrier_wait(ring.full(), ring.parity);
            if (TRANSPOSERS > 0)
                barrier_wait(ring.transposed(), ring.parity);
            promoter.take_scales(ring.scales(), warp, writer);
        }
        // Fragments stay in use until their product is done, so they go in two halves.
        multiply<0, A_IN_REGISTERS ? 2 : 4>(product, ring, ring, adds, warp, lane, part, &row_sums);
        if (adds)
            release(previous, lane);
        previous = ring.empty();
        if (A_IN_REGISTERS)
            multiply<2, 2>(product, ring, ring, true, warp, lane, part, &row_sums);
        if (part == PARTS - 1)
            ring.advance();
    };
    const auto finish_steps = [&](int part) {
        wgmma_finish(product);
        if (part == PARTS - 1)
            release(previous, lane);
    };
    const auto take_round = [&](int round) {
        if (!PROMOTES)
            return take_step(round > 0, 0);
#pragma unroll
        for (int part = 0; part < PARTS; part++) {
#if THIRDS
            previous = multiply_thirds(product, ring, warp, lane);
#else
            take_step(false, part);
#endif
            finish_steps(part);
#pragma unroll
            for (int i = part * PRODUCT_SUMS; i < (part + 1) * PRODUCT_SUMS; i++)
                promoter.add(sums[i], product[i % PRODUCT_SUMS], i);
        }
    };

    wait_for_earlier_kernels();
    // The last turn has no rounds: it only sends what is still held.
    for (Walk walk = {g, grid};; walk.advance()) {
        const Tile tile = walk.tile();
        const int rounds = walk.done() ? 0 : rounds_of(g, tile);
        // Held slices leave well apart, so that they neither wait for a buffer nor hold up loads.
        const int gap = min(max(rounds / (HELD_SLICES + 1), 1), 4);
        int round = 0;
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
            finish_steps(0);
        zero_points.remove(sums, row_sums, writer, terms_of_split(g, tile.split));
        if (SPLITS_IN_CLUSTER)
            add_splits(g, tile, first_row(tile) + 16 * warp < g.m, sums, shared,
                       shared_address(exchange));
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
            if (tma.has_other_map[factor])
                prefetch_map(tma.other_maps[factor]);
        }
        if (TMA_STORES)
            prefetch_map(tma.d_map);
    }
    if (threadIdx.x < STAGES) {
        const Ring ring = {threadIdx.x};
        barrier_init(ring.full(), 1 + HAS_BLOCK_SCALES * WARP);
        barrier_init(ring.empty(), CONSUMER_WARPS * CLUSTER);
        if (TRANSPOSERS > 0)
            barrier_init(ring.transposed(), TRANSPOSERS * WARP);
        publish_barriers_to_cluster();
    }
    if (HAS_B_ZERO && threadIdx.x < ONES_BYTES / 4) {
        ((u32 *)(shared + ONES_AT))[threadIdx.x] = 0x01010101;
        publish_to_tma();
    }
    if (NORMALISES && warp < CONSUMER_WARPS)
        ((u64 *)(shared + EXCHANGE_AT))[threadIdx.x] = 0;
    __syncthreads();
    if (ROW_BLOCKS > 1) {
        cluster_arrive();
        cluster_wait();
    }
    if (CLUSTER > 1) {
        cluster_arrive_relaxed();
        cluster_wait();
    }
    if (gate_is_closed(g))
        return;

    if (warp >= CONSUMER_WARPS) {
        if (MOVES_REGISTERS)
            asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(PRODUCER_REGISTERS));
        if (warp == PRODUCER_WARP && (lane == 0 || HAS_BLOCK_SCALES))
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
