#ifndef GXI_CPU_WORDS_H
#define GXI_CPU_WORDS_H

#include "core/backend.h"

/* A gxi_backend's `transpose_words`. */
gx_status gxi_cpu_transpose_words(gx_context *context, const gxi_gemm_problem *problem,
                                  const void *from, void *to, int64_t pitch, gx_stream stream);

#endif
