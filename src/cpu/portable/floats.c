/* The float kernels for any CPU: two real rows by four vectors, which fits 16 registers. */
#include "cpu/portable/vec.h"

#include "cpu/generic/float_epilogue.h"
#include "cpu/generic/float_instances.h"
#include "cpu/generic/float_pack.h"
#include "cpu/generic/tile.h"

enum { REAL_ROWS = 2, BLOCK_K = 256 };

static const gxi_cpu_epilogue epilogue = {.finish = finish_floats,
                                          .run_chain = gxi_cpu_portable_run_chain};

GXI_INLINE void multiply(const gxi_cpu_strip *strip, gx_dtype terms) {
    if (is_complex(terms) || strip->rows == 1)
        multiply_panels(strip, 1, terms, false);
    else
        multiply_panels(strip, REAL_ROWS, terms, false);
}

#define DEFINE_MULTIPLY(terms, size, lane, parts)                                                  \
    static void multiply_##terms(const gxi_cpu_strip *strip) {                                     \
        multiply(strip, GX_##terms);                                                               \
    }
#define PACK_A(terms, size, lane, parts) static DEFINE_PACK_A(pack_a_##terms, terms)
#define PACK_B(terms, size, lane, parts) static DEFINE_PACK_B(pack_b_##terms, terms)
EACH_FMA_TERMS(DEFINE_MULTIPLY)
EACH_FMA_TERMS(PACK_A)
EACH_FMA_TERMS(PACK_B)

#define KERNEL(terms, size, lane, parts)                                                           \
    [GXI_CPU_##terms] = {                                                                          \
        .types = GXI_CPU_##terms##_TYPES,                                                          \
        .strip_rows = REAL_ROWS / (parts),                                                         \
        .panel_cols = PANEL_VECTORS * VEC_BYTES / (lane),                                          \
        .block_k = BLOCK_K,                                                                        \
        .n_unit = VEC_BYTES / (lane),                                                              \
        .k_unit = 1,                                                                               \
        .packed_size = (size),                                                                     \
        .stage_bytes = 4096,                                                                       \
        .a_in_place = true,                                                                        \
        .costs = {.product = (size) * (parts) / 24.0,                                              \
                  .sum = 1,                                                                        \
                  .strip = 100,                                                                    \
                  .a = {1.5, 1},                                                                   \
                  .b = {1, 1.5}},                                                                  \
        .pack_a = pack_a_##terms,                                                                  \
        .pack_b = pack_b_##terms,                                                                  \
        .multiply = multiply_##terms,                                                              \
        .epilogue = &epilogue,                                                                     \
    },
static const gxi_cpu_kernel kernels[] = {EACH_FMA_TERMS(KERNEL)};

const gxi_gemm_algorithm gxi_cpu_portable_floats[] = {
    BLOCKED_ROW(F32, "cpu.portable.f32.2x16", 2, 16, 1),
    BLOCKED_ROW(F64, "cpu.portable.f64.2x8", 2, 8, 1),
    BLOCKED_ROW(C64, "cpu.portable.c64.1x8", 1, 8, 1),
    BLOCKED_ROW(C128, "cpu.portable.c128.1x4", 1, 4, 1),
};
