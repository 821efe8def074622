/* What a set's rows have in common: the parts of a gxi_cpu_kernel around `multiply`. */
#include "cpu/generic/epilogue.h"
#include "cpu/generic/float_epilogue.h"
#include "cpu/generic/float_pack.h"
#include "cpu/rows/instances.h"

#ifdef VEC_STREAMS_LINES
#include "cpu/generic/stream.h"
#define STREAMING .stream = stream, .end_streaming = end_streaming
#else
#define STREAMING .stream = NULL
#endif

#define PACK_A_CASE(source, terms)                                                                 \
    if (a->dtype == GX_##source)                                                                   \
        pack_rows(packed, stride, a, rows, k, READING(source, terms));
#define PACK_B_CASE(source, terms)                                                                 \
    if (b->dtype == GX_##source)                                                                   \
        pack_panels(packed, b, k, cols, READING(source, terms));
#define DEFINE(terms, size, lane, parts)                                                           \
    void OWN(pack_a_##terms)(uint8_t * packed, int64_t stride, const gxi_cpu_view *a,              \
                             int64_t rows, int64_t k, bool flip) {                                 \
        (void)flip;                                                                                \
        EACH_##terms##_READING(PACK_A_CASE)                                                        \
    }                                                                                              \
    void OWN(pack_b_##terms)(uint8_t * packed, const gxi_cpu_view *b, int64_t k, int64_t cols) {   \
        EACH_##terms##_READING(PACK_B_CASE)                                                        \
    }
EACH_TERMS(DEFINE)

void OWN(sum_rows)(const gxi_cpu_strip *strip, uint32_t *row_sums) {
    for (int64_t i = 0; i < strip->rows; i++)
        row_sums[i] = vec_sum(sum_pairs(strip->a + i * strip->a_stride, VEC_BYTES,
                                        gxi_ceil_div(strip->k, terms_per_vector(GX_I16))));
}

const gxi_cpu_epilogue OWN(integer_epilogue) = {
    .subtract_b_zero = subtract_b_zero, .finish = finish, .run_chain = OWN(run_chain), STREAMING};
const gxi_cpu_epilogue OWN(float_epilogue) = {
    .finish = finish_floats, .run_chain = OWN(run_chain), STREAMING};
