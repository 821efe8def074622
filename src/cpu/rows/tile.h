/* The main rows: the sums, a step of B and a broadcast of A fill the registers. */
#include "cpu/generic/tile.h"
#include "cpu/rows/instances.h"

#define EACH_HEIGHT_2(X, terms) X(terms, 1) X(terms, 2) X(terms, 3)
#define EACH_HEIGHT_1(X, terms) EACH_HEIGHT_2(X, terms) X(terms, 4) X(terms, 5) X(terms, 6)

#define DEFINE_HEIGHT(terms, rows)                                                                 \
    static void terms##_##rows(const gxi_cpu_strip *strip, int64_t row, int64_t count) {           \
        multiply_tiles(strip, row, count, rows, GX_##terms, false);                                \
    }
#define ENTRY(terms, rows) terms##_##rows,
#define DEFINE(terms, size, lane, parts)                                                           \
    EACH_HEIGHT_##parts(DEFINE_HEIGHT,                                                             \
                        terms) static void multiply_##terms(const gxi_cpu_strip *strip) {          \
        static tile_multiplier *const heights[] = {EACH_HEIGHT_##parts(ENTRY, terms)};             \
        multiply_tall_strip(strip, heights, GXI_COUNT(heights));                                   \
    }
EACH_TERMS(DEFINE)

#define KERNEL(terms, size, lane, parts)                                                           \
    [GXI_CPU_##terms] = {                                                                          \
        COMMON_FIELDS(terms, size),                                                                \
        PANEL_FIELDS(terms, size, lane),                                                           \
        .strip_rows = MAX_TILE_ROWS / (parts),                                                     \
        .stage_bytes = TILE_STAGE_BYTES,                                                           \
        .narrows_to = NARROWED_DTYPE(GX_##terms),                                                  \
        .takes_tall_strips = true,                                                                 \
        .streams = true,                                                                           \
        .a_in_place = true,                                                                        \
        .costs = {.product = NARROWNESS * (size) * (parts) / 128,                                  \
                  .latency = GX_##terms == GX_I16 ? 1 : 4,                                         \
                  .sum = 0.02 * NARROWNESS * (lane),                                               \
                  .strip = 40,                                                                     \
                  .a = COST_OF_PACKING_A(size),                                                    \
                  .b = COST_OF_PACKING_B(size)},                                                   \
    },
static const gxi_cpu_kernel kernels[] = {EACH_TERMS(KERNEL)};

#define ROW(terms, size, lane, parts)                                                              \
    BLOCKED_ROW(terms, TILE_OF_##lane##_##parts, MAX_TILE_ROWS / (parts),                          \
                TILE_VECTORS * VEC_BYTES / (lane), (lane) / (size))
const gxi_gemm_algorithm OWN(tiles)[] = {EACH_TERMS(ROW)};
