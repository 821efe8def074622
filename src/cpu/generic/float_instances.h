/* Macros that list the float bodies' instances. `terms` is F32, F64, C64, C128 or BF16. */
#ifndef GXI_CPU_GENERIC_FLOAT_INSTANCES_H
#define GXI_CPU_GENERIC_FLOAT_INSTANCES_H

#include "cpu/generic/convert.h"

/* X(terms, bytes in a term, bytes in a lane, real rows for each row) */
#define EACH_FMA_TERMS(X) X(F32, 4, 4, 1) X(F64, 8, 8, 1) X(C64, 8, 8, 2) X(C128, 16, 16, 2)
#define EACH_TERMS(X) EACH_FMA_TERMS(X) X(BF16, 2, 4, 1)

/* X(source, terms) for everything that becomes these terms. */
#define EACH_F32_READING(X)                                                                        \
    X(F32, F32) X(F16, F32) X(BF16, F32) X(I8, F32) X(E4M3, F32) X(E5M2, F32)
#define EACH_BF16_READING(X) X(BF16, BF16) X(I8, BF16) X(E4M3, BF16) X(E5M2, BF16)
#define EACH_F64_READING(X) X(F64, F64)
#define EACH_C64_READING(X) X(C64, C64)
#define EACH_C128_READING(X) X(C128, C128)

#define READING(source, terms) ((reading){GX_##source, GX_##terms})

/* The row whose kernel is in the file's `kernels`. The rest is its gx_algorithm_info. */
#define BLOCKED_ROW(terms, ...)                                                                    \
    [GXI_CPU_##terms] = {{__VA_ARGS__}, gxi_cpu_schedule_blocked, NULL, &kernels[GXI_CPU_##terms]}

/* A kernel's pack_a and pack_b, from float_pack.h. */
#define PACK_A_CASE(source, terms)                                                                 \
    if (a->dtype == GX_##source)                                                                   \
        pack_rows(packed, stride, a, rows, k, READING(source, terms));
#define PACK_B_CASE(source, terms)                                                                 \
    if (b->dtype == GX_##source)                                                                   \
        pack_panels(packed, b, k, cols, READING(source, terms));
#define DEFINE_PACK_A(name, terms)                                                                 \
    void name(uint8_t *packed, int64_t stride, const gxi_cpu_view *a, int64_t rows, int64_t k,     \
              bool flip) {                                                                         \
        (void)flip;                                                                                \
        EACH_##terms##_READING(PACK_A_CASE)                                                        \
    }
#define DEFINE_PACK_B(name, terms)                                                                 \
    void name(uint8_t *packed, const gxi_cpu_view *b, int64_t k, int64_t cols) {                   \
        EACH_##terms##_READING(PACK_B_CASE)                                                        \
    }

#endif
