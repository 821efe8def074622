/* Arm's matrix instructions, on the dotprod rows' panels. One multiplies two rows by two columns,
 * eight terms deep, so two steps of a panel are zipped on their way in. */
#include "cpu/rows/instances.h"

enum { ROW_PAIRS = MAX_TILE_ROWS / 2, DEPTH = 8 };

/* Constants of one instance. */
typedef struct matrix_form {
    int pairs, vectors;
    bool is_signed;
} matrix_form;

/* Each holds two rows of two columns. */
typedef vec matrix_sums[ROW_PAIRS][PANEL_VECTORS][2];

GXI_INLINE vec multiply_matrices(vec sums, vec a, vec b, bool is_signed) {
    return is_signed ? (vec)vmmlaq_s32((int32x4_t)sums, (int8x16_t)a, (int8x16_t)b)
                     : (vec)vmmlaq_u32((uint32x4_t)sums, (uint8x16_t)a, (uint8x16_t)b);
}

GXI_INLINE void add_steps(matrix_sums sums, const uint8_t *const *rows, int64_t p, const uint8_t *b,
                          bool has_second, matrix_form form) {
    vec a[ROW_PAIRS];
    UNROLLED for (int i = 0; i < form.pairs; i++) a[i] =
        (vec)vcombine_u8(vld1_u8(rows[2 * i] + p), vld1_u8(rows[2 * i + 1] + p));
    UNROLLED for (int v = 0; v < form.vectors; v++) {
        const vec first = vec_load(b + v * VEC_BYTES);
        const vec second = has_second ? vec_load(b + (form.vectors + v) * VEC_BYTES) : vec_splat(0);
        UNROLLED for (int half = 0; half < 2; half++) UNROLLED for (int i = 0; i < form.pairs; i++)
            sums[i][v][half] = multiply_matrices(
                sums[i][v][half], a[i], vec_interleave(first, second, half, WORD), form.is_signed);
    }
}

GXI_INLINE void multiply_panel(const gxi_cpu_strip *strip, int64_t col, matrix_form form) {
    const int64_t depth = gxi_round_up(strip->k, WORD), width = form.vectors * VEC_WORDS;
    const uint8_t *b = strip->b.data + col * (depth + WORD), *rows[MAX_TILE_ROWS];
    UNROLLED for (int i = 0; i < 2 * form.pairs; i++) rows[i] =
        strip->a + gxi_min(i, strip->rows - 1) * strip->a_stride;
    matrix_sums sums = {0};
    int64_t p = 0;
    for (; p + DEPTH <= depth; p += DEPTH)
        add_steps(sums, rows, p, b + p * width, true, form);
    if (p < depth)
        add_steps(sums, rows, p, b + p * width, false, form);
    UNROLLED for (int i = 0; i < 2 * form.pairs; i++)
        UNROLLED for (int v = 0; v < form.vectors; v++) if (i < strip->rows)
            store_sums(strip, i, col + v * VEC_WORDS,
                       vec_interleave(sums[i / 2][v][0], sums[i / 2][v][1], i % 2, 8),
                       vec_load(b + depth * width + v * VEC_BYTES), GX_I8);
}

#define EACH_WIDTH(X, ...) X(1, __VA_ARGS__) X(2, __VA_ARGS__) X(3, __VA_ARGS__) X(4, __VA_ARGS__)
#define EACH_HEIGHT(X, sign) EACH_WIDTH(X, 1, sign) EACH_WIDTH(X, 2, sign) EACH_WIDTH(X, 3, sign)
#define EACH_INSTANCE(X) EACH_HEIGHT(X, 0) EACH_HEIGHT(X, 1)

#define DEFINE(vectors, pairs, sign)                                                               \
    static void panel_##vectors##_##pairs##_##sign(const gxi_cpu_strip *strip, int64_t col) {      \
        multiply_panel(strip, col, (matrix_form){pairs, vectors, sign});                           \
    }
EACH_INSTANCE(DEFINE)

static void multiply(const gxi_cpu_strip *strip) {
#define ENTRY(vectors, pairs, sign)                                                                \
    [sign][(pairs)-1][(vectors)-1] = panel_##vectors##_##pairs##_##sign,
    static void (*const instances[2][ROW_PAIRS][PANEL_VECTORS])(const gxi_cpu_strip *,
                                                                int64_t) = {EACH_INSTANCE(ENTRY)};
    for (int64_t col = 0; col < strip->cols; col += PANEL_WORDS)
        instances[strip->a_signed][(strip->rows - 1) / 2]
                 [panel_step(strip, col, GX_I8) / VEC_BYTES - 1](strip, col);
}

static const gxi_cpu_kernel kernel = {
    QUAD_PANEL_FIELDS(dotprod),
    .strip_rows = MAX_TILE_ROWS,
    .stage_bytes = 6144,
    .signs = GXI_CPU_SAME_SIGNS,
    /* 24 multiplies, 8 zips and 3 inserts do the work of 48 dot products. */
    .costs = {.product = NARROWNESS / 128 * 35 / 48,
              .min_rows = 3,
              .sum = 0.1 * NARROWNESS,
              .strip = 40,
              .a = COST_OF_PACKING_A(1),
              .b = COST_OF_PACKING_B(1)},
    .multiply = multiply,
};

const gxi_gemm_algorithm OWN(tiles)[] = {{
    .info = {NAME("." TILE_OF_4_1), MAX_TILE_ROWS, PANEL_WORDS, DEPTH},
    .schedule = gxi_cpu_schedule_blocked,
    .kernel = &kernel,
}};
