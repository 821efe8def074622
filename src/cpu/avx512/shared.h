/* What the AVX-512 float rows have in common: the parts of a gxi_cpu_kernel around `multiply`. */
#ifndef GXI_CPU_AVX512_SHARED_H
#define GXI_CPU_AVX512_SHARED_H

#include "cpu/avx512/vec.h"

#include "cpu/generic/float_instances.h"

#define DECLARE_PACKS(terms, size, lane, parts)                                                    \
    void gxi_avx512_pack_a_##terms(uint8_t *packed, int64_t stride, const gxi_cpu_view *a,         \
                                   int64_t rows, int64_t k, bool flip);                            \
    void gxi_avx512_pack_b_##terms(uint8_t *packed, const gxi_cpu_view *b, int64_t k, int64_t cols);
EACH_TERMS(DECLARE_PACKS)

extern const gxi_cpu_epilogue gxi_avx512_epilogue;

#endif
