/* The kernel for tiny matrices. It takes a square of A and one of B at a time, in whichever layout,
 * and turns both into quads in registers. */
#ifndef GXI_CPU_GENERIC_TINY_H
#define GXI_CPU_GENERIC_TINY_H

#include "cpu/generic/quads.h"
#include "cpu/tiny.h"

#define SIDE VEC_WORDS
#define SIDE_QUADS (SIDE / QUAD)

/* The rows of A or the columns of B. One of the strides is 1, unless they are a packed B's, which
 * has a line stride of QUAD and whole vectors of quads. */
typedef struct tiny_lines {
    const uint8_t *data;
    int64_t line_stride, k_stride;
    bool packed;
} tiny_lines;

typedef struct tiny_tile {
    tiny_lines a, b;
    int64_t rows, cols, k;
    uint32_t flip; /* for each quad of A */
} tiny_tile;

/* One step's quads: A's in memory, because a broadcast is then a load and not a shuffle. */
typedef struct tiny_squares {
    uint32_t *a;
    vec b[SIDE_QUADS];
} tiny_squares;

/* Making quads takes as long as multiplying them, so it runs one step ahead. */
typedef struct tiny_pipeline {
    tiny_squares ready;
    uint32_t *spare;
} tiny_pipeline;

typedef vec tiny_buffers[2][SIDE_QUADS];

typedef struct tiny_sums {
    vec dots[SIDE];
    vec of_rows, of_cols; /* of_cols is B's column sums times the `weight` that was asked for */
} tiny_sums;

/* Constants of one instance. */
typedef struct tiny_form {
    int rows; /* at least the tile's */
    bool b_signed;
} tiny_form;

/* The columns of B from `col` on. A packed B is one block of k. */
GXI_INLINE tiny_lines columns_of(const gxi_gemm_problem *problem, const uint8_t *b, int64_t col) {
    const gxi_matrix *matrix = &problem->operand[GXI_B];
    if (!problem->packed_b)
        return (tiny_lines){b + col * matrix->col_stride, matrix->col_stride, matrix->row_stride,
                            false};
    const int64_t first = col - col % PANEL_COLS;
    return (tiny_lines){b + first * (gxi_round_up(problem->k, QUAD) + QUAD) + (col - first) * QUAD,
                        QUAD, gxi_round_up(gxi_min(PANEL_COLS, problem->n - first), VEC_WORDS),
                        true};
}

/* quads[q] gets quad q, counted from `p`, of each line. */
GXI_INLINE void load_square(vec quads[SIDE_QUADS], tiny_lines from, int64_t lines, int64_t p,
                            int64_t depth) {
    if (from.packed) {
        UNROLLED for (int q = 0; q < SIDE_QUADS; q++) quads[q] =
            q * QUAD < depth ? vec_load(from.data + (p + q * QUAD) * from.k_stride) : vec_splat(0);
    } else if (from.k_stride == 1) {
        vec_load_square(quads, from.data + p, from.line_stride, lines, depth);
        vec_transpose_words(quads);
    } else {
        vec_load_square(quads, from.data + p * from.k_stride, from.k_stride, depth, lines);
        vec_zip_quads(quads);
        vec_transpose_lanes(quads);
    }
}

GXI_INLINE void load_squares_of(tiny_squares *to, const tiny_tile *tile, int64_t p, int64_t depth) {
    vec a[SIDE_QUADS];
    load_square(a, tile->a, tile->rows, p, depth);
    UNROLLED for (int q = 0; q < SIDE_QUADS; q++) vec_store(to->a + q * SIDE, a[q] ^ tile->flip);
    load_square(to->b, tile->b, tile->cols, p, depth);
}

GXI_INLINE void load_squares(tiny_squares *to, const tiny_tile *tile, int64_t p) {
    if (p + SIDE <= tile->k)
        load_squares_of(to, tile, p, SIDE);
    else
        load_squares_of(to, tile, p, tile->k - p);
}

GXI_INLINE tiny_pipeline start_pipeline(tiny_buffers buffers, const tiny_tile *tile) {
    tiny_pipeline pipeline = {{.a = (uint32_t *)buffers[0]}, (uint32_t *)buffers[1]};
    __asm__("" : "+r"(pipeline.ready.a)); /* or the compiler would see through to the registers */
    load_squares(&pipeline.ready, tile, 0);
    return pipeline;
}

GXI_INLINE void add_squares(tiny_sums *sums, const tiny_squares *squares, uint32_t weight,
                            tiny_form form) {
    UNROLLED for (int q = 0; q < SIDE_QUADS; q++) {
        const uint32_t *a = squares->a + q * SIDE;
        const vec b = squares->b[q];
        sums->of_rows = vec_dot(sums->of_rows, vec_load(a), vec_splat(QUAD_OF_ONES), form.b_signed);
        if (weight != 0)
            sums->of_cols = vec_dot(sums->of_cols, vec_splat(weight), b, form.b_signed);
        UNROLLED for (int i = 0; i < form.rows; i++) sums->dots[i] =
            vec_dot(sums->dots[i], vec_load_splat(a + i), b, form.b_signed);
    }
}

/* With the batch's `strides` for A and B, it moves `tile` to the next matrix and starts on that. */
GXI_INLINE void tiny_multiply(tiny_sums *sums, tiny_pipeline *pipeline, tiny_tile *tile,
                              const int64_t *strides, uint32_t weight, tiny_form form) {
    sums->of_rows = sums->of_cols = vec_splat(0);
    UNROLLED for (int i = 0; i < form.rows; i++) sums->dots[i] = vec_splat(0);
    int64_t p = 0;
    do {
        const tiny_squares current = pipeline->ready;
        p = p + SIDE < tile->k ? p + SIDE : 0;
        if (p == 0 && strides) {
            tile->a.data += strides[GXI_A];
            tile->b.data += strides[GXI_B];
        }
        if (p != 0 || strides) {
            pipeline->ready.a = pipeline->spare;
            pipeline->spare = current.a;
            load_squares(&pipeline->ready, tile, p);
        }
        add_squares(sums, &current, weight, form);
    } while (p != 0);
}

GXI_INLINE uint32_t flip_for(const gxi_gemm_problem *problem) {
    return problem->operand[GXI_A].dtype == problem->operand[GXI_B].dtype ? QUAD_OF_TOP_BITS : 0;
}

/* A tile of D, at the same place in `count` neighbouring matrices. */
typedef struct tiny_run {
    const uint8_t *a; /* at the tile's first row */
    const uint8_t *b; /* at the matrix's start */
    uint32_t *d;
    int64_t col, rows, cols, count;
} tiny_run;

/* Says so in constants. */
GXI_INLINE tiny_run as_whole_tiles(tiny_run run) {
    run.rows = run.cols = SIDE;
    return run;
}

/* Stores straight from the registers. */
GXI_INLINE void plain_tiles(const gxi_gemm_problem *problem, tiny_run run, tiny_form form) {
    const gxi_matrix *operand = problem->operand;
    const int axis = problem->batch_rank > 0 ? problem->batch_rank - 1 : 0;
    const int64_t strides[] = {operand[GXI_A].batch_stride[axis],
                               operand[GXI_B].batch_stride[axis]};
    const int64_t d_stride = operand[GXI_D].row_stride;
    tiny_tile tile = {{run.a, operand[GXI_A].row_stride, operand[GXI_A].col_stride, false},
                      columns_of(problem, run.b, run.col),
                      run.rows,
                      run.cols,
                      problem->k,
                      flip_for(problem)};
    const uint32_t zero = (uint8_t)problem->a_zero * QUAD_OF_ONES ^ tile.flip;
    tiny_buffers buffers;
    tiny_pipeline pipeline = start_pipeline(buffers, &tile);
    for (;; run.d += operand[GXI_D].batch_stride[axis]) {
        tiny_sums sums;
        const bool is_last = --run.count == 0;
        tiny_multiply(&sums, &pipeline, &tile, is_last ? NULL : strides, zero, form);
        if (zero != 0) {
            UNROLLED for (int i = 0; i < form.rows; i++) sums.dots[i] -= sums.of_cols;
        }
        uint32_t *d = run.d;
        UNROLLED for (int i = 0; i < form.rows; i++, d += d_stride) {
            if (i >= run.rows)
                break;
            vec_store_words(d, sums.dots[i], run.cols);
        }
        if (is_last)
            break;
    }
}

GXI_INLINE vec load_zero_points(const gxi_cpu_view *zeros, int64_t stride, int64_t first,
                                int64_t count) {
    if (zeros->dtype == GX_NO_DTYPE)
        return vec_splat(0);
    if (stride == 0)
        return vec_splat(gxi_cpu_byte_value(*zeros->data, zeros->dtype));
    return vec_widen_bytes(load_line(zeros->data + first * stride, stride, count),
                           zeros->dtype == GX_I8);
}

/* One tile of D, with zero points and the epilogue. */
GXI_INLINE void general_tile(const gxi_gemm_problem *problem, const gxi_cpu_product *product,
                             int64_t row, int64_t col, const gxi_cpu_epilogue *epilogue,
                             tiny_form form) {
    const gxi_cpu_view *a = &product->operand[GXI_A];
    const uint32_t flip = flip_for(problem);
    const gxi_cpu_view *a_zeros = &product->operand[GXI_A_ZERO];
    const gxi_cpu_view *b_zeros = &product->operand[GXI_B_ZERO];
    tiny_tile tile = {{gxi_cpu_at(a, row, 0), a->row_stride, a->col_stride, false},
                      columns_of(problem, product->operand[GXI_B].data, col),
                      gxi_min(SIDE, product->m - row),
                      gxi_min(SIDE, product->n - col),
                      product->k,
                      flip};
    const uint32_t shift = !flip ? 0 : form.b_signed ? 128 : -128;
    const vec a_zero = load_zero_points(a_zeros, a_zeros->row_stride, row, tile.rows) + shift;
    const vec b_zero = load_zero_points(b_zeros, b_zeros->col_stride, col, tile.cols);
    tiny_sums sums;
    tiny_buffers buffers;
    tiny_pipeline pipeline = start_pipeline(buffers, &tile);
    tiny_multiply(&sums, &pipeline, &tile, NULL, QUAD_OF_ONES, form);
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
    const gxi_cpu_view d = gxi_cpu_view_from(&product->operand[GXI_D], row, col);
    gxi_cpu_finish(epilogue, &d, &staged, product, row, tile.rows, col, tile.cols);
}

#endif
