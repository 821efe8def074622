// GEMM on mma.sync, for sm_80 and later. It reads any layout and alignment in place, so it also
// serves Hopper wherever memory, not arithmetic, is the limit.
//
// A team of warps computes a tile. Tiny tiles have teams of one warp, several to a block, and each
// goes on through the batch with the addresses it has worked out.
//
// Defines: TILE_M, TILE_N, TILE_K; WARPS_M, WARPS_N, WARPS_K, a team's warps along each; TEAMS;
// TEAM_BYTES of shared memory; STAGES; MIN_BLOCKS; A_K_MAJOR, B_K_MAJOR; BATCH_INDEX, u32 or u64;
// ALIGNED, if both factors are known to be; and the epilogue's.
#include "chunk.cuh"
#include "epilogue.cuh"
#include "fragment.cuh"

constexpr int THREADS = WARP * WARPS_M * WARPS_N * WARPS_K;
constexpr int BLOCKS_M = TILE_M / WARPS_M / 16, BLOCKS_N = TILE_N / WARPS_N / 16;
constexpr int A_BYTES = TILE_M * TILE_K, STAGE_BYTES = A_BYTES + TILE_N * TILE_K;
constexpr int SUMS_PITCH = TILE_N + 8;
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

// Brings a factor's tiles into shared memory, one after another along k, in their own orientation.
template <int ROWS, bool K_MAJOR> struct Loader {
    static constexpr int LINES = K_MAJOR ? ROWS : TILE_K, LINE_BYTES = K_MAJOR ? TILE_K : ROWS;
    static constexpr int LINE_STEP = THREADS / (LINE_BYTES / 16);
    static constexpr int CHUNKS = (LINES + LINE_STEP - 1) / LINE_STEP;

    const gxi_kernel_lines &lines;
    const int line = thread_in_team() / (LINE_BYTES / 16);
    const int byte = thread_in_team() % (LINE_BYTES / 16) * 16;
    const int rows;
    const u8 *const first; // this thread's first chunk, in the first matrix
    const u8 *next;

    DEVICE Loader(const gxi_kernel_lines &lines, s64 first_row, s64 first_k)
        : lines(lines), rows(clamp_to((K_MAJOR ? lines.count : lines.length) - first_row, ROWS)),
          first(lines.data + ((K_MAJOR ? first_row : first_k) + line) * lines.line_stride +
                ((K_MAJOR ? first_k : first_row) + byte) * lines.step) {}

    DEVICE void move_to(const gxi_kernel_batch &batch, BATCH_INDEX index) {
        next = first + batch_offset(batch, lines.batch_stride, index);
    }

    DEVICE bool has_chunk(int i) const {
        return LINES % LINE_STEP == 0 || line + i * LINE_STEP < LINES;
    }

    DEVICE const u8 *source(int i) const {
        return next + i * LINE_STEP * lines.line_stride;
    }

    DEVICE u32 place(int i) const {
        const u32 at = line + i * LINE_STEP;
        return swizzled<LINE_BYTES>(K_MAJOR ? line_of_row(at) : at, byte);
    }

    DEVICE int valid_bytes(int i, int terms) const {
        const int valid = min(max((K_MAJOR ? terms : rows) - byte, 0), 16);
        return line + i * LINE_STEP < (K_MAJOR ? rows : terms) ? valid : 0;
    }

    // An aligned tile is copied asynchronously; any other starts its way through `chunks`.
    DEVICE void start(u8 *tile, int terms, Chunk (&chunks)[CHUNKS]) const {
        if (ALIGNED || lines.aligned) {
#pragma unroll
            for (int i = 0; i < CHUNKS; i++)
                if (has_chunk(i))
                    asm volatile("cp.async.cg.shared.global.L2::128B [%0], [%1], 16, %2;" ::"r"(
                                     shared_address(tile) + place(i)),
                                 "l"(source(i)), "r"(valid_bytes(i, terms))
                                 : "memory");
        } else {
#pragma unroll
            for (int i = 0; i < CHUNKS; i++)
                chunks[i].fetch(lines, source(i), valid_bytes(i, terms));
        }
    }

    DEVICE void finish(u8 *tile, const Chunk (&chunks)[CHUNKS]) {
        if (!ALIGNED && !lines.aligned) {
#pragma unroll
            for (int i = 0; i < CHUNKS; i++)
                if (has_chunk(i))
                    *(uint4 *)(tile + place(i)) = chunks[i].value(lines);
        }
        next += TILE_K * (K_MAJOR ? lines.step : lines.line_stride);
    }

    static DEVICE Fragment fragment(const u8 *tile, int row, int k, int lane) {
        return K_MAJOR ? load_k_major<LINE_BYTES>(shared_address(tile), row, k, lane)
                       : load_transposed<LINE_BYTES>(shared_address(tile), row, k, lane);
    }
};

typedef Loader<TILE_M, A_K_MAJOR> LoaderA;
typedef Loader<TILE_N, B_K_MAJOR> LoaderB;

// One warp's share of the tile.
struct WarpSums {
    const int lane = threadIdx.x % WARP, warp = thread_in_team() / WARP;
    const int row = warp % WARPS_M * BLOCKS_M * 16, col = warp / WARPS_M % WARPS_N * BLOCKS_N * 16;
    const int slice = warp / (WARPS_M * WARPS_N); // of k
    Block blocks[BLOCKS_M][BLOCKS_N] = {};
    FragmentSums<A_TYPE> a_sums[BLOCKS_M] = {};
    FragmentSums<B_TYPE> b_sums[BLOCKS_N] = {};

    DEVICE void add_stage(const u8 *stage) {
#pragma unroll
        for (int step = 0; step < TILE_K / 32 / WARPS_K; step++) {
            const int k = (step * WARPS_K + slice) * 32;
            Fragment b[BLOCKS_N];
#pragma unroll
            for (int j = 0; j < BLOCKS_N; j++) {
                b[j] = LoaderB::fragment(stage + A_BYTES, col + 16 * j, k, lane);
                if (HAS_A_ZERO)
                    b_sums[j].add(b[j]);
            }
#pragma unroll
            for (int i = 0; i < BLOCKS_M; i++) {
                const Fragment a = LoaderA::fragment(stage, row + 16 * i, k, lane);
                if (HAS_B_ZERO)
                    a_sums[i].add(a);
#pragma unroll
                for (int j = 0; j < BLOCKS_N; j++)
                    blocks[i][j].add_product(a, b[j]);
            }
        }
    }

    DEVICE void stage(int *tiles, int *a_totals, int *b_totals) const {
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
        u8 *const stage = stages + slot * STAGE_BYTES;
        slot = slot + 1 == STAGES ? 0 : slot + 1;
        const bool multiplies = i >= STAGES - 1;
        if (multiplies) {
            asm volatile("cp.async.wait_group %0;" ::"n"(STAGES - 2) : "memory");
            sync_team();
        }
        if (i < tiles) {
            Chunk a_chunks[LoaderA::CHUNKS], b_chunks[LoaderB::CHUNKS];
            const int left = min(terms - i * TILE_K, TILE_K);
            a.start(stage, left, a_chunks);
            b.start(stage + A_BYTES, left, b_chunks);
            a.finish(stage, a_chunks);
            b.finish(stage + A_BYTES, b_chunks);
        }
        asm volatile("cp.async.commit_group;" ::: "memory");
        if (multiplies)
            sums.add_stage(stages + slot * STAGE_BYTES);
    }
}

// A team's shared memory holds the stages, and then in their place the tile's sums. At its end are
// the totals for zero points.
extern "C" __global__ void __launch_bounds__(THREADS *TEAMS, MIN_BLOCKS)
    gemm_mma(const __grid_constant__ gxi_kernel_gemm g) {
    extern __shared__ __align__(128) u8 shared[];
    const u32 team = TEAMS == 1 ? 0 : threadIdx.x / THREADS, number = blockIdx.x * TEAMS + team;
    u8 *const stages = shared + team * TEAM_BYTES;
    int *const staged = (int *)stages;
    int *const a_totals = (int *)(stages + TEAM_BYTES) - TILE_M - TILE_N;
    int *const b_totals = a_totals + TILE_M;

    const Tile tile = find_tile(g, number);
    const s64 first_row = (s64)tile.down * TILE_M, first_col = (s64)tile.across * TILE_N;
    LoaderA a(g.a, first_row, tile.split * g.split_k);
    LoaderB b(g.b, first_col, tile.split * g.split_k);
    const int terms = terms_of_split(g, tile.split);
    wait_for_earlier_kernels();
    if (TEAMS > 1 && number >= g.tiles)
        return;

    BATCH_INDEX batch = tile.batch;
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
        output.move_to(batch, tile.split, first_row, first_col);
        output.a_sums = a_totals;
        output.b_sums = b_totals;
        output.store_tile<TILE_M, TILE_N, THREADS>(thread_in_team(), 0, [&](int row, int col) {
            u32 sum = 0;
#pragma unroll
            for (int slice = 0; slice < WARPS_K; slice++)
                sum += staged[(slice * TILE_M + row) * SUMS_PITCH + col];
            return (int)sum;
        });
        batch += g.batch_step;
    } while (TEAMS > 1 && batch < (BATCH_INDEX)g.batch.count);
}
