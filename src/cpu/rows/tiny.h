/* The rows for tiny matrices, and batches of them. */
#include "cpu/generic/float_tiny.h"
#include "cpu/rows/instances.h"

#define DEFINE(terms, size, lane, parts)                                                           \
    static __attribute__((noinline)) void column_##terms(const tiny_column *column) {              \
        multiply_column(column, GX_##terms);                                                       \
    }                                                                                              \
    static void multiply_##terms(const gxi_gemm_problem *problem, void *const *data,               \
                                 int64_t first, int64_t count) {                                   \
        multiply_tiny(problem, data, first, count, OWN(tiles)[GXI_CPU_##terms].kernel,             \
                      column_##terms, GX_##terms);                                                 \
    }
EACH_TERMS(DEFINE)

#define KERNEL(terms, size, lane, parts)                                                           \
    [GXI_CPU_##terms] = {                                                                          \
        .types = GXI_CPU_##terms##_TYPES,                                                          \
        .side = TINY_ROWS / (parts),                                                               \
        .packer = &OWN(tiles)[GXI_CPU_##terms],                                                    \
        .tile_cycles = 15,                                                                         \
        .step_cycles = 4.5,                                                                        \
        .multiply = multiply_##terms,                                                              \
    },
static const gxi_cpu_tiny_kernel kernels[] = {EACH_TERMS(KERNEL)};

#define ROW(terms, size, lane, parts)                                                              \
    [GXI_CPU_##                                                                                    \
        terms] = {{NAME_##terms "tiny", TINY_ROWS / (parts), VEC_BYTES / (lane), (lane) / (size)}, \
                  gxi_cpu_schedule_tiny_columns,                                                   \
                  NULL,                                                                            \
                  &kernels[GXI_CPU_##terms]},
const gxi_gemm_algorithm OWN(tiny)[] = {EACH_TERMS(ROW)};
