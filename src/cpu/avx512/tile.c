/* The main float rows: 24 vectors of sums, 4 of B and a broadcast of A fill the registers. */
#include "cpu/avx512/shared.h"

#include "cpu/generic/tile.h"

#define UP_TO_3_ROWS(X, terms) X(terms, 1) X(terms, 2) X(terms, 3)
#define UP_TO_6_ROWS(X, terms) UP_TO_3_ROWS(X, terms) X(terms, 4) X(terms, 5) X(terms, 6)
#define EACH_INSTANCE(X)                                                                           \
    UP_TO_6_ROWS(X, F32)                                                                           \
    UP_TO_6_ROWS(X, F64) UP_TO_6_ROWS(X, BF16) UP_TO_3_ROWS(X, C64) UP_TO_3_ROWS(X, C128)

#define DEFINE(terms, rows)                                                                        \
    static void terms##_##rows(const gxi_cpu_strip *strip) {                                       \
        multiply_panels(strip, rows, GX_##terms, false);                                           \
    }
EACH_INSTANCE(DEFINE)

#define ENTRY(terms, rows) [GXI_CPU_##terms][(rows)-1] = terms##_##rows,
static void (*const instances[][MAX_TILE_ROWS])(const gxi_cpu_strip *) = {EACH_INSTANCE(ENTRY)};

#define DEFINE_MULTIPLY(terms, size, lane, parts)                                                  \
    static void multiply_##terms(const gxi_cpu_strip *strip) {                                     \
        instances[GXI_CPU_##terms][strip->rows - 1](strip);                                        \
    }
EACH_TERMS(DEFINE_MULTIPLY)

enum { BLOCK_STEPS = 1024 };

#define KERNEL(terms, size, lane, parts)                                                           \
    [GXI_CPU_##terms] = {                                                                          \
        .types = GXI_CPU_##terms##_TYPES,                                                          \
        .strip_rows = MAX_TILE_ROWS / (parts),                                                     \
        .panel_cols = PANEL_VECTORS * VEC_BYTES / (lane),                                          \
        .block_k = BLOCK_STEPS * (lane) / (size),                                                  \
        .n_unit = VEC_BYTES / (lane),                                                              \
        .k_unit = (lane) / (size),                                                                 \
        .packed_size = (size),                                                                     \
        .stage_bytes = 6144,                                                                       \
        .streams = true,                                                                           \
        .a_in_place = true,                                                                        \
        .costs = {.product = (size) * (parts) / 128.0,                                             \
                  .latency = 4,                                                                    \
                  .sum = 0.01 * (lane),                                                            \
                  .strip = 40,                                                                     \
                  .a = {0.08 * (size), 0.03 * (size)},                                             \
                  .b = {0.05 * (size), 0.06 * (size)}},                                            \
        .pack_a = gxi_avx512_pack_a_##terms,                                                       \
        .pack_b = gxi_avx512_pack_b_##terms,                                                       \
        .multiply = multiply_##terms,                                                              \
        .epilogue = &gxi_avx512_epilogue,                                                          \
    },
static const gxi_cpu_kernel kernels[] = {EACH_TERMS(KERNEL)};

const gxi_gemm_algorithm gxi_cpu_avx512_tiles[] = {
    BLOCKED_ROW(F32, "cpu.avx512.f32.6x64", 6, 64, 1),
    BLOCKED_ROW(F64, "cpu.avx512.f64.6x32", 6, 32, 1),
    BLOCKED_ROW(C64, "cpu.avx512.c64.3x32", 3, 32, 1),
    BLOCKED_ROW(C128, "cpu.avx512.c128.3x16", 3, 16, 1),
    BLOCKED_ROW(BF16, "cpu.avx512bf16.bf16.6x64", 6, 64, 2),
};
