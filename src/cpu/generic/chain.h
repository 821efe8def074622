/* Runs a chain on a block of sums at a time. The inputs of its links are found first, so that the
 * values can then stay in registers from the first link to the last. */
#ifndef GXI_CPU_GENERIC_CHAIN_H
#define GXI_CPU_GENERIC_CHAIN_H

#include "cpu/generic/block_scales.h"
#include "cpu/generic/chain_blocks.h"
#include "cpu/generic/links.h"

enum { HELD = BLOCK_ROWS / 2 * BLOCK_VECTORS };

/* Constants. The vectors that are held make rows of a block's width, or of one vector. */
typedef struct holding {
    gx_dtype dtype;
    int width;
} holding;

/* The links that do anything, with their inputs from some row and column on. */
typedef struct chain_job {
    const gxi_cpu_product *product;
    gx_dtype stored;
    bool converts_sums; /* from i32 */
    block_source sums;
    gxi_cpu_view results; /* with contiguous rows: D, or a block of the chain's dtype */
    int count;
    struct job_link {
        gxi_link_op op;
        block_source input;
    } links[GXI_MAX_LINKS];
} chain_job;

/* Where the held vectors lie. Rows past the last repeat it. */
typedef struct held_place {
    int64_t rows[HELD];
    int64_t byte;  /* where they start in each */
    int64_t words; /* of each that exist */
} held_place;

GXI_INLINE vec input_at(block_source source, const held_place *at, int i, bool splats,
                        holding how) {
    const uint8_t *row = source.data + at->rows[i / how.width] * source.row_stride;
    return splats ? splat_value(row, how.dtype)
                  : vec_load(row + at->byte + i % how.width * VEC_BYTES);
}

GXI_INLINE void apply_input(gxi_link_op op, vec *held, block_source input, const held_place *at,
                            gx_dtype stored, holding how) {
    UNROLLED for (int i = 0; i < HELD; i++) held[i] =
        apply_link(op, held[i], input_at(input, at, i, input.splats, how), stored, how.dtype);
}

/* Each branch makes the source's form constant. One that all rows share is loaded only once. */
GXI_INLINE void apply_to_held(gxi_link_op op, vec *held, block_source input, const held_place *at,
                              gx_dtype stored, holding how) {
    const bool is_shared = how.dtype == GX_F32 && input.row_stride == 0;
    if (op > GXI_ROUND) {
        UNROLLED for (int i = 0; i < HELD; i++) held[i] =
            apply_link(op, held[i], held[i], stored, how.dtype);
    } else if (is_shared && input.splats) {
        apply_input(op, held, (block_source){input.data, 0, true}, at, stored, how);
    } else if (is_shared) {
        apply_input(op, held, (block_source){input.data, 0, false}, at, stored, how);
    } else if (input.splats) {
        apply_input(op, held, (block_source){input.data, input.row_stride, true}, at, stored, how);
    } else {
        apply_input(op, held, (block_source){input.data, input.row_stride, false}, at, stored, how);
    }
}

/* An alpha of 0 that was read at run time must still hide Inf and NaN in the sums. */
GXI_INLINE void apply_alpha_and_c(const chain_job *job, vec *held, block_source c,
                                  const held_place *at, holding how) {
    const gx_dtype dtype = how.dtype;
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
        const vec addend = apply_link(GXI_MULTIPLY, input_at(c, at, i, c.splats, how),
                                      splat_value(&beta, dtype), dtype, dtype);
        held[i] = apply_link(GXI_ADD, held[i], addend, dtype, dtype);
    }
}

/* Of the first `words` of a row, those in one vector. */
GXI_INLINE int64_t words_in(int64_t words, int vector) {
    return gxi_min(gxi_max(words - vector * VEC_WORDS, 0), VEC_WORDS);
}

GXI_INLINE void store_held_as(gx_dtype stored, gxi_cpu_view to, const vec *held,
                              const held_place *at, int64_t words, holding how) {
    const int64_t counts[BLOCK_VECTORS] = {words_in(words, 0), words_in(words, 1),
                                           words_in(words, 2), words_in(words, 3)};
    const int height = HELD / how.width;
    UNROLLED for (int i = 0; i < height; i++)
        store_row(to.data + at->rows[i] * to.row_stride + at->byte / WORD * gxi_cpu_size_of(stored),
                  held + i * how.width, (row_form){how.width, stored, false}, counts);
}

GXI_INLINE bool is_stored_from_registers(gx_dtype dtype) {
    return dtype == GX_F32 || dtype == GX_BF16 || dtype == GX_F16 || is_int8(dtype);
}

GXI_INLINE void store_held(gxi_cpu_view to, const vec *held, const held_place *at, int64_t words,
                           holding how) {
    if (how.dtype != GX_F32 || to.dtype == GX_F32)
        store_held_as(GX_F32, to, held, at, words, how);
    else if (to.dtype == GX_BF16)
        store_held_as(GX_BF16, to, held, at, words, how);
    else if (to.dtype == GX_F16)
        store_held_as(GX_F16, to, held, at, words, how);
    else
        store_held_as(GX_I8, to, held, at, words, how);
}

GXI_INLINE void run_links(const chain_job *job, const held_place *at, holding how) {
    const gx_dtype dtype = how.dtype;
    const bool is_whole = dtype != GX_F32 || at->words == how.width * VEC_WORDS;
    vec held[HELD];
    if (is_whole) {
        UNROLLED for (int i = 0; i < HELD; i++) held[i] = input_at(job->sums, at, i, false, how);
    } else {
        UNROLLED for (int i = 0; i < HELD; i++) held[i] =
            vec_load_words(job->sums.data + at->rows[i / how.width] * job->sums.row_stride +
                               at->byte + i % how.width * VEC_BYTES,
                           words_in(at->words, i % how.width));
    }
    if (dtype == GX_F32 && job->converts_sums) {
        UNROLLED for (int i = 0; i < HELD; i++) held[i] = (vec)to_f32(held[i]);
    }
    for (const struct job_link *link = job->links; link < job->links + job->count; link++) {
        const block_source input = link->input;
#define LINK(op, is_possible)                                                                      \
    case op:                                                                                       \
        if (is_possible)                                                                           \
            apply_to_held(op, held, input, at, job->stored, how);                                  \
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
            apply_alpha_and_c(job, held, input, at, how);
        }
#undef LINK
    }
    if (is_whole)
        store_held(job->results, held, at, how.width * VEC_WORDS, how);
    else
        store_held(job->results, held, at, at->words, how);
}

/* On words `first` to `end` - 1 of each row. */
GXI_INLINE void run_rows_as(holding how, const chain_job *job, int64_t rows, int64_t first,
                            int64_t end) {
    const int height = HELD / how.width;
    for (int64_t row = 0; row < rows; row += height) {
        held_place at;
        UNROLLED for (int i = 0; i < height; i++) at.rows[i] = gxi_min(row + i, rows - 1);
        for (int64_t word = first; word < end; word += how.width * VEC_WORDS) {
            at.byte = word * WORD;
            at.words = gxi_min(end - word, how.width * VEC_WORDS);
            run_links(job, &at, how);
        }
    }
}

/* These are not inline, so that each loop has the registers to itself. */
static __attribute__((noinline)) void run_wide_rows(const chain_job *job, int64_t rows,
                                                    int64_t words) {
    if (job->product->chain->dtype == GX_F32)
        run_rows_as((holding){GX_F32, BLOCK_VECTORS}, job, rows, 0, words);
    else if (job->product->chain->dtype == GX_F64)
        run_rows_as((holding){GX_F64, BLOCK_VECTORS}, job, rows, 0, words);
    else
        run_rows_as((holding){GX_I64, BLOCK_VECTORS}, job, rows, 0, words);
}

static __attribute__((noinline)) void run_narrow_rows(const chain_job *job, int64_t rows,
                                                      int64_t first, int64_t end) {
    run_rows_as((holding){GX_F32, 1}, job, rows, first, end);
}

/* What is left after whole blocks goes in whichever form repeats fewer vectors. */
GXI_INLINE void run_f32_rows(const chain_job *job, int64_t rows, int64_t cols) {
    const int64_t rest = cols % BLOCK_WORDS;
    const bool ends_narrow = gxi_ceil_div(rest, VEC_WORDS) * gxi_ceil_div(rows, HELD) <
                             gxi_ceil_div(rows, HELD / BLOCK_VECTORS);
    const int64_t wide = ends_narrow ? cols - rest : cols;
    if (wide > 0)
        run_wide_rows(job, rows, wide);
    if (wide < cols)
        run_narrow_rows(job, rows, wide, cols);
}

/* A part of the product. */
typedef struct chain_part {
    gxi_cpu_view d, sums;
    int64_t row, rows, col, cols;
} chain_part;

GXI_INLINE int operand_of(const gxi_link *link) {
    return link->op == GXI_ALPHA_AND_C ? GXI_C : link->operand;
}

/* The part is one block, or a piece of the quick columns. */
GXI_INLINE void find_sources(chain_job *job, const chain_part *part, block *staged,
                             gx_dtype dtype) {
    const gxi_cpu_product *product = job->product;
    job->converts_sums = dtype == GX_F32 && part->sums.dtype == GX_I32;
    job->sums = dtype == GX_F32 && part->sums.col_stride == WORD
                    ? (block_source){part->sums.data, part->sums.row_stride, false}
                    : fetch_block(part->sums, part->rows, part->cols, dtype, staged[GXI_D]);
    struct job_link *next = job->links;
    for (const gxi_link *link = product->chain->links;
         link < product->chain->links + product->chain->count; link++) {
        const int operand = operand_of(link);
        const gxi_cpu_view *view = &product->operand[operand];
        *next = (struct job_link){link->op,
                                  {operand ? NULL : (const uint8_t *)&link->constant, 0, true}};
        if (operand && view->dtype != GX_NO_DTYPE)
            next->input = fetch_block(gxi_cpu_view_from(view, part->row, part->col), part->rows,
                                      part->cols, dtype, staged[operand]);
        next += next->input.data || !gxi_scalar_is(*product->alpha, 1);
    }
    job->count = (int)(next - job->links);
}

GXI_INLINE chain_part piece_of(const chain_part *all, int64_t row, int64_t rows, int64_t col,
                               int64_t cols) {
    return (chain_part){gxi_cpu_view_from(&all->d, row, col),
                        gxi_cpu_view_from(&all->sums, row, col),
                        all->row + row,
                        gxi_min(all->rows - row, rows),
                        all->col + col,
                        gxi_min(all->cols - col, cols)};
}

GXI_INLINE bool takes_results(const gxi_cpu_view *d, gx_dtype dtype) {
    return dtype == GX_F32 && is_stored_from_registers(d->dtype) &&
           d->col_stride == gxi_cpu_size_of(d->dtype);
}

GXI_INLINE void run_blocks_in(gx_dtype dtype, chain_job *job, const chain_part *all) {
    const int64_t width = BLOCK_ROW_BYTES / lane_bytes(dtype);
    const bool writes_d = takes_results(&all->d, dtype);
    block staged[GXI_OPERAND_COUNT], results;
    for (int64_t i = 0; i < all->rows; i += BLOCK_ROWS) {
        for (int64_t j = 0; j < all->cols; j += width) {
            const chain_part part = piece_of(all, i, BLOCK_ROWS, j, width);
            find_sources(job, &part, staged, dtype);
            job->results = writes_d ? part.d : gxi_cpu_dense_view(results, width, dtype);
            run_wide_rows(job, part.rows, dtype == GX_F32 ? part.cols : BLOCK_WORDS);
            if (!writes_d)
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

/* How many of the first columns can go with all rows at once: those where no input that differs
 * from row to row must be staged. */
GXI_INLINE int64_t quick_cols(const gxi_cpu_product *product, const chain_part *all) {
    if (!takes_results(&all->d, product->chain->dtype) || all->sums.col_stride != WORD)
        return 0;
    int64_t cols = all->cols;
    for (int i = 0; i < product->chain->count; i++) {
        const int operand = operand_of(&product->chain->links[i]);
        const gxi_cpu_view *view = &product->operand[operand];
        if (!operand || view->dtype == GX_NO_DTYPE || view->row_stride == 0)
            continue;
        if (!is_in_place(view, BLOCK_WORDS, GX_F32))
            return 0;
        cols -= view->col_stride == 0 ? 0 : cols % BLOCK_WORDS;
    }
    return cols;
}

/* A piece is as wide as a staged row can be. */
static __attribute__((noinline)) void run_quickly(chain_job *job, const chain_part *all,
                                                  int64_t cols) {
    const int64_t width = BLOCK_ROWS * BLOCK_WORDS;
    block staged[GXI_OPERAND_COUNT];
    for (int64_t j = 0; j < cols; j += width) {
        const chain_part part = piece_of(all, 0, all->rows, j, gxi_min(width, cols - j));
        find_sources(job, &part, staged, GX_F32);
        job->results = part.d;
        run_f32_rows(job, part.rows, part.cols);
    }
}

GXI_INLINE void run_chain(const gxi_cpu_product *product, chain_part all) {
    chain_job job;
    job.product = product;
    job.stored = all.d.dtype;
    const int64_t quick = quick_cols(product, &all);
    if (quick > 0)
        run_quickly(&job, &all, quick);
    if (quick < all.cols) {
        const chain_part rest = piece_of(&all, 0, all.rows, quick, all.cols);
        run_blocks(&job, &rest);
    }
}

#endif
