/* Which dtypes multiply which, what they are summed in, and what C and D may be. */
#ifndef GXI_VALIDATE_GEMM_TYPES_H
#define GXI_VALIDATE_GEMM_TYPES_H

#include "core/dtype.h"

typedef struct gxi_gemm_types {
    gxi_dtype_set a, b;
    gx_dtype sum;
    gxi_dtype_set outputs;
} gxi_gemm_types;

/* Refuses a pair that has no row, with those that do. */
gx_status gxi_find_gemm_types(gx_dtype a, gx_dtype b, const gxi_gemm_types **types);

/* Every dtype that some row takes as B. */
gxi_dtype_set gxi_gemm_b_dtypes(void);

#endif
