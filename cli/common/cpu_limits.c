#include "common/cpu_limits.h"

#include "common/util.h"

#include <math.h>
#include <omp.h>
#include <stdlib.h>
#include <string.h>

enum { SAMPLES = 7, BYTES_PER_SAMPLE = 128 << 20 };

static double seconds_of(void (*run)(void *state, int threads), void *state, int threads) {
    double times[SAMPLES];
    run(state, threads);
    for (int i = 0; i < SAMPLES; i++) {
        const double start = omp_get_wtime();
        run(state, threads);
        times[i] = omp_get_wtime() - start;
    }
    return median(times, SAMPLES);
}

#ifdef __x86_64__
#define WIDEST_VECTORS __attribute__((target_clones("avx512f", "avx2", "default")))

/* Twelve independent sums hide an instruction's latency. */
enum { PEAK_ROUNDS = 1 << 19, SUMS = 12 };

/* Registers start as zeros, since subnormal leftovers could slow the float instructions. */
#define PEAK_LOOP(name, before, instruction, after)                                                \
    static void name(void) {                                                                       \
        int left = PEAK_ROUNDS;                                                                    \
        __asm__ volatile("vzeroall\n" before                                                       \
                         "\n1:\n.irp i,0,1,2,3,4,5,6,7,8,9,10,11\n" instruction                    \
                         "\n.endr\n dec %0\n jnz 1b\n" after "\n vzeroupper"                       \
                         : "+r"(left)                                                              \
                         : "m"(whole_tiles)                                                        \
                         : "cc", "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7",   \
                           "xmm8", "xmm9", "xmm10", "xmm11", "xmm12", "xmm13", "xmm14", "xmm15");  \
    }
#define VECTOR_LOOP(name, instruction, mm)                                                         \
    PEAK_LOOP(name, "", instruction " %%" mm "15, %%" mm "15, %%" mm "\\i", "")
#define TILE_LOOP(name, instruction)                                                               \
    PEAK_LOOP(name, "ldtilecfg %1",                                                                \
              ".if \\i < 6\n" instruction " %%tmm7, %%tmm6, %%tmm\\i\n.endif", "tilerelease")

/* AMX's configuration: eight tiles of 16 rows of 64 bytes. */
static const uint8_t whole_tiles[64] = {
    1, [16] = 64, 0, 64, 0, 64, 0, 64, 0, 64, 0, 64, 0, 64, 0, 64, [48 ... 55] = 16};

VECTOR_LOOP(pairs_256, "vpmaddwd", "ymm")
VECTOR_LOOP(pairs_512, "vpmaddwd", "zmm")
VECTOR_LOOP(quads_256, "%{vex%} vpdpbusd", "ymm")
VECTOR_LOOP(quads_512, "vpdpbusd", "zmm")
VECTOR_LOOP(bf16_512, "vdpbf16ps", "zmm")
VECTOR_LOOP(f32_256, "vfmadd231ps", "ymm")
VECTOR_LOOP(f32_512, "vfmadd231ps", "zmm")
TILE_LOOP(quads_amx, "tdpbssd")
TILE_LOOP(bf16_amx, "tdpbf16ps")

typedef struct peak_loop {
    void (*run)(void);
    int products; /* for each of the sums. Tiles have half as many sums. */
} peak_loop;

static const struct {
    const char *isa;
    peak_loop int8, bf16, f32;
} loops[] = {{"avx2", {pairs_256, 16}, {0}, {f32_256, 8}},
             {"avxvnni", {quads_256, 32}, {0}, {f32_256, 8}},
             {"avx512", {pairs_512, 32}, {0}, {f32_512, 16}},
             {"avx512vnni", {quads_512, 64}, {bf16_512, 32}, {f32_512, 16}},
             {"amx", {quads_amx, 8192}, {bf16_amx, 4096}, {f32_512, 16}}};

static void multiply_on_all_threads(void *state, int threads) {
    const peak_loop *loop = state;
#pragma omp parallel num_threads(threads)
    loop->run();
}

static double peak_of(peak_loop loop, int threads) {
    return 2.0 * loop.products * SUMS * PEAK_ROUNDS * threads /
           seconds_of(multiply_on_all_threads, &loop, threads);
}

void measure_cpu_peaks(double *peaks, const gx_device_info *device) {
    const int threads = device->processors;
    for (int i = 0; i < COUNT(loops); i++) {
        if (strcmp(loops[i].isa, device->isa) != 0)
            continue;
        const bool has_bf16 = loops[i].bf16.run && __builtin_cpu_supports("avx512bf16");
        const double f32 = peak_of(loops[i].f32, threads),
                     bf16 = has_bf16 ? peak_of(loops[i].bf16, threads) : 0;
        peaks[GX_I8] = peaks[GX_U8] = peak_of(loops[i].int8, threads);
        peaks[GX_F16] = peaks[GX_F32] = peaks[GX_C64] = f32;
        peaks[GX_F64] = peaks[GX_C128] = f32 / 2;
        peaks[GX_BF16] = peaks[GX_E4M3] = peaks[GX_E5M2] = fmax(f32, bf16);
    }
}
#else
#define WIDEST_VECTORS

void measure_cpu_peaks(double *peaks, const gx_device_info *device) {
    (void)peaks, (void)device;
}
#endif

typedef uint64_t cache_line __attribute__((vector_size(64)));

typedef struct reading {
    const cache_line *lines;
    int64_t lines_per_thread, passes;
    uint64_t digest; /* keeps the reads from being optimised away */
} reading;

WIDEST_VECTORS static uint64_t read_lines(const cache_line *lines, int64_t count, int64_t passes) {
    cache_line sums[4] = {0};
    for (int64_t pass = 0; pass < passes; pass++) {
        __asm__ volatile("" ::: "memory"); /* each pass must read again */
        for (int64_t line = 0; line + COUNT(sums) <= count; line += COUNT(sums))
            for (int i = 0; i < COUNT(sums); i++)
                sums[i] |= lines[line + i];
    }
    const cache_line all = sums[0] | sums[1] | sums[2] | sums[3];
    return all[0] | all[1] | all[2] | all[3] | all[4] | all[5] | all[6] | all[7];
}

static void read_on_all_threads(void *state, int threads) {
    reading *work = state;
    uint64_t digest = 0;
#pragma omp parallel for num_threads(threads) schedule(static) reduction(| : digest)
    for (int thread = 0; thread < threads; thread++)
        digest |= read_lines(work->lines + thread * work->lines_per_thread, work->lines_per_thread,
                             work->passes);
    work->digest = digest;
}

double measure_cpu_bandwidth(int64_t footprint, int threads) {
    reading work = {.passes = max64(BYTES_PER_SAMPLE / footprint, 1)};
    work.lines_per_thread =
        round_up(max64(footprint / (int64_t)sizeof(cache_line) / threads, 1), 4);
    const size_t bytes = (size_t)(work.lines_per_thread * threads) * sizeof(cache_line);
    cache_line *lines = aligned_alloc(sizeof(cache_line), bytes);
    if (!lines)
        fatal(EXIT_FAILURE, "cannot allocate %zu bytes to measure bandwidth", bytes);
    work.lines = memset(lines, 1, bytes);
    const double seconds = seconds_of(read_on_all_threads, &work, threads);
    free(lines);
    return (double)bytes * (double)work.passes / seconds;
}
