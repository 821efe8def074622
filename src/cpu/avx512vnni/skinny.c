/* cpu.avx512vnni.dot and cpu.avx512vnni.sweep: too few rows to repay packing B. */
#include "cpu/avx512vnni/shared.h"

#include "cpu/generic/dot.h"
#include "cpu/generic/sweep.h"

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
    .types = GXI_CPU_INT8_TYPES,
    .strip_rows = GXI_CPU_MAX_STRIP_ROWS,
    .panel_cols = VEC_WORDS,
    .block_k = DOT_INT8_BLOCK_K,
    .strip_bytes = DOT_STRIP_BYTES,
    .least_block_k = DOT_LEAST_BYTES,
    .n_unit = DOT_COLS,
    .k_unit = VEC_BYTES,
    .packed_size = 1,
    .stage_bytes = 8192,
    .scratch_bytes = sizeof(dot_scratch),
    .opposite_signs = true,
    .costs = {.product = 1.0 / 116,
              .min_rows = 2,
              .sum = 2,
              .strip = 100,
              .a = {0.08, 0.03},
              .b = {[true] = 0.005}},
    .pack_a = gxi_avx512vnni_pack_a,
    .sum_rows = gxi_avx512vnni_sum_rows,
    .multiply = multiply_dot,
    .epilogue = &gxi_avx512vnni_epilogue,
};

static const gxi_cpu_kernel sweep = {
    .types = GXI_CPU_INT8_TYPES,
    .strip_rows = GXI_CPU_MAX_STRIP_ROWS,
    .panel_cols = PANEL_COLS,
    .block_k = 4096,
    .n_unit = PANEL_COLS,
    .k_unit = BAND_STEPS * QUAD,
    .packed_size = 1,
    .stage_bytes = SWEEP_BYTES,
    .scratch_bytes = SWEEP_BYTES,
    .opposite_signs = true,
    .costs = {.product = 1.0 / 112,
              .latency = 4.5,
              .sum = 0.25,
              .strip = 100,
              .a = {0.08, 0.03},
              .b = {0.015}},
    .pack_a = gxi_avx512vnni_pack_a,
    .sum_rows = gxi_avx512vnni_sum_rows,
    .multiply = multiply_sweep,
    .epilogue = &gxi_avx512vnni_epilogue,
};

const gxi_gemm_algorithm gxi_cpu_avx512vnni_dot = {
    .info = {"cpu.avx512vnni.dot", DOT_ROWS, VEC_WORDS, VEC_BYTES},
    .schedule = gxi_cpu_schedule_blocked,
    .kernel = &dot,
};

const gxi_gemm_algorithm gxi_cpu_avx512vnni_sweep = {
    .info = {"cpu.avx512vnni.sweep", GXI_CPU_MAX_STRIP_ROWS, PANEL_COLS, BAND_STEPS *QUAD},
    .schedule = gxi_cpu_schedule_blocked,
    .kernel = &sweep,
};
