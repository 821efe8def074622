#include "cpu/avx512/shared.h"

#include "cpu/generic/float_epilogue.h"
#include "cpu/generic/float_pack.h"
#include "cpu/generic/stream.h"

#define DEFINE(terms, size, lane, parts)                                                           \
    DEFINE_PACK_A(gxi_avx512_pack_a_##terms, terms)                                                \
    DEFINE_PACK_B(gxi_avx512_pack_b_##terms, terms)
EACH_TERMS(DEFINE)

const gxi_cpu_epilogue gxi_avx512_epilogue = {
    .finish = finish_floats,
    .run_chain = gxi_cpu_avx512_run_chain,
    .stream = stream,
    .end_streaming = end_streaming,
};
