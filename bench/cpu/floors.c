/* The CPU's limits, with as many threads as the GEMMs get. Buffers stay warm between GEMMs, so
 * bandwidth is measured at several footprints, from the first cache out to memory. */
#include "cpu/floors.h"

#include "common/util.h"
#include "timing.h"

#include <stdlib.h>
#include <string.h>

enum { SAMPLES = 7, SMALLEST_FOOTPRINT = 16 << 10, BYTES_PER_SAMPLE = 128 << 20 };

static double seconds_of(contender_run run, void *state) {
    const gx_gemm_buffers unused = {0};
    return time_alone(&cpu_platform, &(timed_work){run, state, &unused, 1, 1}, SAMPLES, NULL);
}

#ifdef __x86_64__
#define WIDEST_VECTORS __attribute__((target_clones("avx512f", "avx2", "default")))

/* Sixteen independent sums hide the instruction's latency. Each takes 64 products. */
enum { PEAK_ROUNDS = 1 << 21, OPERATIONS_PER_ROUND = 16 * 64 * 2 };

__attribute__((target("avx512vnni"))) static void multiply(void) {
    for (int round = 0; round < PEAK_ROUNDS; round++)
        __asm__ volatile(".irp sum,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15\n"
                         "vpdpbusd %%zmm16, %%zmm17, %%zmm\\sum\n"
                         ".endr" ::
                             : "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7",
                               "xmm8", "xmm9", "xmm10", "xmm11", "xmm12", "xmm13", "xmm14",
                               "xmm15");
    __asm__ volatile("vzeroupper");
}

static bool multiply_on_all_threads(void *state, const gx_gemm_buffers *set, gx_stream stream) {
    (void)state, (void)set, (void)stream;
#pragma omp parallel
    multiply();
    return true;
}

static double peak_per_thread(void) {
    if (!__builtin_cpu_supports("avx512vnni"))
        return 0;
    return (double)PEAK_ROUNDS * OPERATIONS_PER_ROUND / seconds_of(multiply_on_all_threads, NULL);
}
#else
#define WIDEST_VECTORS

static double peak_per_thread(void) {
    return 0;
}
#endif

typedef uint64_t cache_line __attribute__((vector_size(64)));

typedef struct reading {
    const cache_line *lines;
    int threads;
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

static bool read_on_all_threads(void *state, const gx_gemm_buffers *set, gx_stream stream) {
    (void)set, (void)stream;
    reading *work = state;
    uint64_t digest = 0;
#pragma omp parallel for schedule(static) reduction(| : digest)
    for (int thread = 0; thread < work->threads; thread++)
        digest |= read_lines(work->lines + thread * work->lines_per_thread, work->lines_per_thread,
                             work->passes);
    work->digest = digest;
    return true;
}

static struct bandwidth_level measure_bandwidth(int64_t footprint, int threads) {
    reading work = {.threads = threads, .passes = max64(BYTES_PER_SAMPLE / footprint, 1)};
    work.lines_per_thread =
        round_up(max64(footprint / (int64_t)sizeof(cache_line) / threads, 1), 4);
    const size_t bytes = (size_t)(work.lines_per_thread * threads) * sizeof(cache_line);
    cache_line *lines = aligned_alloc(sizeof(cache_line), bytes);
    if (!lines)
        fatal(EXIT_FAILURE, "cannot allocate %zu bytes to measure bandwidth", bytes);
    work.lines = memset(lines, 1, bytes);
    const double seconds = seconds_of(read_on_all_threads, &work);
    free(lines);
    return (struct bandwidth_level){(double)footprint,
                                    (double)bytes * (double)work.passes / seconds};
}

floors cpu_measure_floors(const gx_device_info *device, gx_stream stream) {
    (void)stream;
    floors limits = {.operations_per_second = peak_per_thread() * device->processors,
                     .level_count = BANDWIDTH_LEVELS};
    for (int level = 0; level < BANDWIDTH_LEVELS; level++)
        limits.levels[level] =
            measure_bandwidth((int64_t)SMALLEST_FOOTPRINT << 2 * level, device->processors);
    return limits;
}
