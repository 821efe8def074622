/* Runs a chain on a block of sums at a time. The inputs of its links are found first, so that the
 * values can then stay in registers from the first link to the last. */
#ifndef GXI_CPU_GENERIC_CHAIN_H
#define GXI_CPU_GENERIC_CHAIN_H

#include "cpu/generic/activations.h"
#include "cpu/generic/block_scales.h"
#include "cpu/generic/chain_blocks.h"

enum { HELD_ROWS = BLOCK_ROWS / 2, HELD = HELD_ROWS * BLOCK_VECTORS };

typedef struct chain_job {
    const gxi_cpu_product *product;
    gx_dtype stored;
    gxi_constant alpha, beta;
    bool converts_sums; /* from i32 */
    block_source sums, inputs[GXI_MAX_LINKS];
} chain_job;

GXI_INLINE vec splat_value(const void *from, gx_dtype dtype) {
    return splat_step(from, dtype == GX_F32 ? GX_F32 : GX_F64);
}

GXI_INLINE vec select_less(vec a, vec b, vec if_less, vec otherwise, gx_dtype dtype) {
    return vec_select(dtype == GX_I64 ? (vec_i32)((vec_i64)a < (vec_i64)b)
                                      : (vec_i32)((vec_f64)a < (vec_f64)b),
                      if_less, otherwise);
}

/* `op` is a constant. */
GXI_INLINE vec apply_link(gxi_link_op op, vec v, vec input, gx_dtype stored, gx_dtype dtype) {
    const vec_f32 x = (vec_f32)v, y = (vec_f32)input;
    switch (op) {
    case GXI_ADD:
        return dtype == GX_I64 ? (vec)((vec_u64)v + (vec_u64)input) : add(v, input, dtype);
    case GXI_MULTIPLY:
        return dtype == GX_I64 ? (vec)((vec_u64)v * (vec_u64)input)
                               : multiply_parts(v, input, dtype);
    case GXI_AT_LEAST:
        return dtype == GX_F32 ? (vec)vec_max_f32(y, x) : select_less(v, input, input, v, dtype);
    case GXI_AT_MOST:
        return dtype == GX_F32 ? (vec)vec_min_f32(y, x) : select_less(input, v, input, v, dtype);
    case GXI_DIVIDE:
        return (vec)(x / y);
    case GXI_ROUND:
        return round_to_int8(x, y, stored);
    default:
        return dtype == GX_F32 ? (vec)activate_f32(x, op) : (vec)activate_f64((vec_f64)v, op);
    }
}

/* Rows past the last repeat it. */
GXI_INLINE vec input_at(block_source source, const int64_t *rows, int i, bool splats,
                        gx_dtype dtype) {
    const uint8_t *row = source.data + rows[i / BLOCK_VECTORS] * source.row_stride;
    return splats ? splat_value(row, dtype) : vec_load(row + i % BLOCK_VECTORS * VEC_BYTES);
}

GXI_INLINE void apply_to_held(gxi_link_op op, vec *held, block_source input, const int64_t *rows,
                              gx_dtype stored, gx_dtype dtype) {
    if (op > GXI_ROUND) {
        UNROLLED for (int i = 0; i < HELD; i++) held[i] =
            apply_link(op, held[i], held[i], stored, dtype);
    } else if (input.splats) {
        UNROLLED for (int i = 0; i < HELD; i++) held[i] =
            apply_link(op, held[i], input_at(input, rows, i, true, dtype), stored, dtype);
    } else {
        UNROLLED for (int i = 0; i < HELD; i++) held[i] =
            apply_link(op, held[i], input_at(input, rows, i, false, dtype), stored, dtype);
    }
}

/* An alpha of 0 that was read at run time must still hide Inf and NaN in the sums. */
GXI_INLINE void apply_alpha_and_c(const chain_job *job, vec *held, block_source c,
                                  const int64_t *rows, gx_dtype dtype) {
    if (gxi_scalar_is(*job->product->alpha, 0)) {
        UNROLLED for (int i = 0; i < HELD; i++) held[i] = vec_splat(0);
    } else if (!gxi_scalar_is(*job->product->alpha, 1)) {
        UNROLLED for (int i = 0; i < HELD; i++) held[i] =
            apply_link(GXI_MULTIPLY, held[i], splat_value(&job->alpha, dtype), dtype, dtype);
    }
    if (!c.data)
        return;
    UNROLLED for (int i = 0; i < HELD; i++) {
        const vec addend = apply_link(GXI_MULTIPLY, input_at(c, rows, i, c.splats, dtype),
                                      splat_value(&job->beta, dtype), dtype, dtype);
        held[i] = apply_link(GXI_ADD, held[i], addend, dtype, dtype);
    }
}

GXI_INLINE void run_links(const chain_job *job, int64_t first, int64_t last, block results,
                          gx_dtype dtype) {
    const int64_t rows[HELD_ROWS] = {first, gxi_min(first + 1, last), gxi_min(first + 2, last)};
    const gxi_chain *chain = job->product->chain;
    vec held[HELD];
    UNROLLED for (int i = 0; i < HELD; i++) held[i] = input_at(job->sums, rows, i, false, dtype);
    if (dtype == GX_F32 && job->converts_sums) {
        UNROLLED for (int i = 0; i < HELD; i++) held[i] = (vec)to_f32(held[i]);
    }
    for (int link = 0; link < chain->count; link++) {
        const block_source input = job->inputs[link];
#define LINK(op, is_possible)                                                                      \
    case op:                                                                                       \
        if (is_possible)                                                                           \
            apply_to_held(op, held, input, rows, job->stored, dtype);                              \
        break;
        switch (chain->links[link].op) {
            LINK(GXI_ADD, true)
            LINK(GXI_MULTIPLY, true)
            LINK(GXI_AT_LEAST, true)
            LINK(GXI_AT_MOST, true)
            LINK(GXI_DIVIDE, dtype == GX_F32)
            LINK(GXI_ROUND, dtype == GX_F32)
            LINK(GXI_GELU, dtype != GX_I64)
            LINK(GXI_GELU_TANH, dtype != GX_I64)
            LINK(GXI_SILU, dtype != GX_I64)
        default:
            apply_alpha_and_c(job, held, input, rows, dtype);
        }
#undef LINK
    }
    UNROLLED for (int i = 0; i < HELD; i++) results[first + i / BLOCK_VECTORS][i % BLOCK_VECTORS] =
        held[i];
}

GXI_INLINE void run_block(chain_job *job, gxi_cpu_view d, gxi_cpu_view sums, int64_t row,
                          int64_t rows, int64_t col, int64_t cols, gx_dtype dtype) {
    const gxi_cpu_product *product = job->product;
    block staged[GXI_OPERAND_COUNT], results;
    job->converts_sums = dtype == GX_F32 && is_in_place(&sums, cols, GX_I32);
    job->sums = job->converts_sums ? (block_source){sums.data, sums.row_stride, false}
                                   : fetch_block(sums, rows, cols, dtype, staged[GXI_D]);
    for (int i = 0; i < product->chain->count; i++) {
        const gxi_link *link = &product->chain->links[i];
        const int operand = link->op == GXI_ALPHA_AND_C ? GXI_C : link->operand;
        const gxi_cpu_view *view = &product->operand[operand];
        if (!operand)
            job->inputs[i] = (block_source){(const uint8_t *)&link->constant, 0, true};
        else if (view->dtype == GX_NO_DTYPE)
            job->inputs[i] = (block_source){0};
        else
            job->inputs[i] =
                fetch_block(gxi_cpu_view_from(view, row, col), rows, cols, dtype, staged[operand]);
    }
    for (int64_t first = 0; first < rows; first += HELD_ROWS)
        run_links(job, first, rows - 1, results, dtype);
    store_block(d, results, rows, cols, dtype);
}

GXI_INLINE void run_chain_in(gx_dtype dtype, const gxi_cpu_view *d, const gxi_cpu_view *sums,
                             const gxi_cpu_product *product, int64_t row, int64_t rows, int64_t col,
                             int64_t cols) {
    const int64_t width = BLOCK_ROW_BYTES / lane_bytes(dtype);
    chain_job job;
    job.product = product;
    job.stored = d->dtype;
    job.alpha = gxi_constant_of(*product->alpha, dtype);
    job.beta = gxi_constant_of(*product->beta, dtype);
    for (int64_t i = 0; i < rows; i += BLOCK_ROWS)
        for (int64_t j = 0; j < cols; j += width)
            run_block(&job, gxi_cpu_view_from(d, i, j), gxi_cpu_view_from(sums, i, j), row + i,
                      gxi_min(rows - i, BLOCK_ROWS), col + j, gxi_min(cols - j, width), dtype);
}

#define DEFINE_RUN_CHAIN(name)                                                                     \
    void name(const gxi_cpu_view *d, const gxi_cpu_view *sums, const gxi_cpu_product *product,     \
              int64_t row, int64_t rows, int64_t col, int64_t cols) {                              \
        if (product->block_bits)                                                                   \
            add_block(d, sums, product, row, rows, col, cols);                                     \
        else if (product->chain->dtype == GX_F32)                                                  \
            run_chain_in(GX_F32, d, sums, product, row, rows, col, cols);                          \
        else if (product->chain->dtype == GX_F64)                                                  \
            run_chain_in(GX_F64, d, sums, product, row, rows, col, cols);                          \
        else                                                                                       \
            run_chain_in(GX_I64, d, sums, product, row, rows, col, cols);                          \
    }

#endif
