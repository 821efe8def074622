#include "cpu/avx512vnni/shared.h"

#include "cpu/generic/epilogue.h"
#include "cpu/generic/pack.h"
#include "cpu/generic/stream.h"

void gxi_avx512vnni_pack_a(uint8_t *packed, int64_t stride, const gxi_cpu_view *a, int64_t rows,
                           int64_t k, bool flip) {
    pack_a(packed, stride, a, rows, k, flip);
}

void gxi_avx512vnni_pack_b(uint8_t *packed, const gxi_cpu_view *b, int64_t k, int64_t cols) {
    pack_b(packed, b, k, cols);
}

void gxi_avx512vnni_unpack_panel(const gxi_cpu_view *to, const uint8_t *panel, int64_t panel_k,
                                 int64_t first, int64_t k, int64_t cols) {
    (void)panel_k;
    unpack_panel(*to, panel, first, k, cols);
}

void gxi_avx512vnni_sum_rows(const gxi_cpu_strip *strip, uint32_t *row_sums) {
    sum_rows(strip, row_sums);
}

const gxi_cpu_epilogue gxi_avx512vnni_epilogue = {
    .subtract_b_zero = subtract_b_zero,
    .finish = finish,
    .run_chain = gxi_cpu_avx512_run_chain,
    .stream = stream,
    .end_streaming = end_streaming,
};
