/* For too few rows to repay packing a B that has n contiguous. */
#include "cpu/generic/sweep.h"
#include "cpu/rows/instances.h"

#define BODY multiply_by_sweeps
#include "cpu/rows/reading_b.h"

enum { BLOCK_BYTES = 4096 }; /* of a row of A */

#define KERNEL(terms, size, lane, parts)                                                           \
    [GXI_CPU_##terms] = {                                                                          \
        COMMON_FIELDS(terms, size),                                                                \
        .strip_rows = GXI_CPU_FEW_ROWS / (parts),                                                  \
        .panel_cols = PANEL_VECTORS * VEC_BYTES / (lane),                                          \
        .block_k = BLOCK_BYTES / (size),                                                           \
        .n_unit = PANEL_VECTORS * VEC_BYTES / (lane),                                              \
        .k_unit = BAND_STEPS * (lane) / (size),                                                    \
        .stage_bytes = SWEEP_BYTES,                                                                \
        .scratch_bytes = SWEEP_BYTES,                                                              \
        .costs = {.product = NARROWNESS * (size) * (parts) / 112,                                  \
                  .latency = 5,                                                                    \
                  .sum = 0.0625 * NARROWNESS * (lane),                                             \
                  .strip = 100,                                                                    \
                  .shared_rows = GXI_CPU_FEW_ROWS,                                                 \
                  .a = COST_OF_PACKING_A(size),                                                    \
                  .b = {0.01 * NARROWNESS * (size)}},                                              \
    },
static const gxi_cpu_kernel kernels[] = {EACH_TERMS(KERNEL)};

#define ROW(terms, size, lane, parts)                                                              \
    BLOCKED_ROW(terms, "sweep", GXI_CPU_FEW_ROWS / (parts), PANEL_VECTORS * VEC_BYTES / (lane),    \
                BAND_STEPS * (lane) / (size))
const gxi_gemm_algorithm OWN(sweeps)[] = {EACH_TERMS(ROW)};
