/* The float rows for tiny matrices, and batches of them. */
#include "cpu/avx512/shared.h"

#include "cpu/generic/float_tiny.h"

#define DEFINE(terms, size, lane, parts)                                                           \
    static __attribute__((noinline)) void column_##terms(const tiny_column *column) {              \
        multiply_column(column, GX_##terms);                                                       \
    }                                                                                              \
    static void multiply_##terms(const gxi_gemm_problem *problem, void *const *data,               \
                                 int64_t first, int64_t count) {                                   \
        multiply_tiny(problem, data, first, count, gxi_cpu_avx512_tiles[GXI_CPU_##terms].kernel,   \
                      column_##terms, GX_##terms);                                                 \
    }
EACH_TERMS(DEFINE)

#define KERNEL(terms, size, lane, parts)                                                           \
    [GXI_CPU_##terms] = {                                                                          \
        .types = GXI_CPU_##terms##_TYPES,                                                          \
        .side = TINY_ROWS / (parts),                                                               \
        .packer = &gxi_cpu_avx512_tiles[GXI_CPU_##terms],                                          \
        .tile_cycles = 15,                                                                         \
        .step_cycles = 4.5,                                                                        \
        .multiply = multiply_##terms,                                                              \
    },
static const gxi_cpu_tiny_kernel kernels[] = {EACH_TERMS(KERNEL)};

#define ROW(terms, ...)                                                                            \
    [GXI_CPU_##                                                                                    \
        terms] = {{__VA_ARGS__}, gxi_cpu_schedule_tiny_floats, NULL, &kernels[GXI_CPU_##terms]}
const gxi_gemm_algorithm gxi_cpu_avx512_tiny[] = {
    ROW(F32, "cpu.avx512.f32.tiny", 8, 16, 1),       ROW(F64, "cpu.avx512.f64.tiny", 8, 8, 1),
    ROW(C64, "cpu.avx512.c64.tiny", 4, 8, 1),        ROW(C128, "cpu.avx512.c128.tiny", 4, 4, 1),
    ROW(BF16, "cpu.avx512bf16.bf16.tiny", 8, 16, 2),
};
