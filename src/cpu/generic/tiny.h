/* The kernel for tiny matrices. It takes a square of A and one of B at a time, in whichever layout,
 * and turns both into quads in registers. */
#ifndef GXI_CPU_GENERIC_TINY_H
#define GXI_CPU_GENERIC_TINY_H

#include "cpu/generic/quads.h"
#include "cpu/tiny.h"

#define SIDE VEC_WORDS
#define SIDE_QUADS (SIDE / QUAD)

/* The rows of A or the columns of B. One of the strides is 1. */
typedef struct tiny_lines {
    const uint8_t *data;
    int64_t line_stride, k_stride;
} tiny_lines;

typedef struct tiny_tile {
    tiny_lines a, b;
    int64_t rows, cols, k;
    uint32_t flip; /* for each quad of A */
} tiny_tile;

typedef struct tiny_sums {
    vec dots[SIDE];
    vec of_rows, of_cols; /* of_cols is B's column sums times the `weight` that was asked for */
} tiny_sums;

/* Constants of one instance. */
typedef struct tiny_form {
    int rows; /* at least the tile's */
    bool b_signed;
} tiny_form;

/* quads[q] gets quad q, counted from `p`, of each line. */
GXI_INLINE void load_square(vec quads[SIDE_QUADS], tiny_lines from, int64_t lines, int64_t p,
                            int64_t depth) {
    if (from.k_stride == 1) {
        vec_load_square(quads, from.data + p, from.line_stride, lines, depth);
        vec_transpose_words(quads);
    } else {
        vec_load_square(quads, from.data + p * from.k_stride, from.k_stride, depth, lines);
        vec_zip_quads(quads);
        vec_transpose_lanes(quads);
    }
}

GXI_INLINE void tiny_step(tiny_sums *sums, const tiny_tile *tile, int64_t p, int64_t depth,
                          uint32_t weight, tiny_form form) {
    vec a[SIDE_QUADS];
    vec b[SIDE_QUADS];
    _Alignas(VEC_BYTES) uint32_t a_quads[SIDE_QUADS][SIDE];
    load_square(a, tile->a, tile->rows, p, depth);
    UNROLLED for (int q = 0; q < SIDE_QUADS; q++) vec_store(a_quads[q], a[q] ^ tile->flip);
    /* Broadcasts are loads if they come from memory, but shuffles if the compiler sees through. */
    __asm__("" : "+m"(a_quads));
    load_square(b, tile->b, tile->cols, p, depth);
    UNROLLED for (int q = 0; q < SIDE_QUADS; q++) {
        sums->of_rows =
            vec_dot(sums->of_rows, a[q] ^ tile->flip, vec_splat(QUAD_OF_ONES), form.b_signed);
        sums->of_cols = vec_dot(sums->of_cols, vec_splat(weight), b[q], form.b_signed);
        UNROLLED for (int i = 0; i < form.rows; i++) sums->dots[i] =
            vec_dot(sums->dots[i], vec_splat(a_quads[q][i]), b[q], form.b_signed);
    }
}

GXI_INLINE void tiny_multiply(tiny_sums *sums, const tiny_tile *tile, uint32_t weight,
                              tiny_form form) {
    sums->of_rows = sums->of_cols = vec_splat(0);
    UNROLLED for (int i = 0; i < form.rows; i++) sums->dots[i] = vec_splat(0);
    int64_t p = 0;
    for (; p + SIDE <= tile->k; p += SIDE)
        tiny_step(sums, tile, p, SIDE, weight, form);
    if (p < tile->k)
        tiny_step(sums, tile, p, tile->k - p, weight, form);
}

GXI_INLINE uint32_t flip_for(const gxi_gemm_problem *problem) {
    return problem->operand[GXI_A].dtype == problem->operand[GXI_B].dtype ? QUAD_OF_TOP_BITS : 0;
}

/* One tile of D in each of `count` matrices, straight from the registers. */
GXI_INLINE void plain_tiles(const gxi_gemm_problem *problem, const uint8_t *a, const uint8_t *b,
                            uint32_t *d, int64_t count, int64_t rows, int64_t cols,
                            tiny_form form) {
    const gxi_matrix *operand = problem->operand;
    const int axis = problem->batch_rank > 0 ? problem->batch_rank - 1 : 0;
    const int64_t d_stride = operand[GXI_D].row_stride;
    tiny_tile tile = {{a, operand[GXI_A].row_stride, operand[GXI_A].col_stride},
                      {b, operand[GXI_B].col_stride, operand[GXI_B].row_stride},
                      rows,
                      cols,
                      problem->k,
                      flip_for(problem)};
    const uint32_t zero = (uint8_t)problem->a_zero * QUAD_OF_ONES ^ tile.flip;
    for (;;) {
        tiny_sums sums;
        tiny_multiply(&sums, &tile, zero, form);
        UNROLLED for (int i = 0; i < form.rows; i++) {
            if (i >= rows)
                break;
            vec_store_words(d + i * d_stride, sums.dots[i] - sums.of_cols, cols);
        }
        if (--count == 0)
            break;
        tile.a.data += operand[GXI_A].batch_stride[axis];
        tile.b.data += operand[GXI_B].batch_stride[axis];
        d += operand[GXI_D].batch_stride[axis];
    }
}

GXI_INLINE vec load_zero_points(const gxi_cpu_view *zeros, int64_t stride, int64_t first,
                                int64_t count) {
    if (zeros->dtype == GX_NO_DTYPE)
        return vec_splat(0);
    if (stride == 0)
        return vec_splat(gxi_cpu_byte_value(*zeros->data, zeros->dtype));
    const uint32_t sign = zeros->dtype == GX_I8 ? 0x80 : 0;
    return (vec_widen_bytes(load_line(zeros->data + first * stride, stride, count)) ^ sign) - sign;
}

/* One tile of D, with zero points and the epilogue. */
GXI_INLINE void general_tile(const gxi_cpu_product *product, uint32_t flip, int64_t row,
                             int64_t col, const gxi_cpu_epilogue *epilogue, tiny_form form) {
    const gxi_cpu_view *a = &product->operand[GXI_A];
    const gxi_cpu_view *b = &product->operand[GXI_B];
    const gxi_cpu_view *a_zeros = &product->operand[GXI_A_ZERO];
    const gxi_cpu_view *b_zeros = &product->operand[GXI_B_ZERO];
    const tiny_tile tile = {{gxi_cpu_at(a, row, 0), a->row_stride, a->col_stride},
                            {gxi_cpu_at(b, 0, col), b->col_stride, b->row_stride},
                            gxi_min(SIDE, product->m - row),
                            gxi_min(SIDE, product->n - col),
                            product->k,
                            flip};
    const uint32_t shift = !flip ? 0 : form.b_signed ? 128 : -128;
    const vec a_zero = load_zero_points(a_zeros, a_zeros->row_stride, row, tile.rows) + shift;
    const vec b_zero = load_zero_points(b_zeros, b_zeros->col_stride, col, tile.cols);
    tiny_sums sums;
    tiny_multiply(&sums, &tile, QUAD_OF_ONES, form);
    /* The zeros that pad k were flipped too. */
    const uint32_t padding = (uint32_t)(-tile.k & (SIDE - 1));
    _Alignas(VEC_BYTES) uint32_t factors[2][SIDE];
    vec_store(factors[0], a_zero);
    vec_store(factors[1], sums.of_rows - padding * shift - (uint32_t)tile.k * a_zero);
    __asm__("" : "+m"(factors));
    vec stage[SIDE];
    UNROLLED for (int i = 0; i < form.rows; i++) stage[i] =
        sums.dots[i] - factors[0][i] * sums.of_cols - factors[1][i] * b_zero;

    const gxi_cpu_view staged = gxi_cpu_dense_view(stage, SIDE, GX_I32);
    const gxi_cpu_view c = gxi_cpu_view_from(&product->operand[GXI_C], row, col);
    const gxi_cpu_view d = gxi_cpu_view_from(&product->operand[GXI_D], row, col);
    epilogue->finish(&d, product->alpha, &staged, product->beta, &c, tile.rows, tile.cols);
}

#endif
