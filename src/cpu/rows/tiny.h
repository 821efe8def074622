/* The rows for small products, and batches of them. */
#include "cpu/generic/columns.h"
#include "cpu/rows/instances.h"

#if TILE_VECTORS == 4
#define EACH_WIDTH(X, terms, whole)                                                                \
    X(terms, 1, whole) X(terms, 2, whole) X(terms, 3, whole) X(terms, 4, whole)
#else
#define EACH_WIDTH(X, terms, whole) X(terms, 1, whole) X(terms, 2, whole)
#endif

#define DEFINE_WIDTH(terms, vectors, whole)                                                        \
    static void terms##_##vectors##_##whole(const gxi_cpu_columns *shape, const uint8_t *a,        \
                                            const uint8_t *b, uint8_t *sums, int64_t rows,         \
                                            int64_t words) {                                       \
        multiply_columns(shape, (column_tile){a, b, sums, 0}, rows, words,                         \
                         (column_form){0, vectors, whole, GX_##terms});                            \
    }
#define DEFINE(terms, size, lane, parts)                                                           \
    EACH_WIDTH(DEFINE_WIDTH, terms, 0) EACH_WIDTH(DEFINE_WIDTH, terms, 1)
EACH_TERMS(DEFINE)

#define ENTRY(terms, vectors, whole) terms##_##vectors##_##whole,
#define KERNEL(terms, size, lane, parts)                                                           \
    [GXI_CPU_##terms] = {                                                                          \
        .packer = &OWN(tiles)[GXI_CPU_##terms],                                                    \
        .vectors = TILE_VECTORS,                                                                   \
        .multiply = {{EACH_WIDTH(ENTRY, terms, 0)}, {EACH_WIDTH(ENTRY, terms, 1)}},                \
    },
static const gxi_cpu_column_kernel kernels[] = {EACH_TERMS(KERNEL)};

#define ROW(terms, size, lane, parts)                                                              \
    [GXI_CPU_##terms] = {{NAME_##terms "tiny", MAX_TILE_ROWS / (parts),                            \
                          TILE_VECTORS * VEC_BYTES / (lane), (lane) / (size)},                     \
                         gxi_cpu_schedule_tiny_columns,                                            \
                         NULL,                                                                     \
                         &kernels[GXI_CPU_##terms]},
const gxi_gemm_algorithm OWN(tiny)[] = {EACH_TERMS(ROW)};
