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

/* Sixteen independent sums hide the instruction's latency. */
enum { PEAK_ROUNDS = 1 << 21, SUMS = 16 };

/* The registers start as zeros, since subnormal leftovers could slow the float instructions. */
#define EACH_SUM(instruction)                                                                      \
    ".irp sum,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15\n" instruction "\n.endr\n"
#define PEAK_LOOP(name, instruction)                                                               \
    __attribute__((target("avx512f"))) static void name(void) {                                    \
        int left = PEAK_ROUNDS;                                                                    \
        __asm__ volatile(                                                                          \
            "vzeroall\n vpxord %%zmm16, %%zmm16, %%zmm16\n 1:\n" EACH_SUM(                         \
                instruction " %%zmm16, %%zmm16, %%zmm\\sum") "dec %0\n jnz 1b\n vzeroupper"        \
            : "+r"(left)                                                                           \
            :                                                                                      \
            : "cc", "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8",        \
              "xmm9", "xmm10", "xmm11", "xmm12", "xmm13", "xmm14", "xmm15", "xmm16");              \
    }

PEAK_LOOP(multiply_int8, "vpdpbusd")
PEAK_LOOP(multiply_bf16, "vdpbf16ps")
PEAK_LOOP(multiply_f32, "vfmadd231ps")
PEAK_LOOP(multiply_f64, "vfmadd231pd")

typedef struct peak_loop {
    void (*run)(void);
    int products; /* in one instruction */
} peak_loop;

static void multiply_on_all_threads(void *state, int threads) {
    const peak_loop *loop = state;
#pragma omp parallel num_threads(threads)
    loop->run();
}

static double peak_of(peak_loop loop, int threads) {
    return 2.0 * loop.products * SUMS * PEAK_ROUNDS * threads /
           seconds_of(multiply_on_all_threads, &loop, threads);
}

void measure_cpu_peaks(double *peaks, int threads) {
    if (!__builtin_cpu_supports("avx512f"))
        return;
    if (__builtin_cpu_supports("avx512vnni"))
        peaks[GX_I8] = peaks[GX_U8] = peak_of((peak_loop){multiply_int8, 64}, threads);
    const double f32 = peak_of((peak_loop){multiply_f32, 16}, threads);
    const double pairs =
        __builtin_cpu_supports("avx512bf16") ? peak_of((peak_loop){multiply_bf16, 32}, threads) : 0;
    peaks[GX_F16] = peaks[GX_F32] = peaks[GX_C64] = f32;
    peaks[GX_F64] = peaks[GX_C128] = peak_of((peak_loop){multiply_f64, 8}, threads);
    peaks[GX_BF16] = peaks[GX_E4M3] = peaks[GX_E5M2] = fmax(f32, pairs);
}
#else
#define WIDEST_VECTORS

void measure_cpu_peaks(double *peaks, int threads) {
    (void)peaks, (void)threads;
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
