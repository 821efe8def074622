/* The float rows for too few rows to repay packing a B that has k contiguous. */
#include "cpu/avx512/shared.h"

#include "cpu/generic/dot.h"

#define BODY multiply_by_dots
#include "cpu/avx512/reading_b.h"

enum { BLOCK_BYTES = 16384 }; /* of a row of A */

#define KERNEL(terms, size, lane, parts)                                                           \
    [GXI_CPU_##terms] = {                                                                          \
        .types = GXI_CPU_##terms##_TYPES,                                                          \
        .strip_rows = GXI_CPU_MAX_STRIP_ROWS / (parts),                                            \
        .panel_cols = VEC_BYTES / (lane),                                                          \
        .block_k = BLOCK_BYTES / (size),                                                           \
        .strip_bytes = DOT_STRIP_BYTES,                                                            \
        .least_block_k = DOT_LEAST_BYTES / (size),                                                 \
        .n_unit = DOT_COLS,                                                                        \
        .k_unit = VEC_BYTES / (size),                                                              \
        .stage_bytes = 8192,                                                                       \
        .sums_in_lanes = true,                                                                     \
        .scratch_bytes = sizeof(dot_scratch),                                                      \
        .costs = {.product = (size) * (parts) / 116.0,                                             \
                  .min_rows = 2.0 / (parts),                                                       \
                  .sum = 2,                                                                        \
                  .strip = 100,                                                                    \
                  .shared_rows = DOT_ROWS,                                                         \
                  .a = {0.08 * (size), 0.03 * (size)},                                             \
                  .b = {[true] = 0.005 * (size)}},                                                 \
        .packed_size = (size),                                                                     \
        .pack_a = gxi_avx512_pack_a_##terms,                                                       \
        .multiply = multiply_##terms,                                                              \
        .epilogue = &gxi_avx512_epilogue,                                                          \
    },
static const gxi_cpu_kernel kernels[] = {EACH_TERMS(KERNEL)};

const gxi_gemm_algorithm gxi_cpu_avx512_dots[] = {
    BLOCKED_ROW(F32, "cpu.avx512.f32.dot", 6, 16, 16),
    BLOCKED_ROW(F64, "cpu.avx512.f64.dot", 6, 8, 8),
    BLOCKED_ROW(C64, "cpu.avx512.c64.dot", 3, 8, 8),
    BLOCKED_ROW(C128, "cpu.avx512.c128.dot", 3, 4, 4),
    BLOCKED_ROW(BF16, "cpu.avx512bf16.bf16.dot", 6, 16, 32),
};
