/* One matrix product of a batch, or a part of one, as addresses and byte strides. */
#ifndef GXI_CPU_PRODUCT_H
#define GXI_CPU_PRODUCT_H

#include "core/arithmetic.h"
#include "core/gemm_problem.h"

/* Unoptimised, no constant would be folded. Under a sanitizer, the copies would take minutes to
 * instrument. */
#if defined(__OPTIMIZE__) && !defined(__SANITIZE_ADDRESS__)
#define GXI_INLINE static inline __attribute__((always_inline))
#else
#define GXI_INLINE static inline
#endif
#define GXI_CACHE_LINE 64
/* No tensor has it: bytes become this for a CPU that cannot multiply them exactly. */
#define GX_I16 ((gx_dtype)(GX_C128 + 1))
#define GXI_CPU_DTYPES (GX_C128 + 2)

typedef struct gxi_cpu_view {
    uint8_t *data;
    int64_t row_stride, col_stride; /* in bytes */
    gx_dtype dtype;                 /* GX_NO_DTYPE if absent */
} gxi_cpu_view;

typedef struct gxi_cpu_product {
    int64_t m, n, k;
    /* A scalar zero point is a view with strides of 0. */
    gxi_cpu_view operand[GXI_OPERAND_COUNT];
    gxi_operand operand_end; /* those from here on are not set */
    const gxi_scalar *alpha, *beta;
    const gxi_chain *chain; /* NULL if it has no links */
    /* The views of a packed B and of scales for blocks stay on the whole matrix, and these place
     * the part. */
    int64_t first_k, first_row, first_col;
    uint32_t batched; /* a bit for each operand that has a step */
    int64_t batch_step[GXI_OPERAND_COUNT];
    const int *block_bits; /* if set, the product is one block of k, to be scaled and added to D */
} gxi_cpu_product;

/* Matrix number `index` of the batch. It points into `problem` for its scalars. */
void gxi_cpu_product_init(gxi_cpu_product *product, const gxi_gemm_problem *problem,
                          void *const *data, int64_t index);

/* Moves a whole product on along the last batch axis. The problem has no arrays of pointers. */
GXI_INLINE void gxi_cpu_product_advance(gxi_cpu_product *product) {
    for (uint32_t left = product->batched; left != 0; left &= left - 1) {
        const int operand = __builtin_ctz(left);
        product->operand[operand].data += product->batch_step[operand];
    }
}

/* Shrinks a product to the m x n x k part that starts at (row, col, depth), or what exists of it.
 */
void gxi_cpu_product_narrow(gxi_cpu_product *product, int64_t row, int64_t m, int64_t col,
                            int64_t n, int64_t depth, int64_t k);

/* gx_dtype_size, without the call. */
GXI_INLINE int64_t gxi_cpu_size_of(gx_dtype dtype) {
    static const uint8_t sizes[GXI_CPU_DTYPES] = {
        [GX_NO_DTYPE] = 1, [GX_I8] = 1,   [GX_U8] = 1,    [GX_I32] = 4,  [GX_I64] = 8,
        [GX_E4M3] = 1,     [GX_E5M2] = 1, [GX_F16] = 2,   [GX_BF16] = 2, [GX_F32] = 4,
        [GX_F64] = 8,      [GX_C64] = 8,  [GX_C128] = 16, [GX_I16] = 2};
    return sizes[dtype];
}

/* The bytes that an operand's strides count. */
GXI_INLINE int64_t gxi_cpu_stride_unit(const gxi_gemm_problem *problem, gxi_operand operand) {
    return operand == GXI_B && problem->packed_b ? 1
                                                 : gxi_cpu_size_of(problem->operand[operand].dtype);
}

/* The address is made from integers because it may lie outside every object. */
GXI_INLINE uint8_t *gxi_cpu_moved(const void *base, int64_t offset) {
    return (uint8_t *)((uintptr_t)base + offset); // NOLINT(*-int-to-ptr)
}

GXI_INLINE void prefetch(const void *base, int64_t offset) {
    __builtin_prefetch(gxi_cpu_moved(base, offset), 0, 2);
}

GXI_INLINE uint8_t *gxi_cpu_at(const gxi_cpu_view *view, int64_t row, int64_t col) {
    return view->data + row * view->row_stride + col * view->col_stride;
}

GXI_INLINE gxi_cpu_view gxi_cpu_view_from(const gxi_cpu_view *view, int64_t row, int64_t col) {
    return (gxi_cpu_view){gxi_cpu_at(view, row, col), view->row_stride, view->col_stride,
                          view->dtype};
}

GXI_INLINE gxi_cpu_view gxi_cpu_view_transposed(const gxi_cpu_view *view) {
    return (gxi_cpu_view){view->data, view->col_stride, view->row_stride, view->dtype};
}

GXI_INLINE gxi_cpu_view gxi_cpu_dense_view(void *data, int64_t cols, gx_dtype dtype) {
    const int64_t size = gxi_cpu_size_of(dtype);
    return (gxi_cpu_view){data, cols * size, size, dtype};
}

/* Whether to read a matrix a row at a time, because its rows are the closer dimension. */
GXI_INLINE bool gxi_cpu_by_rows(int64_t row_stride, int64_t col_stride, int64_t rows,
                                int64_t cols) {
    if (row_stride == 1 && col_stride == 1)
        return cols >= rows;
    if (rows == 1 || cols == 1)
        return rows == 1;
    return col_stride == 1 || (row_stride != 1 && gxi_abs(col_stride) <= gxi_abs(row_stride));
}

GXI_INLINE int32_t gxi_cpu_byte_value(uint8_t byte, gx_dtype dtype) {
    const int32_t sign = dtype == GX_I8 ? 0x80 : 0;
    return (byte ^ sign) - sign;
}

/* Whether D is just the sums, as `dtype` and in contiguous rows, so that a kernel can write it. */
static inline bool gxi_cpu_is_sums_as(const gxi_gemm_problem *problem, gx_dtype dtype) {
    const gxi_matrix *d = &problem->operand[GXI_D];
    return d->dtype == dtype && d->col_stride == 1 && gxi_scalar_is(problem->alpha, 1) &&
           !gxi_gemm_has(problem, GXI_C) && !gxi_gemm_has_chain(problem);
}

static inline bool gxi_cpu_has_no_epilogue(const gxi_gemm_problem *problem) {
    return gxi_cpu_is_sums_as(problem, problem->sum);
}

#endif
