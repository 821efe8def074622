/* The kernel for tiny matrices: a few rows by one vector of sums. It reads A and B in place
 * where it can, at any strides, and otherwise packs them on the stack. */
#ifndef GXI_CPU_GENERIC_FLOAT_TINY_H
#define GXI_CPU_GENERIC_FLOAT_TINY_H

#include "cpu/generic/terms.h"
#include "cpu/tiny.h"

#define TINY_ROWS 8 /* real ones: enough to hide the latency of a multiply-add */
#define MATRICES_AHEAD 2
#define CACHED_BYTES (256 << 10) /* of one operand's batch */

/* All rows of A times one vector of B's columns. Strides are in bytes. */
typedef struct tiny_column {
    const uint8_t *a, *b;
    uint8_t *sums;
    int64_t a_stride, sums_stride;
    int64_t a_step, b_step; /* from one step of k to the next */
    int64_t rows, steps, words;
    bool conjugate_a, conjugate_b;
} tiny_column;

GXI_INLINE void tiny_rows(const tiny_column *column, int rows, int64_t words, gx_dtype terms) {
    const int real_rows = rows * parts_of(terms);
    vec sums[TINY_ROWS];
    UNROLLED for (int i = 0; i < real_rows; i++) sums[i] = vec_splat(0);
    for (int64_t step = 0; step < column->steps; step++) {
        const uint8_t *a = column->a + step * column->a_step;
        const vec b = load_items(column->b + step * column->b_step, WORD, WORD, words, VEC_WORDS);
        UNROLLED for (int i = 0; i < real_rows; i++) sums[i] = vec_multiply_add(
            sums[i], splat_step(real_row(a, column->a_stride, i, terms), terms), b, terms);
    }
    UNROLLED for (int i = 0; i < rows; i++) {
        if (is_complex(terms))
            sums[i] = join_parts(sums[2 * i], sums[2 * i + 1], column->conjugate_a,
                                 column->conjugate_b, terms);
        vec_store_bytes(column->sums + i * column->sums_stride, sums[i], words * WORD);
    }
}

GXI_INLINE void multiply_column(const tiny_column *given, gx_dtype terms) {
    tiny_column column = *given; /* a copy, which stores to the sums cannot alias */
    const int most = TINY_ROWS / parts_of(terms);
    for (; column.rows >= most; column.rows -= most) {
        if (column.words == VEC_WORDS)
            tiny_rows(&column, most, VEC_WORDS, terms);
        else
            tiny_rows(&column, most, column.words, terms);
        column.a += most * column.a_stride;
        column.sums += most * column.sums_stride;
    }
    UNROLLED for (int rows = 1; rows < TINY_ROWS; rows++) if (rows < most && column.rows == rows)
        tiny_rows(&column, rows, column.words, terms);
}

/* The matrix at a batch offset, which is in elements, or in bytes for a packed B. */
GXI_INLINE gxi_cpu_view view_of(const gxi_gemm_problem *problem, void *const *data,
                                gxi_operand operand, int64_t offset) {
    const gxi_matrix *matrix = &problem->operand[operand];
    const int64_t size = gxi_cpu_stride_unit(problem, operand);
    return (gxi_cpu_view){(uint8_t *)data[operand] + size * offset, size * matrix->row_stride,
                          size * matrix->col_stride, matrix->dtype};
}

static __attribute__((noinline)) void finish_column(const gxi_gemm_problem *problem,
                                                    void *const *data, int64_t index, vec *stage,
                                                    int64_t col, int64_t cols,
                                                    const gxi_cpu_epilogue *epilogue) {
    const gxi_cpu_view sums = {(uint8_t *)stage, VEC_BYTES, gxi_cpu_size_of(problem->sum),
                               problem->sum};
    gxi_cpu_view d = view_of(problem, data, GXI_D, gxi_gemm_batch_offset(problem, GXI_D, index));
    d.data = gxi_cpu_at(&d, 0, col);
    if (gxi_gemm_has_chain(problem)) {
        gxi_cpu_product product;
        gxi_cpu_product_init(&product, problem, data, index);
        epilogue->run_chain(&d, &sums, &product, 0, problem->m, col, cols);
        return;
    }
    gxi_cpu_view c = {.data = d.data};
    if (gxi_gemm_has(problem, GXI_C))
        c = view_of(problem, data, GXI_C, gxi_gemm_batch_offset(problem, GXI_C, index));
    c.data = gxi_cpu_at(&c, 0, col);
    epilogue->finish(&d, &problem->alpha, &sums, &problem->beta, &c, problem->m, cols);
}

/* The distance between the matrices of a batch that is worth prefetching; else 0. */
GXI_INLINE int64_t bytes_to_prefetch(const gxi_gemm_problem *problem, gxi_operand operand,
                                     int axis) {
    const gxi_matrix *matrix = &problem->operand[operand];
    const int64_t size = gxi_cpu_size_of(matrix->dtype);
    const int64_t bytes = size * gxi_gemm_rows(problem, operand) * gxi_gemm_cols(problem, operand);
    const int64_t apart = matrix->batch_stride[axis] * gxi_cpu_stride_unit(problem, operand);
    return problem->batch * bytes > CACHED_BYTES && apart <= 2 * bytes ? apart : 0;
}

GXI_INLINE void prefetch_matrix(const uint8_t *current, int64_t apart) {
    for (int64_t line = 0; line < apart; line += GXI_CACHE_LINE)
        prefetch(current, MATRICES_AHEAD * apart + line);
}

/* A gxi_cpu_tiny_kernel's `multiply`. `packer` lends its packs and its epilogue, and `by_column` is
 * an instance of multiply_column. */
GXI_INLINE void multiply_tiny(const gxi_gemm_problem *problem, void *const *data, int64_t first,
                              int64_t count, const gxi_cpu_kernel *packer,
                              void (*by_column)(const tiny_column *), gx_dtype terms) {
    const gxi_matrix *operand = problem->operand;
    const int axis = problem->batch_rank > 0 ? problem->batch_rank - 1 : 0;
    const int64_t lane = lane_bytes(terms);
    const int64_t lanes = lanes_of(terms);
    const int64_t per_step = terms_per_step(terms);
    const bool a_in_place =
        gxi_cpu_tiny_reads_in_place(problem, GXI_A, operand[GXI_A].dtype == terms, per_step);
    const bool b_in_place =
        gxi_cpu_tiny_reads_in_place(problem, GXI_B, operand[GXI_B].dtype == terms, per_step);
    const bool direct = gxi_cpu_has_no_epilogue(problem);
    vec packed_a[GXI_CPU_TINY_SIDE][GXI_CPU_TINY_K_BYTES / VEC_BYTES];
    vec packed_b[GXI_CPU_TINY_K_BYTES / WORD + 1]; /* integers have column sums */
    vec stage[GXI_CPU_TINY_SIDE];

    int64_t offset[GXI_D + 1];
    UNROLLED for (gxi_operand which = GXI_A; which <= GXI_D; which++) offset[which] =
        first == 0 ? 0 : gxi_gemm_batch_offset(problem, which, first);
    tiny_column column = {.rows = problem->m,
                          .steps = gxi_ceil_div(problem->k, per_step),
                          .conjugate_a = operand[GXI_A].conjugated,
                          .conjugate_b = operand[GXI_B].conjugated};
    /* A masked load or store that misses the cache is several times slower than a whole one. */
    int64_t ahead[GXI_D + 1] = {0};
    if (count > MATRICES_AHEAD &&
        (problem->n % lanes != 0 || problem->m % (TINY_ROWS / parts_of(terms)) != 0 ||
         !b_in_place)) {
        UNROLLED for (gxi_operand which = GXI_A; which <= GXI_D; which++) ahead[which] =
            bytes_to_prefetch(problem, which, axis);
    }
    for (int64_t index = first; index < first + count; index++) {
        const gxi_cpu_view a = view_of(problem, data, GXI_A, offset[GXI_A]);
        const gxi_cpu_view b = view_of(problem, data, GXI_B, offset[GXI_B]);
        const gxi_cpu_view d = view_of(problem, data, GXI_D, offset[GXI_D]);
        prefetch_matrix(a.data, ahead[GXI_A]);
        prefetch_matrix(b.data, ahead[GXI_B]);
        prefetch_matrix(d.data, ahead[GXI_D]);
        if (!a_in_place)
            packer->pack_a((uint8_t *)packed_a, sizeof packed_a[0], &a, problem->m, problem->k,
                           false);
        column.a = a_in_place ? a.data : (uint8_t *)packed_a;
        column.a_stride = a_in_place ? a.row_stride : (int64_t)sizeof packed_a[0];
        column.a_step = a_in_place ? per_step * a.col_stride : lane;
        for (int64_t col = 0; col < problem->n; col += lanes) {
            const int64_t cols = gxi_min(lanes, problem->n - col);
            if (problem->packed_b) {
                const int64_t panel = col - col % (PANEL_VECTORS * lanes);
                column.b = b.data + (panel * column.steps + col - panel) * lane;
                column.b_step =
                    gxi_min(PANEL_VECTORS, gxi_ceil_div(problem->n - panel, lanes)) * VEC_BYTES;
            } else {
                const gxi_cpu_view part = gxi_cpu_view_from(&b, 0, col);
                if (!b_in_place)
                    packer->pack_b((uint8_t *)packed_b, &part, problem->k, cols);
                column.b = b_in_place ? part.data : (uint8_t *)packed_b;
                column.b_step = b_in_place ? b.row_stride : VEC_BYTES;
            }
            column.words = cols * (lane / WORD);
            column.sums = direct ? gxi_cpu_at(&d, 0, col) : (uint8_t *)stage;
            column.sums_stride = direct ? d.row_stride : VEC_BYTES;
            by_column(&column);
            if (!direct)
                finish_column(problem, data, index, stage, col, cols, packer->epilogue);
        }
        UNROLLED for (gxi_operand which = GXI_A; which <= GXI_D; which++) offset[which] +=
            operand[which].batch_stride[axis];
    }
}

#endif
