/* cpu.avx512vnni.6x64: 24 vectors of sums, 4 of B and a broadcast of A fill the registers. */
#include "cpu/avx512vnni/shared.h"

#include "cpu/generic/quads.h"
#include "cpu/generic/tile.h"

#define EACH_HEIGHT(X, name, b_signed, flip_a)                                                     \
    X(name, 1, b_signed, flip_a)                                                                   \
    X(name, 2, b_signed, flip_a)                                                                   \
    X(name, 3, b_signed, flip_a)                                                                   \
    X(name, 4, b_signed, flip_a)                                                                   \
    X(name, 5, b_signed, flip_a)                                                                   \
    X(name, 6, b_signed, flip_a)
#define EACH_INSTANCE(X)                                                                           \
    EACH_HEIGHT(X, i8_u8, false, false)                                                            \
    EACH_HEIGHT(X, u8_u8, false, true)                                                             \
    EACH_HEIGHT(X, u8_i8, true, false)                                                             \
    EACH_HEIGHT(X, i8_i8, true, true)

#define DEFINE(name, rows, b_signed, flip_a)                                                       \
    static void name##_##rows(const gxi_cpu_strip *strip) {                                        \
        multiply_panels(strip, rows, (b_signed) ? GX_I8 : GX_U8, flip_a);                          \
    }
EACH_INSTANCE(DEFINE)

#define ENTRY(name, rows, b_signed, flip_a) [b_signed][flip_a][(rows)-1] = name##_##rows,
static void (*const instances[2][2][MAX_TILE_ROWS])(const gxi_cpu_strip *) = {EACH_INSTANCE(ENTRY)};

static void multiply(const gxi_cpu_strip *strip) {
    instances[strip->b.dtype == GX_I8][strip->flip_a][strip->rows - 1](strip);
}

static const gxi_cpu_kernel kernel = {
    .types = GXI_CPU_INT8_TYPES,
    .strip_rows = MAX_TILE_ROWS,
    .panel_cols = PANEL_COLS,
    .block_k = 2048,
    .n_unit = VEC_WORDS,
    .k_unit = QUAD,
    .packed_size = 1,
    .stage_bytes = 6144,
    .opposite_signs = true,
    .streams = true,
    .a_in_place = true,
    .costs = {.product = 1.0 / 128,
              .min_rows = 2,
              .min_cols = 22,
              .sum = 0.04,
              .strip = 40,
              .a = {0.08, 0.03},
              .b = {0.05, 0.06}},
    .pack_a = gxi_avx512vnni_pack_a,
    .pack_b = gxi_avx512vnni_pack_b,
    .unpack_panel = gxi_avx512vnni_unpack_panel,
    .sum_rows = gxi_avx512vnni_sum_rows,
    .multiply = multiply,
    .epilogue = &gxi_avx512vnni_epilogue,
};

const gxi_gemm_algorithm gxi_cpu_avx512vnni_6x64 = {
    .info = {"cpu.avx512vnni.6x64", MAX_TILE_ROWS, PANEL_COLS, QUAD},
    .schedule = gxi_cpu_schedule_blocked,
    .kernel = &kernel,
};
