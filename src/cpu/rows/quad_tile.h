/* The main row for quads of bytes. */
#include "cpu/generic/quads.h"
#include "cpu/generic/tile.h"
#include "cpu/rows/instances.h"

#define EACH_HEIGHT(X, name, b_signed, flip_a)                                                     \
    X(name, 1, b_signed, flip_a)                                                                   \
    X(name, 2, b_signed, flip_a)                                                                   \
    X(name, 3, b_signed, flip_a)                                                                   \
    X(name, 4, b_signed, flip_a)                                                                   \
    X(name, 5, b_signed, flip_a)                                                                   \
    X(name, 6, b_signed, flip_a)
#define EACH_INSTANCE(X)                                                                           \
    EACH_HEIGHT(X, u8_b, false, false)                                                             \
    EACH_HEIGHT(X, u8_b_flipping, false, true)                                                     \
    EACH_HEIGHT(X, i8_b, true, false)                                                              \
    EACH_HEIGHT(X, i8_b_flipping, true, true)

#define DEFINE(name, rows, b_signed, flip_a)                                                       \
    static void name##_##rows(const gxi_cpu_strip *strip, int64_t row, int64_t count) {            \
        multiply_tiles(strip, row, count, rows, (b_signed) ? GX_I8 : GX_U8, flip_a);               \
    }
EACH_INSTANCE(DEFINE)

#define ENTRY(name, rows, b_signed, flip_a) [b_signed][flip_a][(rows)-1] = name##_##rows,
static tile_multiplier *const instances[2][2][MAX_TILE_ROWS] = {EACH_INSTANCE(ENTRY)};

static void multiply(const gxi_cpu_strip *strip) {
    multiply_tall_strip(strip, instances[strip->b.dtype == GX_I8][strip->flip_a], MAX_TILE_ROWS);
}

static const gxi_cpu_kernel kernel = {
    QUAD_PANEL_FIELDS(SET),
    .strip_rows = MAX_TILE_ROWS,
    .stage_bytes = TILE_STAGE_BYTES,
    .signs = VEC_DOT_SIGNS,
    .takes_tall_strips = true,
    .streams = true,
    .a_in_place = true,
    .costs = {.product = NARROWNESS / 128,
              .min_rows = 2,
              .min_cols = 30 / NARROWNESS,
              .latency = 1,
              .sum = 0.05 * NARROWNESS,
              .strip = 40,
              .a = COST_OF_PACKING_A(1),
              .b = COST_OF_PACKING_B(1)},
    .multiply = multiply,
};

const gxi_gemm_algorithm OWN(tiles)[] = {{
    .info = {NAME("." TILE_OF_4_1), MAX_TILE_ROWS, TILE_VECTORS *VEC_WORDS, QUAD},
    .schedule = gxi_cpu_schedule_blocked,
    .kernel = &kernel,
}};
