/* The integer GEMM. */
#ifndef GXI_REFERENCE_GEMM_REFERENCE_H
#define GXI_REFERENCE_GEMM_REFERENCE_H

#include "reference/gemm_operands.h"

/* Receives the right value of one element of D. Any status but GX_OK ends the walk. */
typedef gx_status (*gxi_ref_visitor)(const gxi_ref_matrix *d, int64_t batch, int64_t row,
                                     int64_t col, int64_t value);

/* Computes rows [first_row, end_row) of D's matrix number `batch`, straight from the formula. */
gx_status gxi_ref_gemm_rows(const gxi_ref_gemm *gemm, int64_t batch, int64_t first_row,
                            int64_t end_row, gxi_ref_visitor visit);

#endif
