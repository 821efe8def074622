// GEMM for sm_80 and later, on mma.sync or, for f32, plain FMA. It reads any layout and alignment
// in place, so it also serves Hopper wherever memory, not arithmetic, is the limit.
//
// A team of warps computes a tile. Tiny tiles have teams of one warp, several to a block, and each
// goes on through the batch with the addresses it has worked out.
//
// Defines: PRODUCT, one of product_*.cuh; TILE_M, TILE_N, TILE_K in terms; WARPS_M, WARPS_N,
// WARPS_K, a team's warps along each; TEAMS; TEAM_BYTES of shared memory; STAGES; MIN_BLOCKS;
// A_K_MAJOR, B_K_MAJOR; BATCH_INDEX, u32 or u64; ALIGNED, if both factors are known to be; and the
// epilogue's.
#include "entry.cuh"
#include "epilogue.cuh"
#include "gate.cuh"
#include "loader.cuh"
#include "tile_order.cuh"
#include "zero_points.cuh"

#include QUOTE(PRODUCT)

constexpr int THREADS = WARP * WARPS_M * WARPS_N * WARPS_K;
constexpr int BLOCKS_M = TILE_M / WARPS_M / 16, BLOCKS_N = TILE_N / WARPS_N / 16;
constexpr int SUMS_PITCH = TILE_N + 8;
static_assert(TILE_K % (FRAGMENT_TERMS * WARPS_K) == 0, "each warp takes whole fragments");
static_assert(TEAMS == 1 || THREADS == WARP, "a team is a block or a warp");

DEVICE int thread_in_team() {
    return threadIdx.x % THREADS;
}

DEVICE void sync_team() {
    if (THREADS == WARP)
        __syncwarp();
    else
        __syncthreads();
}

typedef Loader<A_TYPE, TILE_M, TILE_K, A_K_MAJOR, THREADS, ALIGNED> LoaderA;
typedef Loader<B_TYPE, TILE_N, TILE_K, B_K_MAJOR, THREADS, ALIGNED> LoaderB;
constexpr int A_BYTES = LoaderA::BYTES, STAGE_BYTES = A_BYTES + LoaderB::BYTES;

// One warp's share of the tile.
struct WarpSums {
    const int lane = threadIdx.x % WARP, warp = thread_in_team() / WARP;
    const int row = warp % WARPS_M * BLOCKS_M * 16, col = warp / WARPS_M % WARPS_N * BLOCKS_N * 16;
    const int slice = warp / (WARPS_M * WARPS_N); // of k
    Block blocks[BLOCKS_M][BLOCKS_N] = {};
    FragmentSums<A_TYPE> a_sums[BLOCKS_M] = {};
    FragmentSums<B_TYPE> b_sums[BLOCKS_N] = {};

    DEVICE void add_stage(const u8 *stage) {
        const LoaderA::Tile a_tile = {stage};
        const LoaderB::Tile b_tile = {stage + A_BYTES};
#pragma unroll
        for (int step = 0; step < TILE_K / FRAGMENT_TERMS / WARPS_K; step++) {
            const int k = (step * WARPS_K + slice) * FRAGMENT_TERMS;
            decltype(load_operand<false>(b_tile, 0, 0, 0)) b[BLOCKS_N];
#pragma unroll
            for (int j = 0; j < BLOCKS_N; j++) {
                b[j] = load_operand<false>(b_tile, col + 16 * j, k, lane);
                if (HAS_A_ZERO)
                    b_sums[j].add(b[j]);
            }
#pragma unroll
            for (int i = 0; i < BLOCKS_M; i++) {
                const auto a = load_operand<true>(a_tile, row + 16 * i, k, lane);
                if (HAS_B_ZERO)
                    a_sums[i].add(a);
#pragma unroll
                for (int j = 0; j < BLOCKS_N; j++)
                    add_product(blocks[i][j], a, b[j]);
            }
        }
    }

    DEVICE void stage(SUM_TYPE *tiles, int *a_totals, int *b_totals) const {
#pragma unroll
        for (int i = 0; i < BLOCKS_M; i++) {
#pragma unroll
            for (int j = 0; j < BLOCKS_N; j++)
                blocks[i][j].stage(
                    &tiles[(slice * TILE_M + row + 16 * i) * SUMS_PITCH + col + 16 * j], SUMS_PITCH,
                    lane);
            if (HAS_B_ZERO && col == 0)
                a_sums[i].add_to(&a_totals[row + 16 * i], lane);
        }
#pragma unroll
        for (int j = 0; j < BLOCKS_N; j++)
            if (HAS_A_ZERO && row == 0)
                b_sums[j].add_to(&b_totals[col + 16 * j], lane);
    }
};

// Round i loads tile i along k and multiplies the one that is STAGES - 1 behind it.
DEVICE void multiply(LoaderA &a, LoaderB &b, int terms, u8 *stages, WarpSums &sums) {
    const int tiles = (terms + TILE_K - 1) / TILE_K;
#pragma unroll 1
    for (int i = 0, slot = 0; i < tiles + STAGES - 1; i++) {
        u8 *const newest = stages + slot * STAGE_BYTES;
        slot = slot + 1 == STAGES ? 0 : slot + 1;
        u8 *const oldest = stages + slot * STAGE_BYTES;
        const bool multiplies = i >= STAGES - 1;
        if (multiplies) {
            wait_for_copies<STAGES - 2>();
            a.settle(oldest);
            b.settle(oldest + A_BYTES);
            sync_team();
        }
        if (i < tiles) {
            const int left = min(terms - i * TILE_K, TILE_K);
            a.load(newest, left);
            b.load(newest + A_BYTES, left);
            a.advance();
            b.advance();
        }
        commit_copies();
        if (multiplies)
            sums.add_stage(oldest);
    }
}

// A team's shared memory holds the stages, and then in their place the tile's sums. At its end are
// the totals for zero points.
DEVICE void run(Grid grid, const gxi_kernel_gemm &g) {
    extern __shared__ __align__(128) u8 shared[];
    if (gate_is_closed(g))
        return;
    const u32 team = TEAMS == 1 ? 0 : threadIdx.x / THREADS, number = grid.block * TEAMS + team;
    u8 *const stages = shared + team * TEAM_BYTES;
    SUM_TYPE *const staged = (SUM_TYPE *)stages;
    int *const a_totals = (int *)(stages + TEAM_BYTES) - TILE_M - TILE_N;
    int *const b_totals = a_totals + TILE_M;

    const Tile tile = find_tile(g, number);
    const s64 first_row = (s64)tile.down * TILE_M, first_col = (s64)tile.across * TILE_N;
    LoaderA a(g.a, first_row, tile.split * g.split_k);
    LoaderB b(g.b, first_col, tile.split * g.split_k);
    const int terms = terms_of_split(g, tile.split);
    if (TEAMS > 1 && number >= g.tiles)
        return;
    BATCH_INDEX batch = tile.batch;
    if (OVERLAP_LAUNCHES && !POINTER_ARRAYS) {
        a.move_to(g.batch, batch);
        b.move_to(g.batch, batch);
        a.warm_up(min(terms, TILE_K));
        b.warm_up(min(terms, TILE_K));
    }
    wait_for_earlier_kernels();

    do {
        if (TEAMS > 1)
            sync_team();
        if (HAS_A_ZERO || HAS_B_ZERO)
            for (int i = thread_in_team(); i < TILE_M + TILE_N; i += THREADS)
                a_totals[i] = 0;
        a.move_to(g.batch, batch);
        b.move_to(g.batch, batch);
        WarpSums sums;
        multiply(a, b, terms, stages, sums);
        sync_team();
        sums.stage(staged, a_totals, b_totals);
        sync_team();

        Output output = {g};
        output.move_to(batch, tile.split, first_row, first_col, TILE_N);
        output.store_tile<TILE_M, TILE_N, THREADS>(thread_in_team(), 0, [&](int row, int col) {
            Value sum = {}; // so the sign of a zero does not depend on how k was padded
#pragma unroll
            for (int slice = 0; slice < WARPS_K; slice++)
                sum += (Value)staged[(slice * TILE_M + row) * SUMS_PITCH + col];
            // Elements past the edge of D are not stored, but have no zero points to read.
            const int y = min(row, output.rows - 1), x = min(col, output.cols - 1);
            return remove_zero_points((SUM_TYPE)sum,
                                      row_terms(g, batch, first_row + y, &a_totals[y]),
                                      column_terms(g, batch, first_col + x, &b_totals[x]), terms);
        });
        batch += g.batch_step;
    } while (TEAMS > 1 && batch < (BATCH_INDEX)g.batch.count);
}

DEFINE_KERNEL(gemm_mma, gxi_kernel_gemm, THREADS *TEAMS, MIN_BLOCKS)
