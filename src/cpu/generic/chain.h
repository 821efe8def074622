/* Runs a chain on a block of sums at a time. The inputs of its links are found first, so that the
 * values can then stay in registers from the first link to the last. */
#ifndef GXI_CPU_GENERIC_CHAIN_H
#define GXI_CPU_GENERIC_CHAIN_H

#include "cpu/generic/activations.h"
#include "cpu/generic/block_scales.h"
#include "cpu/generic/chain_blocks.h"

enum { HELD_ROWS = BLOCK_ROWS / 2, HELD = HELD_ROWS * BLOCK_VECTORS };

/* The links that do anything, with their inputs from some row and column on. */
typedef struct chain_job {
    const gxi_cpu_product *product;
    gx_dtype stored;
    bool converts_sums; /* from i32 */
    block_source sums;
    int count;
    struct job_link {
        gxi_link_op op;
        block_source input;
    } links[GXI_MAX_LINKS];
} chain_job;

/* Some rows of a block. Those past the last repeat it. */
typedef struct held_place {
    int64_t rows[HELD_ROWS];
    int64_t byte; /* where the block starts in each */
} held_place;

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

GXI_INLINE vec input_at(block_source source, const held_place *at, int i, bool splats,
                        gx_dtype dtype) {
    const uint8_t *row = source.data + at->rows[i / BLOCK_VECTORS] * source.row_stride;
    return splats ? splat_value(row, dtype)
                  : vec_load(row + at->byte + i % BLOCK_VECTORS * VEC_BYTES);
}

GXI_INLINE void apply_to_held(gxi_link_op op, vec *held, block_source input, const held_place *at,
                              gx_dtype stored, gx_dtype dtype) {
    if (op > GXI_ROUND) {
        UNROLLED for (int i = 0; i < HELD; i++) held[i] =
            apply_link(op, held[i], held[i], stored, dtype);
    } else if (input.splats) {
        UNROLLED for (int i = 0; i < HELD; i++) held[i] =
            apply_link(op, held[i], input_at(input, at, i, true, dtype), stored, dtype);
    } else {
        UNROLLED for (int i = 0; i < HELD; i++) held[i] =
            apply_link(op, held[i], input_at(input, at, i, false, dtype), stored, dtype);
    }
}

/* An alpha of 0 that was read at run time must still hide Inf and NaN in the sums. */
GXI_INLINE void apply_alpha_and_c(const chain_job *job, vec *held, block_source c,
                                  const held_place *at, gx_dtype dtype) {
    const gxi_constant alpha = gxi_constant_of(*job->product->alpha, dtype);
    const gxi_constant beta = gxi_constant_of(*job->product->beta, dtype);
    if (gxi_scalar_is(*job->product->alpha, 0)) {
        UNROLLED for (int i = 0; i < HELD; i++) held[i] = vec_splat(0);
    } else if (!gxi_scalar_is(*job->product->alpha, 1)) {
        UNROLLED for (int i = 0; i < HELD; i++) held[i] =
            apply_link(GXI_MULTIPLY, held[i], splat_value(&alpha, dtype), dtype, dtype);
    }
    if (!c.data)
        return;
    UNROLLED for (int i = 0; i < HELD; i++) {
        const vec addend = apply_link(GXI_MULTIPLY, input_at(c, at, i, c.splats, dtype),
                                      splat_value(&beta, dtype), dtype, dtype);
        held[i] = apply_link(GXI_ADD, held[i], addend, dtype, dtype);
    }
}

GXI_INLINE void run_links(const chain_job *job, const held_place *at, uint8_t *to,
                          int64_t row_stride, gx_dtype dtype) {
    vec held[HELD];
    UNROLLED for (int i = 0; i < HELD; i++) held[i] = input_at(job->sums, at, i, false, dtype);
    if (dtype == GX_F32 && job->converts_sums) {
        UNROLLED for (int i = 0; i < HELD; i++) held[i] = (vec)to_f32(held[i]);
    }
    for (const struct job_link *link = job->links; link < job->links + job->count; link++) {
        const block_source input = link->input;
#define LINK(op, is_possible)                                                                      \
    case op:                                                                                       \
        if (is_possible)                                                                           \
            apply_to_held(op, held, input, at, job->stored, dtype);                                \
        break;
        switch (link->op) {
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
            apply_alpha_and_c(job, held, input, at, dtype);
        }
#undef LINK
    }
    UNROLLED for (int i = 0; i < HELD; i++) vec_store(
        to + at->rows[i / BLOCK_VECTORS] * row_stride + at->byte + i % BLOCK_VECTORS * VEC_BYTES,
        held[i]);
}

/* On whole blocks, `bytes` of each row. */
GXI_INLINE void run_rows_in(gx_dtype dtype, const chain_job *job, int64_t rows, int64_t bytes,
                            uint8_t *to, int64_t row_stride) {
    for (int64_t first = 0; first < rows; first += HELD_ROWS) {
        held_place at = {{first, gxi_min(first + 1, rows - 1), gxi_min(first + 2, rows - 1)}, 0};
        for (; at.byte < bytes; at.byte += BLOCK_ROW_BYTES)
            run_links(job, &at, to, row_stride, dtype);
    }
}

/* Not inline, so that the loop has the registers to itself. */
static __attribute__((noinline)) void run_rows(const chain_job *job, int64_t rows, int64_t bytes,
                                               uint8_t *to, int64_t row_stride) {
    if (job->product->chain->dtype == GX_F32)
        run_rows_in(GX_F32, job, rows, bytes, to, row_stride);
    else if (job->product->chain->dtype == GX_F64)
        run_rows_in(GX_F64, job, rows, bytes, to, row_stride);
    else
        run_rows_in(GX_I64, job, rows, bytes, to, row_stride);
}

/* A part of the product. */
typedef struct chain_part {
    gxi_cpu_view d, sums;
    int64_t row, rows, col, cols;
} chain_part;

/* With `staged`, the part is one block. Without, it fails unless all can be read in place. */
GXI_INLINE bool find_source(gxi_cpu_view from, const chain_part *part, block staged,
                            block_source *source, gx_dtype dtype) {
    if (!staged && !is_in_place(&from, part->cols, dtype))
        return false;
    *source = fetch_block(from, part->rows, part->cols, dtype, staged);
    return true;
}

GXI_INLINE bool find_sources(chain_job *job, const chain_part *part, block *staged,
                             gx_dtype dtype) {
    const gxi_cpu_product *product = job->product;
    job->converts_sums = dtype == GX_F32 && is_in_place(&part->sums, part->cols, GX_I32);
    job->sums = (block_source){part->sums.data, part->sums.row_stride, false};
    if (!job->converts_sums &&
        !find_source(part->sums, part, staged ? staged[GXI_D] : NULL, &job->sums, dtype))
        return false;
    struct job_link *next = job->links;
    for (const gxi_link *link = product->chain->links;
         link < product->chain->links + product->chain->count; link++) {
        const int operand = link->op == GXI_ALPHA_AND_C ? GXI_C : link->operand;
        const gxi_cpu_view *view = &product->operand[operand];
        *next = (struct job_link){link->op,
                                  {operand ? NULL : (const uint8_t *)&link->constant, 0, true}};
        if (operand && view->dtype != GX_NO_DTYPE &&
            !find_source(gxi_cpu_view_from(view, part->row, part->col), part,
                         staged ? staged[operand] : NULL, &next->input, dtype))
            return false;
        next += next->input.data || !gxi_scalar_is(*product->alpha, 1);
    }
    job->count = (int)(next - job->links);
    return true;
}

GXI_INLINE void run_blocks_in(gx_dtype dtype, chain_job *job, const chain_part *all) {
    const int64_t width = BLOCK_ROW_BYTES / lane_bytes(dtype);
    block staged[GXI_OPERAND_COUNT], results;
    for (int64_t i = 0; i < all->rows; i += BLOCK_ROWS) {
        for (int64_t j = 0; j < all->cols; j += width) {
            const chain_part part = {gxi_cpu_view_from(&all->d, i, j),
                                     gxi_cpu_view_from(&all->sums, i, j),
                                     all->row + i,
                                     gxi_min(all->rows - i, BLOCK_ROWS),
                                     all->col + j,
                                     gxi_min(all->cols - j, width)};
            find_sources(job, &part, staged, dtype);
            run_rows(job, part.rows, BLOCK_ROW_BYTES, (uint8_t *)results, BLOCK_ROW_BYTES);
            store_block(part.d, results, part.rows, part.cols, dtype);
        }
    }
}

/* For any dtypes and strides. */
static __attribute__((noinline)) void run_blocks(chain_job *job, const chain_part *all) {
    if (job->product->chain->dtype == GX_F32)
        run_blocks_in(GX_F32, job, all);
    else if (job->product->chain->dtype == GX_F64)
        run_blocks_in(GX_F64, job, all);
    else
        run_blocks_in(GX_I64, job, all);
}

/* Where nothing needs converting, the sources are found once for all blocks. */
GXI_INLINE void run_chain(const gxi_cpu_product *product, chain_part part) {
    chain_job job;
    job.product = product;
    job.stored = part.d.dtype;
    if (product->chain->dtype == GX_F32 && part.d.col_stride == WORD &&
        is_in_place(&part.d, part.cols, GX_F32) && find_sources(&job, &part, NULL, GX_F32))
        run_rows(&job, part.rows, part.cols * WORD, part.d.data, part.d.row_stride);
    else
        run_blocks(&job,
                   &(chain_part){part.d, part.sums, part.row, part.rows, part.col, part.cols});
}

#endif
