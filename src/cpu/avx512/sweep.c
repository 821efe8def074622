/* The float rows for too few rows to repay packing a B that has n contiguous. */
#include "cpu/avx512/shared.h"

#include "cpu/generic/sweep.h"

#define BODY multiply_by_sweeps
#include "cpu/avx512/reading_b.h"

enum { BLOCK_BYTES = 4096 }; /* of a row of A */

#define KERNEL(terms, size, lane, parts)                                                           \
    [GXI_CPU_##terms] = {                                                                          \
        .types = GXI_CPU_##terms##_TYPES,                                                          \
        .strip_rows = GXI_CPU_MAX_STRIP_ROWS / (parts),                                            \
        .panel_cols = PANEL_VECTORS * VEC_BYTES / (lane),                                          \
        .block_k = BLOCK_BYTES / (size),                                                           \
        .n_unit = PANEL_VECTORS * VEC_BYTES / (lane),                                              \
        .k_unit = BAND_STEPS * (lane) / (size),                                                    \
        .stage_bytes = SWEEP_BYTES,                                                                \
        .scratch_bytes = SWEEP_BYTES,                                                              \
        .costs = {.product = (size) * (parts) / 112.0,                                             \
                  .latency = 6,                                                                    \
                  .sum = 0.0625 * (lane),                                                          \
                  .strip = 100,                                                                    \
                  .shared_rows = GXI_CPU_MAX_STRIP_ROWS,                                           \
                  .a = {0.08 * (size), 0.03 * (size)},                                             \
                  .b = {0.015 * (size)}},                                                          \
        .packed_size = (size),                                                                     \
        .pack_a = gxi_avx512_pack_a_##terms,                                                       \
        .multiply = multiply_##terms,                                                              \
        .epilogue = &gxi_avx512_epilogue,                                                          \
    },
static const gxi_cpu_kernel kernels[] = {EACH_TERMS(KERNEL)};

const gxi_gemm_algorithm gxi_cpu_avx512_sweeps[] = {
    BLOCKED_ROW(F32, "cpu.avx512.f32.sweep", 32, 64, 4),
    BLOCKED_ROW(F64, "cpu.avx512.f64.sweep", 32, 32, 4),
    BLOCKED_ROW(C64, "cpu.avx512.c64.sweep", 16, 32, 4),
    BLOCKED_ROW(C128, "cpu.avx512.c128.sweep", 16, 16, 4),
    BLOCKED_ROW(BF16, "cpu.avx512bf16.bf16.sweep", 32, 64, 8),
};
