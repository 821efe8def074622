// Copies factors into the aligned, and if asked transposed, form that TMA and wgmma need. One
// launch serves both factors.
//
// Defines, optionally: WIDEN_FROM, a dtype of one byte, and WIDEN_TO.
#include "chunk.cuh"
#include "numbers.cuh"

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

// Writes a chunk from `byte` on, of a line that had `length`.
DEVICE void store(u8 *line, s64 byte, s64 length, uint4 chunk) {
#ifdef WIDEN_FROM
    const auto pair = [](u32 quad, bool upper) {
        return widen_pair<WIDEN_FROM, WIDEN_TO>(quad, upper);
    };
    uint4 *const to = (uint4 *)(line + 2 * byte);
    to[0] = {pair(chunk.x, false), pair(chunk.x, true), pair(chunk.y, false), pair(chunk.y, true)};
    if (byte + 8 < length)
        to[1] = {pair(chunk.z, false), pair(chunk.z, true), pair(chunk.w, false),
                 pair(chunk.w, true)};
#else
    *(uint4 *)(line + byte) = chunk;
#endif
}

DEVICE void repack_tile(const gxi_kernel_repack &job, u32 matrix) {
    const gxi_kernel_lines &from = job.from;
    const s64 first_byte = (s64)take_digit(matrix, job.tiles_across) * TILE;
    const s64 first_line = (s64)take_digit(matrix, job.tiles_down) * TILE;
    const int line = threadIdx.x / 8 * 4, byte = threadIdx.x % 8 * 16;
    const u8 *source = from.data + batch_offset(job.batch, from.batch_stride, matrix) +
                       (first_line + line) * from.line_stride + (first_byte + byte) * from.step;
    const int lines = clamp_to(from.count - first_line - line, 4);
    const int bytes = clamp_to(from.length - first_byte - byte, 16);
    wait_for_earlier_kernels();

    Chunk chunks[4];
    uint4 values[4];
#pragma unroll
    for (int i = 0; i < 4; i++)
        chunks[i].fetch(from, source + i * from.line_stride, i < lines ? bytes : 0);
#pragma unroll
    for (int i = 0; i < 4; i++)
        values[i] = chunks[i].value(from);
    if (job.transpose)
        transpose_tile(values, line, byte);

    const s64 count = job.transpose ? from.length : from.count;
    const s64 length = job.transpose ? from.count : from.length;
    const s64 to_line = (job.transpose ? first_byte : first_line) + line;
    const s64 to_byte = (job.transpose ? first_line : first_byte) + byte;
    u8 *const to = job.to + (matrix * count + to_line) * job.pitch;
#pragma unroll
    for (int i = 0; i < 4; i++)
        if (to_line + i < count && to_byte < length)
            store(to + i * job.pitch, to_byte, length, values[i]);
}

extern "C" __global__ void __launch_bounds__(GXI_REPACK_THREADS, 4)
    repack(const __grid_constant__ gxi_kernel_repack first,
           const __grid_constant__ gxi_kernel_repack second) {
    if (blockIdx.x < first.blocks)
        repack_tile(first, blockIdx.x);
    else
        repack_tile(second, blockIdx.x - first.blocks);
}
