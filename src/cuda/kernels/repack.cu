// Copies factors into the aligned, and if asked transposed, form that TMA and wgmma need. One
// launch serves both factors.
//
// Defines: POINTER_ARRAYS, if a factor may be one; WORDS, if it may transpose four-byte elements.
#include "chunk.cuh"
#include "entry.cuh"

constexpr int TILE = GXI_REPACK_TILE;
static_assert(TILE == 128 && GXI_REPACK_THREADS == 256, "a thread has 16 bytes of four lines");

DEVICE void transpose_bytes(u32 a, u32 b, u32 c, u32 d, u32 *columns) {
    const u32 ab_low = __byte_perm(a, b, 0x5140), ab_high = __byte_perm(a, b, 0x7362);
    const u32 cd_low = __byte_perm(c, d, 0x5140), cd_high = __byte_perm(c, d, 0x7362);
    columns[0] = __byte_perm(ab_low, cd_low, 0x5410);
    columns[1] = __byte_perm(ab_low, cd_low, 0x7632);
    columns[2] = __byte_perm(ab_high, cd_high, 0x5410);
    columns[3] = __byte_perm(ab_high, cd_high, 0x7632);
}

// A warp writes lines that are 16 apart, so the swizzle goes by line / 16.
DEVICE u32 tile_offset(int line, int byte) {
    return line * TILE + (byte ^ line / 16 * 16);
}

DEVICE void transpose_tile(uint4 (&values)[4], int line, int byte) {
    __shared__ __align__(16) u8 tile[TILE * TILE];
    u32 columns[16];
    transpose_bytes(values[0].x, values[1].x, values[2].x, values[3].x, columns);
    transpose_bytes(values[0].y, values[1].y, values[2].y, values[3].y, columns + 4);
    transpose_bytes(values[0].z, values[1].z, values[2].z, values[3].z, columns + 8);
    transpose_bytes(values[0].w, values[1].w, values[2].w, values[3].w, columns + 12);
#pragma unroll
    for (int i = 0; i < 16; i++)
        *(u32 *)&tile[tile_offset(byte + i, line)] = columns[i];
    __syncthreads();
#pragma unroll
    for (int i = 0; i < 4; i++)
        values[i] = *(const uint4 *)&tile[tile_offset(line + i, byte)];
}

// A thread's four words of four lines become those of four others.
DEVICE void store_transposed_words(const gxi_kernel_repack &job, u32 matrix,
                                   const uint4 (&values)[4], s64 line, s64 byte) {
    const s64 count = job.from.count, to_count = job.from.length / 4;
#pragma unroll
    for (int i = 0; i < 4; i++) {
        const auto word = [&](int of) { return ((const u32 *)&values[of])[i]; };
        u32 *const to = (u32 *)(job.to + (matrix * to_count + byte / 4 + i) * job.pitch) + line;
        if (byte / 4 + i >= to_count || line >= count)
            return;
        if (job.pitch % 16 == 0)
            *(uint4 *)to = {word(0), word(1), word(2), word(3)};
#pragma unroll
        for (int j = 0; j < 4; j++)
            if (job.pitch % 16 != 0 && line + j < count)
                to[j] = word(j);
    }
}

DEVICE void repack_tile(const gxi_kernel_repack &job, u32 matrix) {
    const gxi_kernel_lines &from = job.from;
    const s64 first_byte = (s64)take_digit(matrix, job.tiles_across) * (TILE << job.widening);
    const s64 first_line = (s64)take_digit(matrix, job.tiles_down) * (TILE >> job.widening);
    const int line = (threadIdx.x / 8 >> job.widening) * 4,
              byte = (threadIdx.x & (8 << job.widening) - 1) * 16;
    Matrix<POINTER_ARRAYS> within = {from};
    within.move_to(job.batch, matrix);
    if (POINTER_ARRAYS && job.skips_aligned && within.is_aligned())
        return;
    const u8 *source =
        within.data() + (first_line + line) * from.line_stride + (first_byte + byte) * from.step;
    const int lines = clamp_to(from.count - first_line - line, 4);
    const int bytes = clamp_to(from.length - first_byte - byte, 16);
    wait_for_earlier_kernels();

    Chunk chunks[4];
    uint4 values[4];
#pragma unroll
    for (int i = 0; i < 4; i++)
        chunks[i].fetch(within, source + i * from.line_stride, i < lines ? bytes : 0);
#pragma unroll
    for (int i = 0; i < 4; i++)
        values[i] = chunks[i].value(within);
    if (WORDS && job.transposed_bytes == 4)
        return store_transposed_words(job, matrix, values, first_line + line, first_byte + byte);

    const bool transposes = job.transposed_bytes != 0;
    if (transposes)
        transpose_tile(values, line, byte);
    const s64 count = transposes ? from.length : from.count;
    const s64 length = transposes ? from.count : from.length;
    const s64 to_line = (transposes ? first_byte : first_line) + line;
    const s64 to_byte = (transposes ? first_line : first_byte) + byte;
    u8 *const to = job.to + (matrix * count + to_line) * job.pitch + to_byte;
#pragma unroll
    for (int i = 0; i < 4; i++)
        if (to_line + i < count && to_byte < length)
            *(uint4 *)(to + i * job.pitch) = values[i];
}

// Whether any of this block's tiles is of a misaligned matrix. Its threads share out the search.
DEVICE bool meets_misaligned(const gxi_kernel_repack &job, u32 first_tile) {
    bool found = false;
    for (u32 tile = first_tile + threadIdx.x * job.blocks; tile < job.tiles;
         tile += GXI_REPACK_THREADS * job.blocks) {
        Matrix<true> within = {job.from};
        within.move_to(job.batch, tile / (job.tiles_across * job.tiles_down));
        found |= !within.is_aligned();
    }
    return __syncthreads_or(found);
}

// Only a job that expects to skip its tiles has fewer blocks than those.
DEVICE void repack_tiles(const gxi_kernel_repack &job, u32 tile) {
    warm_share(job.from, tile);
    if (POINTER_ARRAYS) {
        wait_for_earlier_kernels();
        if (job.skips_aligned && !meets_misaligned(job, tile))
            return;
    }
    do
        repack_tile(job, tile);
    while (POINTER_ARRAYS && (tile += job.blocks) < job.tiles);
}

DEVICE void run(Grid grid, const Pair<gxi_kernel_repack> &jobs) {
    const bool is_a = grid.block < jobs.a.blocks;
    repack_tiles(is_a ? jobs.a : jobs.b, grid.block - (is_a ? 0 : jobs.a.blocks));
}

DEFINE_KERNEL(repack, Pair<gxi_kernel_repack>, GXI_REPACK_THREADS, 4)
