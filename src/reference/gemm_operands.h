/* A GEMM's tensors as the caller gave them, for the reference and the verifier. Nothing here
 * depends on normalisation, so a fault in that step cannot hide from them. */
#ifndef GXI_REFERENCE_GEMM_OPERANDS_H
#define GXI_REFERENCE_GEMM_OPERANDS_H

#include "core/gemm_problem.h"

typedef struct gxi_ref_gemm {
    int64_t batch, m, n, k; /* k is 0 when alpha is */
    gxi_scalar alpha, beta; /* beta is 0 when there is no C */
    gx_dtype a_dtype, b_dtype, sum;
    bool conjugate_a, conjugate_b, tf32;
    const gx_gemm_desc *desc;
    const gx_step *layernorm; /* NULL if it has none */
    gx_dtype
        chain; /* what its scales, bias and steps are computed in; GX_NO_DTYPE if it has none */
    /* Each has D's rank, and stride 0 where it broadcasts. One that is absent or not to be read is
     * a broadcast zero. */
    gx_tensor operand[GXI_OPERAND_COUNT];
    bool pointers[GXI_OPERAND_COUNT], quads[GXI_OPERAND_COUNT];
} gxi_ref_gemm;

typedef struct gxi_ref_matrix {
    void *data;
    gx_dtype dtype;
    int64_t row_stride, col_stride;
    bool row_quads, col_quads; /* under int8x4, the stride along k moves four neighbours at once */
} gxi_ref_matrix;

/* Validates `desc`, whose tensors must be in host memory. An empty D gives a batch of 0. */
gx_status gxi_ref_gemm_open(const gx_gemm_desc *desc, gxi_ref_gemm *gemm);

/* The matrix of `operand` that belongs to D's matrix number `batch`. */
gxi_ref_matrix gxi_ref_gemm_matrix(const gxi_ref_gemm *gemm, gxi_operand operand, int64_t batch);

static inline gxi_ref_matrix gxi_ref_transposed(gxi_ref_matrix matrix) {
    return (gxi_ref_matrix){matrix.data,       matrix.dtype,     matrix.col_stride,
                            matrix.row_stride, matrix.col_quads, matrix.row_quads};
}

static inline int64_t gxi_ref_offset(int64_t index, int64_t stride, bool in_quads) {
    return in_quads ? index / 4 * stride + index % 4 : index * stride;
}

/* An element of an integer matrix. */
static inline int64_t gxi_ref_load(const gxi_ref_matrix *matrix, int64_t row, int64_t col) {
    const int64_t at = gxi_ref_offset(row, matrix->row_stride, matrix->row_quads) +
                       gxi_ref_offset(col, matrix->col_stride, matrix->col_quads);
    switch (matrix->dtype) {
    case GX_I8:
        return ((const int8_t *)matrix->data)[at];
    case GX_U8:
        return ((const uint8_t *)matrix->data)[at];
    case GX_I32:
        return ((const int32_t *)matrix->data)[at];
    default:
        return ((const int64_t *)matrix->data)[at];
    }
}

/* Keeps the low bits. */
static inline void gxi_ref_store(const gxi_ref_matrix *matrix, int64_t row, int64_t col,
                                 int64_t value) {
    const int64_t at = row * matrix->row_stride + col * matrix->col_stride;
    if (matrix->dtype == GX_I64)
        ((int64_t *)matrix->data)[at] = value;
    else if (matrix->dtype == GX_I32)
        ((int32_t *)matrix->data)[at] = (int32_t)value;
    else
        ((uint8_t *)matrix->data)[at] = (uint8_t)value;
}

/* What an i32 or i64 keeps of `value`. */
static inline int64_t gxi_ref_wrap(uint64_t value, gx_dtype dtype) {
    return dtype == GX_I32 ? (int32_t)(uint32_t)value : (int64_t)value;
}

#endif
