/* The parts of a gxi_cpu_kernel around `multiply`, for a set that multiplies quads of bytes. */
#include "cpu/generic/pack.h"
#include "cpu/rows/instances.h"

void OWN(pack_a)(uint8_t *packed, int64_t stride, const gxi_cpu_view *a, int64_t rows, int64_t k,
                 bool flip) {
    pack_a(packed, stride, a, rows, k, flip);
}

void OWN(pack_b)(uint8_t *packed, const gxi_cpu_view *b, int64_t k, int64_t cols) {
    pack_b(packed, b, k, cols);
}

void OWN(unpack_panel)(const gxi_cpu_view *to, const uint8_t *panel, int64_t first, int64_t k,
                       int64_t cols) {

    unpack_panel(*to, panel, first, k, cols);
}

void OWN(sum_rows)(const gxi_cpu_strip *strip, uint32_t *row_sums) {
    sum_rows(strip, row_sums);
}
