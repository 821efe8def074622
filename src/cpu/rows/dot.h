/* For too few rows to repay packing a B that has k contiguous. */
#include "cpu/generic/dot.h"
#include "cpu/rows/instances.h"

#define BODY multiply_by_dots
#include "cpu/rows/reading_b.h"

enum { FLOAT_BLOCK_BYTES = 16384 }; /* of a row of A */

#define KERNEL(terms, size, lane, parts)                                                           \
    [GXI_CPU_##terms] = {                                                                          \
        COMMON_FIELDS(terms, size),                                                                \
        .strip_rows = GXI_CPU_FEW_ROWS / (parts),                                                  \
        .panel_cols = DOT_SUMS_BYTES / (lane),                                                     \
        .block_k = (GX_##terms == GX_I16 ? DOT_INTEGER_BLOCK_BYTES : FLOAT_BLOCK_BYTES) / (size),  \
        .strip_bytes = DOT_STRIP_BYTES,                                                            \
        .least_block_k = DOT_LEAST_BYTES / (size),                                                 \
        .n_unit = DOT_COLS,                                                                        \
        .k_unit = VEC_BYTES / (size),                                                              \
        .stage_bytes = 8192,                                                                       \
        .a_in_place = true,                                                                        \
        .rereads_a = true,                                                                         \
        .sums_in_parts = true,                                                                     \
        .scratch_bytes = sizeof(dot_scratch),                                                      \
        .costs = {.product = NARROWNESS * (size) * (parts) / 116,                                  \
                  .min_rows = 2.0 / (parts),                                                       \
                  .sum = 1.6,                                                                      \
                  .strip = 100,                                                                    \
                  .shared_rows = DOT_ROWS,                                                         \
                  .a = COST_OF_PACKING_A(size),                                                    \
                  .b = {[true] = 0.005 * NARROWNESS * (size)}},                                    \
    },
static const gxi_cpu_kernel kernels[] = {EACH_TERMS(KERNEL)};

#define ROW(terms, size, lane, parts)                                                              \
    BLOCKED_ROW(terms, "dot", DOT_ROWS / (parts), DOT_SUMS_BYTES / (lane), VEC_BYTES / (size))
const gxi_gemm_algorithm OWN(dots)[] = {EACH_TERMS(ROW)};
