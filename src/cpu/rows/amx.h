/* AMX, on the panels of the AVX-512 rows: 16 steps of one vector are a tile of B as they stand.
 * Tiles 0 to 3 hold 32 x 32 sums, 4 and 5 hold A, and 6 and 7 hold B. */
#include "cpu/amx/tiles.h"
#include "cpu/rows/instances.h"

enum {
    SIDE = 2 * TILE_ROWS,
    /* Of each row of A, so much stays in the L1 while all columns pass. The L2 alone could feed
     * only about half of the multiplies. */
    CHUNK_BYTES = 1024,
};

typedef enum instruction { U8_U8, U8_I8, I8_U8, I8_I8, BF16_BF16 } instruction;

/* Constants of one instance. */
typedef struct amx_form {
    instruction instruction;
    bool tall, wide; /* it has a second tile of rows, and of columns */
} amx_form;

/* Rows of sums, in memory. */
typedef struct sums_at {
    uint32_t *first;
    int64_t stride; /* in words */
} sums_at;

/* Some columns of a strip, over a chunk of k. */
typedef struct amx_block {
    const gxi_cpu_strip *strip;
    int64_t col, cols;
    int64_t first, end; /* in bytes of a row of A */
    const uint8_t *b;   /* at step 0 */
    int64_t b_step;
    const vec *ends;      /* each row's last, partial tile, padded with zeros */
    int64_t whole;        /* the bytes of a row before that */
    int64_t fetched_a;    /* lines of the next strip, counted down its rows first */
    int64_t next_a_lines; /* to prefetch with each tile along k */
} amx_block;

/* Loading a configuration is slow, and another library may have loaded its own. */
static void configure(int64_t rows) {
    const uint8_t top = (uint8_t)gxi_min(rows, TILE_ROWS), bottom = (uint8_t)gxi_max(rows - top, 1);
    const tile_config wanted = {
        .palette = 1,
        .bytes = {[0 ... 7] = TILE_BYTES},
        .rows = {top, top, bottom, bottom, top, bottom, TILE_ROWS, TILE_ROWS}};
    tile_config present;
    TILES_READ_CONFIG(present);
    if (memcmp(&present, &wanted, sizeof wanted) != 0)
        TILES_CONFIGURE(wanted);
}

/* A thread that holds tiles is slow to switch, and keeps its core from sleeping deeply. */
static void leave(void) {
    TILES_RELEASE();
}

#define MULTIPLY(sums, a, b)                                                                       \
    switch (form.instruction) {                                                                    \
    case U8_U8:                                                                                    \
        TILE_MULTIPLY(buud, sums, a, b);                                                           \
        break;                                                                                     \
    case U8_I8:                                                                                    \
        TILE_MULTIPLY(busd, sums, a, b);                                                           \
        break;                                                                                     \
    case I8_U8:                                                                                    \
        TILE_MULTIPLY(bsud, sums, a, b);                                                           \
        break;                                                                                     \
    case I8_I8:                                                                                    \
        TILE_MULTIPLY(bssd, sums, a, b);                                                           \
        break;                                                                                     \
    default:                                                                                       \
        TILE_MULTIPLY(bf16ps, sums, a, b);                                                         \
    }

GXI_INLINE void add_tiles(const uint8_t *a, int64_t a_stride, const uint8_t *b, int64_t b_step,
                          amx_form form) {
    TILE_LOAD(4, a, a_stride);
    TILE_LOAD_ONCE(6, b, b_step);
    MULTIPLY(0, 4, 6)
    if (form.wide) {
        TILE_LOAD_ONCE(7, b + TILE_BYTES, b_step);
        MULTIPLY(1, 4, 7)
    }
    if (form.tall) {
        TILE_LOAD(5, a + TILE_ROWS * a_stride, a_stride);
        MULTIPLY(2, 5, 6)
    }
    if (form.tall && form.wide) {
        MULTIPLY(3, 5, 7)
    }
}

#define EACH_SUMS_TILE(X, at)                                                                      \
    X(0, (at).first, (at).stride *WORD);                                                           \
    if (form.wide)                                                                                 \
        X(1, (at).first + VEC_WORDS, (at).stride * WORD);                                          \
    if (form.tall)                                                                                 \
        X(2, (at).first + TILE_ROWS * (at).stride, (at).stride * WORD);                            \
    if (form.tall && form.wide)                                                                    \
    X(3, (at).first + TILE_ROWS * (at).stride + VEC_WORDS, (at).stride * WORD)

/* For what a tile cannot reach in place: a partial vector, or sums that start from zero points. */
static void copy_sums(sums_at to, sums_at from, const amx_block *block, const uint8_t *col_sums) {
    const gxi_cpu_strip *strip = block->strip;
    for (int64_t j = 0; j < block->cols; j += VEC_WORDS) {
        const int64_t count = gxi_min(VEC_WORDS, block->cols - j);
        for (int64_t i = 0; i < strip->rows; i++) {
            vec sums =
                from.first ? vec_load_words(from.first + i * from.stride + j, count) : vec_splat(0);
            if (col_sums)
                sums -= vec_load(col_sums + j * WORD) * (uint32_t)strip->a_zero[i];
            vec_store_words(to.first + i * to.stride + j, sums, count);
        }
    }
}

GXI_INLINE void start_sums(const amx_block *block, sums_at spare, int64_t steps, amx_form form) {
    const gxi_cpu_strip *strip = block->strip;
    const bool has_zeros = strip->a_zero && block->first == 0;
    sums_at from = {strip->sums + block->col, strip->sums_stride};
    if (block->first == 0)
        from = (sums_at){strip->start ? (uint32_t *)strip->start + block->col : NULL,
                         strip->start_stride};
    if (has_zeros || (from.first && block->cols % VEC_WORDS != 0)) {
        copy_sums(spare, from, block, has_zeros ? block->b + steps * block->b_step : NULL);
        from = spare;
    }
    if (from.first) {
        EACH_SUMS_TILE(TILE_LOAD, from);
    } else {
        TILE_ZERO(0);
        TILE_ZERO(1);
        TILE_ZERO(2);
        TILE_ZERO(3);
    }
}

GXI_INLINE void multiply_block(amx_block *block, int64_t steps, amx_form form) {
    const gxi_cpu_strip *strip = block->strip;
    const uint8_t *a = strip->a;
    const int64_t a_stride = strip->a_stride, b_step = block->b_step;
    const int64_t whole = gxi_min(block->end, block->whole);
    vec buffer[SIDE][2];
    const sums_at spare = {(uint32_t *)buffer, SIDE};
    start_sums(block, spare, steps, form);

    /* While this block multiplies, the next one's sums are fetched. */
    const uint32_t *fetched = block->first == 0 ? strip->destination : NULL;
    const int64_t rows_per_tile = gxi_ceil_div(SIDE * TILE_BYTES, gxi_max(whole - block->first, 1));
    for (int64_t p = block->first, row = 0; p < whole; p += TILE_BYTES) {
        add_tiles(a + p, a_stride, block->b + p / WORD * b_step, b_step, form);
        for (const int64_t end = gxi_min(row + rows_per_tile, strip->rows); fetched && row < end;
             row++)
            UNROLLED for (int v = 0; v < 2; v++) __builtin_prefetch(
                fetched + row * strip->destination_stride + block->col + SIDE + v * VEC_WORDS, 1,
                3);
        for (uint64_t line = block->fetched_a, end = line + block->next_a_lines; line < end; line++)
            prefetch(a, (int64_t)(SIDE + line % SIDE) * a_stride +
                            (int64_t)(line / SIDE) * GXI_CACHE_LINE);
        block->fetched_a += block->next_a_lines;
    }
    if (whole < block->end) {
        /* A panel ends with k. */
        for (int64_t i = 0, step = whole / WORD; i < TILE_ROWS; i++, step++)
            UNROLLED for (int v = 0; v <= form.wide; v++) buffer[i][v] =
                step < steps ? vec_load(block->b + step * b_step + v * VEC_BYTES) : vec_splat(0);
        add_tiles((const uint8_t *)block->ends, VEC_BYTES, (const uint8_t *)buffer,
                  sizeof buffer[0], form);
    }

    const sums_at sums = {strip->sums + block->col, strip->sums_stride};
    const sums_at stored = block->cols % VEC_WORDS == 0 ? sums : spare;
    EACH_SUMS_TILE(TILE_STORE, stored);
    if (stored.first != sums.first)
        copy_sums(sums, spare, block, NULL);
}

GXI_INLINE void multiply_strip(const gxi_cpu_strip *strip, instruction with, bool tall) {
    const gx_dtype terms = with == BF16_BF16 ? GX_BF16 : GX_I8;
    const int64_t steps = gxi_ceil_div(strip->k, terms_per_step(terms)),
                  bytes = strip->k * gxi_cpu_size_of(terms);
    const int64_t chunks = gxi_max(gxi_ceil_div(bytes, CHUNK_BYTES), 1);
    const int64_t chunk = gxi_round_up(gxi_ceil_div(bytes, chunks), TILE_BYTES);
    const int64_t whole = bytes - bytes % TILE_BYTES, passes = gxi_ceil_div(strip->cols, SIDE);
    vec ends[SIDE];
    for (int64_t i = 0; whole < bytes && i < strip->rows; i++)
        ends[i] = vec_load_bytes(strip->a + i * strip->a_stride + whole, bytes - whole);
    /* A wide block may come in pieces, each of which would fetch the whole strip again. */
    amx_block block = {.strip = strip,
                       .ends = ends,
                       .whole = whole,
                       .next_a_lines = gxi_min(gxi_ceil_div(SIDE, passes), passes > 2 ? 4 : SIDE)};
    do {
        block.end = gxi_min(block.first + chunk, bytes);
        for (block.col = 0; block.col < strip->cols; block.col += SIDE) {
            const int64_t within = block.col % PANEL_WORDS, panel = block.col - within;
            block.cols = gxi_min(SIDE, strip->cols - block.col);
            block.b = strip->b.data + (panel * (steps + is_integer(terms)) + within) * WORD;
            block.b_step = panel_step(strip, panel, terms);
            if (block.cols > VEC_WORDS)
                multiply_block(&block, steps, (amx_form){with, tall, true});
            else
                multiply_block(&block, steps, (amx_form){with, tall, false});
        }
        block.first = block.end;
    } while (block.first < bytes);
}

#define EACH_INSTRUCTION(X) X(U8_U8) X(U8_I8) X(I8_U8) X(I8_I8) X(BF16_BF16)
#define DEFINE(with)                                                                               \
    static void multiply_##with(const gxi_cpu_strip *strip) {                                      \
        configure(strip->rows);                                                                    \
        if (strip->rows > TILE_ROWS)                                                               \
            multiply_strip(strip, with, true);                                                     \
        else                                                                                       \
            multiply_strip(strip, with, false);                                                    \
    }
EACH_INSTRUCTION(DEFINE)

static void multiply_int8(const gxi_cpu_strip *strip) {
    static void (*const instances[2][2])(const gxi_cpu_strip *) = {
        {multiply_U8_U8, multiply_U8_I8}, {multiply_I8_U8, multiply_I8_I8}};
    instances[strip->a_signed][strip->b.dtype == GX_I8](strip);
}

#define AMX_FIELDS(size)                                                                           \
    .strip_rows = SIDE, .stage_bytes = 16384, .a_in_place = true, .rereads_a = true,               \
    .sums_in_parts = true, .leave = leave,                                                         \
    .costs = {.product = (size) / 700.0,                                                           \
              .min_rows = TILE_ROWS,                                                               \
              .min_depth = (double)TILE_BYTES / (size),                                            \
              .sum = 0.1,                                                                          \
              .strip = 300,                                                                        \
              .a = COST_OF_PACKING_A(size),                                                        \
              .b = COST_OF_PACKING_B(size)}

static const gxi_cpu_kernel int8 = {QUAD_PANEL_FIELDS(avx512vnni), AMX_FIELDS(1),
                                    .multiply = multiply_int8};
static const gxi_cpu_kernel bf16 = {
    PANEL_FIELDS(BF16, 2, 4),          AMX_FIELDS(2),
    .types = GXI_CPU_BF16_TYPES,       .packed_size = 2,
    .pack_a = BASES(pack_a_BF16),      .multiply = multiply_BF16_BF16,
    .epilogue = &BASES(float_epilogue)};

const gxi_gemm_algorithm OWN(tiles)[] = {
    [GXI_CPU_AMX_INT8] = {{NAME(".int8.32x32"), SIDE, SIDE, TILE_BYTES},
                          gxi_cpu_schedule_blocked,
                          NULL,
                          &int8},
    [GXI_CPU_AMX_BF16] = {{NAME(".bf16.32x32"), SIDE, SIDE, TILE_BYTES / 2},
                          gxi_cpu_schedule_blocked,
                          NULL,
                          &bf16},
};
