/* How much memory a copy of a tensor needs. */
#ifndef GXI_TUNING_SPAN_H
#define GXI_TUNING_SPAN_H

#include "core/gemm_problem.h"

enum { GXI_KEPT_ALIGNMENT = 16 };

/* A block that is aligned to that, and where in it the tensor has the alignment that it has now. */
typedef struct gxi_span {
    size_t bytes, offset;
} gxi_span;

/* Of a resolved tensor. */
gxi_span gxi_span_of(const gx_tensor *view);

/* As gxi_gemm_resolve_given, but an array of pointers becomes a strided batch with room for each
 * matrix, and a tensor in int8x4 becomes one with the same span. */
gx_status gxi_view_in_memory(const gx_gemm_desc *desc, gxi_operand operand, gx_tensor *view);

#endif
