/* What the AVX-512 VNNI rows have in common: the parts of a gxi_cpu_kernel around `multiply`. */
#ifndef GXI_CPU_AVX512VNNI_SHARED_H
#define GXI_CPU_AVX512VNNI_SHARED_H

#include "cpu/avx512/vec.h"
#include "cpu/kernel.h"

void gxi_avx512vnni_pack_a(uint8_t *packed, int64_t stride, const gxi_cpu_view *a, int64_t rows,
                           int64_t k, bool flip);
void gxi_avx512vnni_pack_b(uint8_t *packed, const gxi_cpu_view *b, int64_t k, int64_t cols);
void gxi_avx512vnni_unpack_panel(const gxi_cpu_view *to, const uint8_t *panel, int64_t panel_k,
                                 int64_t first, int64_t k, int64_t cols);
void gxi_avx512vnni_sum_rows(const gxi_cpu_strip *strip, uint32_t *row_sums);
extern const gxi_cpu_epilogue gxi_avx512vnni_epilogue;

#endif
