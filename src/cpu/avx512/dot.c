/* The float rows for too few rows to repay packing a B that has k contiguous. */
#include "cpu/avx512/shared.h"

#include "cpu/generic/dot.h"

#define DEFINE_INSTANCE(source, terms)                                                             \
    static __attribute__((noinline)) void source##_as_##terms(const gxi_cpu_strip *strip) {        \
        multiply_by_dots(strip, READING(source, terms));                                           \
    }
#define DEFINE_INSTANCES(terms, size, lane, parts) EACH_##terms##_READING(DEFINE_INSTANCE)
EACH_TERMS(DEFINE_INSTANCES)

#define CASE(source, terms)                                                                        \
    if (strip->b.dtype == GX_##source)                                                             \
        source##_as_##terms(strip);
#define DEFINE_MULTIPLY(terms, size, lane, parts)                                                  \
    static void multiply_##terms(const gxi_cpu_strip *strip) {                                     \
        EACH_##terms##_READING(CASE)                                                               \
    }
EACH_TERMS(DEFINE_MULTIPLY)

enum { BLOCK_BYTES = 16384 }; /* of a row of A */

#define KERNEL(terms, size, lane, parts)                                                           \
    [GXI_CPU_##terms] = {                                                                          \
        .types = GXI_CPU_##terms##_TYPES,                                                          \
        .strip_rows = GXI_CPU_MAX_STRIP_ROWS / (parts),                                            \
        .panel_cols = VEC_BYTES / (lane),                                                          \
        .block_k = BLOCK_BYTES / (size),                                                           \
        .strip_bytes = DOT_STRIP_BYTES,                                                            \
        .least_block_k = DOT_LEAST_BYTES / (size),                                                 \
        .n_unit = DOT_COLS,                                                                        \
        .k_unit = VEC_BYTES / (size),                                                              \
        .stage_bytes = 8192,                                                                       \
        .scratch_bytes = sizeof(dot_scratch),                                                      \
        .costs = {.product = (size) * (parts) / 116.0,                                             \
                  .min_rows = 2.0 / (parts),                                                       \
                  .sum = 2,                                                                        \
                  .strip = 100,                                                                    \
                  .shared_rows = DOT_ROWS,                                                         \
                  .a = {0.08 * (size), 0.03 * (size)},                                             \
                  .b = {[true] = 0.005 * (size)}},                                                 \
        .packed_size = (size),                                                                     \
        .pack_a = gxi_avx512_pack_a_##terms,                                                       \
        .multiply = multiply_##terms,                                                              \
        .epilogue = &gxi_avx512_epilogue,                                                          \
    },
static const gxi_cpu_kernel kernels[] = {EACH_TERMS(KERNEL)};

const gxi_gemm_algorithm gxi_cpu_avx512_dots[] = {
    BLOCKED_ROW(F32, "cpu.avx512.f32.dot", 6, 16, 16),
    BLOCKED_ROW(F64, "cpu.avx512.f64.dot", 6, 8, 8),
    BLOCKED_ROW(C64, "cpu.avx512.c64.dot", 3, 8, 8),
    BLOCKED_ROW(C128, "cpu.avx512.c128.dot", 3, 4, 4),
    BLOCKED_ROW(BF16, "cpu.avx512bf16.bf16.dot", 6, 16, 32),
};
