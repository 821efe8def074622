/* Kernels that do nothing but run into one limit of the GPU. All take the same parameters. The
 * host defines THREAD_OPERATIONS_PER_ROUND, the work in one round of `multiply_int8`. */

__device__ unsigned scramble(unsigned bits) {
    bits = (bits ^ (bits >> 16)) * 0x45d9f3bu + 1;
    bits = (bits ^ (bits >> 16)) * 0x45d9f3bu;
    return bits ^ (bits >> 16);
}

__device__ size_t thread_index() {
    return (size_t)blockIdx.x * blockDim.x + threadIdx.x;
}

extern "C" __global__ void empty(uint4 *, int) {}

extern "C" __global__ void fill(uint4 *memory, int) {
    const unsigned seed = 4 * (unsigned)thread_index();
    memory[thread_index()] =
        make_uint4(scramble(seed), scramble(seed + 1), scramble(seed + 2), scramble(seed + 3));
}

/* From the first half of the memory to the second. */
extern "C" __global__ void copy(uint4 *memory, int half) {
    memory[half + thread_index()] = memory[thread_index()];
}

extern "C" __global__ void read(uint4 *memory, int half) {
    const uint4 low = memory[thread_index()], high = memory[half + thread_index()];
    /* The halves are equal, but the compiler cannot know it. */
    if ((low.x ^ high.x) | (low.y ^ high.y) | (low.z ^ high.z) | (low.w ^ high.w))
        memory[thread_index()] = high;
}

/* Random operands matter: zeros draw less power, and so run at a higher clock. */
#ifdef __CUDA_ARCH_FEAT_SM90_ALL

#define EIGHT(r) #r "0," #r "1," #r "2," #r "3," #r "4," #r "5," #r "6," #r "7"
#define THIRTY_TWO(r) EIGHT(r##a) "," EIGHT(r##b) "," EIGHT(r##c) "," EIGHT(r##d)
#define SUMS THIRTY_TWO(s) "," THIRTY_TWO(t) "," THIRTY_TWO(u) "," THIRTY_TWO(v)
#define WGMMA(form, a, b, add, flags)                                                              \
    "wgmma.mma_async.sync.aligned.m64n256" form " {" SUMS "}, " a ", " b ", " add flags ";\n"

/* Rows of 128 bytes under the 128-byte swizzle, eight rows to a group. */
__device__ unsigned long long describe(const unsigned *tile, int step) {
    const unsigned long long address = __cvta_generic_to_shared(tile) + 32 * step;
    return address >> 4 | 1ull << 16 | (1024ull >> 4) << 32 | 1ull << 62;
}

constexpr int A_WORDS = 64 * 32, B_WORDS = 256 * 32;

/* Random bits under `kept`, and `fixed` elsewhere: for floats, an exponent near that of 1. */
__device__ const unsigned *fill_tiles(unsigned kept, unsigned fixed) {
    __shared__ __align__(1024) unsigned tiles[A_WORDS + B_WORDS];
    for (int i = threadIdx.x; i < A_WORDS + B_WORDS; i += blockDim.x)
        tiles[i] = (scramble(i) & kept) | fixed;
    asm volatile("fence.proxy.async;" ::: "memory");
    __syncthreads();
    return tiles;
}

/* One block of PTX holds the whole loop, so that its 128 sums need no operand list. */
/* clang-format off */
#define WGMMA_KERNEL(name, sum, form, flags, kept, fixed)                                          \
    extern "C" __global__ void __launch_bounds__(256, 1) name(uint4 *memory, int rounds) {         \
        const unsigned *a = fill_tiles(kept, fixed), *b = a + A_WORDS;                             \
        asm volatile("{\n"                                                                         \
                     ".reg .s32 left;\n"                                                           \
                     ".reg ." sum " " SUMS ";\n"                                                   \
                     ".reg .pred more, started;\n"                                                 \
                     "mov.s32 left, %1;\n"                                                         \
                     "again:\n"                                                                    \
                     "setp.ne.s32 started, left, %1;\n"                                            \
                     "wgmma.fence.sync.aligned;\n"                                                 \
                     WGMMA(form, "%2", "%3", "started", flags) WGMMA(form, "%4", "%5", "1", flags) \
                     WGMMA(form, "%6", "%7", "1", flags) WGMMA(form, "%8", "%9", "1", flags)       \
                     "wgmma.commit_group.sync.aligned;\n"                                          \
                     "wgmma.wait_group.sync.aligned 1;\n"                                          \
                     "sub.s32 left, left, 1;\n"                                                    \
                     "setp.gt.s32 more, left, 0;\n"                                                \
                     "@more bra.uni again;\n"                                                      \
                     "wgmma.wait_group.sync.aligned 0;\n"                                          \
                     "mov.b32 %0, sa0;\n"                                                          \
                     "}"                                                                           \
                     : "=r"(memory[thread_index()].x)                                              \
                     : "r"(rounds),                                                                \
                       "l"(describe(a, 0)), "l"(describe(b, 0)),                                   \
                       "l"(describe(a, 1)), "l"(describe(b, 1)),                                   \
                       "l"(describe(a, 2)), "l"(describe(b, 2)),                                   \
                       "l"(describe(a, 3)), "l"(describe(b, 3))                                    \
                     : "memory");                                                                  \
    }
/* clang-format on */

static_assert(4 * 2 * 64 * 256 * 32 / 128 == THREAD_OPERATIONS_PER_ROUND, "four wgmmas");
WGMMA_KERNEL(multiply_int8, "s32", "k32.s32.s8.s8", "", ~0u, 0)
WGMMA_KERNEL(multiply_fp8, "f32", "k32.f32.e4m3.e4m3", ", 1, 1", 0x8f8f8f8fu, 0x30303030u)
WGMMA_KERNEL(multiply_f16, "f32", "k16.f32.f16.f16", ", 1, 1, 0, 0", 0x87ff87ffu, 0x38003800u)
WGMMA_KERNEL(multiply_bf16, "f32", "k16.f32.bf16.bf16", ", 1, 1, 0, 0", 0x80ff80ffu, 0x3f003f00u)

extern "C" __global__ void __launch_bounds__(256, 1) multiply_f64(uint4 *memory, int rounds) {
    constexpr int TILES = 16;
    static_assert(TILES * 2 * 16 * 8 * 8 / 32 == THREAD_OPERATIONS_PER_ROUND / 32, "16 mmas");
    double terms[TILES + 4], sums[TILES][4] = {};
#pragma unroll
    for (int i = 0; i < TILES + 4; i++)
        terms[i] = (int)scramble(32 * threadIdx.x + i) / 3e9;
    for (int round = 0; round < rounds; round++) {
#pragma unroll
        for (int tile = 0; tile < TILES; tile++)
            asm volatile("mma.sync.aligned.m16n8k8.row.col.f64.f64.f64.f64 {%0, %1, %2, %3}, "
                         "{%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
                         : "+d"(sums[tile][0]), "+d"(sums[tile][1]), "+d"(sums[tile][2]),
                           "+d"(sums[tile][3])
                         : "d"(terms[0]), "d"(terms[1]), "d"(terms[2]), "d"(terms[3]),
                           "d"(terms[4 + tile]), "d"(terms[4 + (tile ^ 1)]));
    }
#pragma unroll
    for (int tile = 0; tile < TILES; tile++)
        memory[thread_index()].x ^= __double2loint(sums[tile][0]);
}

#else

extern "C" __global__ void __launch_bounds__(256, 1) multiply_int8(uint4 *memory, int rounds) {
    constexpr int TILES = 16, STEPS = 8;
    static_assert(TILES * STEPS * 2 * 16 * 8 * 32 / 32 == THREAD_OPERATIONS_PER_ROUND, "128 mmas");
    const uint4 a = memory[thread_index()];
    unsigned b[TILES + 1];
    for (int tile = 0; tile <= TILES; tile++)
        b[tile] = scramble(a.x + tile);
    int sums[TILES][4] = {};
    for (int step = 0; step < rounds * STEPS; step++) {
#pragma unroll
        for (int tile = 0; tile < TILES; tile++)
            asm volatile("mma.sync.aligned.m16n8k32.row.col.s32.s8.s8.s32 {%0, %1, %2, %3}, "
                         "{%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
                         : "+r"(sums[tile][0]), "+r"(sums[tile][1]), "+r"(sums[tile][2]),
                           "+r"(sums[tile][3])
                         : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "r"(b[tile]), "r"(b[tile + 1]));
    }
    for (int tile = 0; tile < TILES; tile++)
        memory[thread_index()].x ^= sums[tile][0];
}

#endif
