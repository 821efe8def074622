/* For quads of bytes, and too few rows to repay packing B. */
#include "cpu/generic/dot.h"
#include "cpu/generic/sweep.h"
#include "cpu/rows/instances.h"

static void multiply_dot(const gxi_cpu_strip *strip) {
    if (strip->b.dtype == GX_I8)
        multiply_by_dots(strip, (reading){GX_I8, GX_I8});
    else
        multiply_by_dots(strip, (reading){GX_U8, GX_U8});
}

static void multiply_sweep(const gxi_cpu_strip *strip) {
    if (strip->b.dtype == GX_I8)
        multiply_by_sweeps(strip, (reading){GX_I8, GX_I8});
    else
        multiply_by_sweeps(strip, (reading){GX_U8, GX_U8});
}

static const gxi_cpu_kernel dot = {
    QUAD_FIELDS(SET),
    .strip_rows = GXI_CPU_FEW_ROWS,
    .panel_cols = DOT_SUMS_BYTES / WORD,
    .block_k = DOT_INTEGER_BLOCK_BYTES,
    .strip_bytes = DOT_STRIP_BYTES,
    .least_block_k = DOT_LEAST_BYTES,
    .n_unit = DOT_COLS,
    .k_unit = VEC_BYTES,
    .stage_bytes = 8192,
    .scratch_bytes = sizeof(dot_scratch),
    .signs = VEC_DOT_SIGNS,
    .costs = {.product = NARROWNESS / 116,
              .min_rows = 2,
              .sum = 1.4,
              .strip = 100,
              .a = COST_OF_PACKING_A(1),
              .b = {[true] = 0.005 * NARROWNESS}},
    .multiply = multiply_dot,
};

static const gxi_cpu_kernel sweep = {
    QUAD_FIELDS(SET),
    .strip_rows = GXI_CPU_FEW_ROWS,
    .panel_cols = PANEL_COLS,
    .block_k = 4096,
    .n_unit = PANEL_COLS,
    .k_unit = BAND_STEPS * QUAD,
    .stage_bytes = SWEEP_BYTES,
    .scratch_bytes = SWEEP_BYTES,
    .signs = VEC_DOT_SIGNS,
    .costs = {.product = NARROWNESS / 112,
              .latency = 2.5,
              .sum = 0.25 * NARROWNESS,
              .strip = 100,
              .a = COST_OF_PACKING_A(1),
              .b = {0.01 * NARROWNESS}},
    .multiply = multiply_sweep,
};

const gxi_gemm_algorithm OWN(dots)[] = {{
    .info = {NAME(".dot"), DOT_ROWS, DOT_SUMS_BYTES / WORD, VEC_BYTES},
    .schedule = gxi_cpu_schedule_blocked,
    .kernel = &dot,
}};

const gxi_gemm_algorithm OWN(sweeps)[] = {{
    .info = {NAME(".sweep"), GXI_CPU_FEW_ROWS, PANEL_COLS, BAND_STEPS *QUAD},
    .schedule = gxi_cpu_schedule_blocked,
    .kernel = &sweep,
}};
