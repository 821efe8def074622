/* The int8 kernel for any CPU. Both operands are widened to 16 bits with k contiguous, because a
 * dot product of those is the loop that compilers turn into multiply-adds of pairs. */
#include "cpu/generic/epilogue.h"

#include <string.h>

enum {
    TILE_ROWS = 2,
    TILE_COLS = 4,
    PANEL_COLS = 16,
    K_UNIT = 8,
    BLOCK_K = 1024,
    CHUNK = 32, /* of k: the source lines that a transposing copy keeps in the L1 */
};

static int64_t padded_k(int64_t k) {
    return gxi_round_up(k, K_UNIT);
}

/* Widens the rows of `from` to rows that are `stride` elements apart, and pads them with zeros. */
static void widen(int16_t *to, int64_t stride, gxi_cpu_view from, int64_t rows, int64_t k) {
    const int64_t chunk = from.col_stride == 1 ? k : CHUNK;
    for (int64_t first = 0; first < k; first += chunk) {
        const int64_t count = gxi_min(chunk, k - first);
        for (int64_t i = 0; i < rows; i++) {
            const uint8_t *restrict source = gxi_cpu_at(&from, i, first);
            int16_t *restrict row = to + i * stride + first;
            for (int64_t p = 0; p < count; p++)
                row[p] = (int16_t)gxi_cpu_byte_value(source[p * from.col_stride], from.dtype);
        }
    }
    for (int64_t i = 0; i < rows; i++)
        memset(to + i * stride + k, 0, (size_t)(padded_k(k) - k) * sizeof *to);
}

static uint32_t sum_of(const int16_t *values, int64_t count) {
    int32_t sum = 0;
    for (int64_t p = 0; p < count; p++)
        sum += values[p];
    return (uint32_t)sum;
}

static void pack_a(uint8_t *packed, int64_t stride, const gxi_cpu_view *a, int64_t rows, int64_t k,
                   bool flip) {
    (void)flip;
    widen((int16_t *)packed, stride / 2, *a, rows, k);
}

static void pack_b(uint8_t *packed, const gxi_cpu_view *b, int64_t k, int64_t cols) {
    const int64_t depth = padded_k(k);
    for (int64_t col = 0; col < cols; col += PANEL_COLS) {
        const int64_t count = gxi_min(PANEL_COLS, cols - col);
        const int64_t width = gxi_round_up(count, TILE_COLS);
        const gxi_cpu_view columns = {gxi_cpu_at(b, 0, col), b->col_stride, b->row_stride,
                                      b->dtype};
        int16_t *panel = (int16_t *)packed;
        uint32_t *col_sums = (uint32_t *)(panel + width * depth);
        widen(panel, depth, columns, count, k);
        memset(panel + count * depth, 0, (size_t)((width - count) * depth) * sizeof *panel);
        for (int64_t j = 0; j < width; j++)
            col_sums[j] = sum_of(panel + j * depth, depth);
        packed = (uint8_t *)(col_sums + width);
    }
}

static void unpack_panel(const gxi_cpu_view *to, const uint8_t *panel, int64_t panel_k,
                         int64_t first, int64_t k, int64_t cols) {
    const int64_t depth = padded_k(panel_k);
    for (int64_t p = 0; p < k; p++) {
        uint8_t *restrict row = gxi_cpu_at(to, p, 0);
        for (int64_t j = 0; j < cols; j++)
            row[j] = (uint8_t)((const int16_t *)panel)[j * depth + first + p];
    }
}

static const int16_t *row_of(const gxi_cpu_strip *strip, int64_t row) {
    return (const int16_t *)(strip->a + row * strip->a_stride);
}

static void sum_rows(const gxi_cpu_strip *strip, uint32_t *row_sums) {
    for (int64_t i = 0; i < strip->rows; i++)
        row_sums[i] = sum_of(row_of(strip, i), strip->k);
}

/* BLOCK_K products of bytes cannot overflow these signed sums. */
GXI_INLINE void multiply_tile(const gxi_cpu_strip *strip, int64_t row, int64_t col,
                              const int16_t *b, const uint32_t *col_sums, int rows) {
    const int64_t depth = padded_k(strip->k);
    int32_t dots[TILE_ROWS][TILE_COLS] = {{0}};
    for (int64_t p = 0; p < depth; p++)
        for (int i = 0; i < rows; i++)
            for (int j = 0; j < TILE_COLS; j++)
                dots[i][j] += row_of(strip, row + i)[p] * b[j * depth + p];

    const int64_t cols = gxi_min(TILE_COLS, strip->cols - col);
    for (int64_t i = row; i < row + rows; i++) {
        const uint32_t zero = strip->a_zero ? (uint32_t)strip->a_zero[i] : 0;
        for (int64_t j = 0; j < cols; j++) {
            const uint32_t start =
                strip->start ? strip->start[i * strip->start_stride + col + j] : 0;
            strip->sums[i * strip->sums_stride + col + j] =
                start + (uint32_t)dots[i - row][j] - zero * col_sums[j];
        }
    }
}

static void multiply(const gxi_cpu_strip *strip) {
    const int64_t depth = padded_k(strip->k);
    const int16_t *panel = (const int16_t *)strip->b.data;
    for (int64_t col = 0; col < strip->cols; col += PANEL_COLS) {
        const int64_t width = gxi_round_up(gxi_min(PANEL_COLS, strip->cols - col), TILE_COLS);
        const uint32_t *col_sums = (const uint32_t *)(panel + width * depth);
        for (int64_t j = 0; j < width; j += TILE_COLS) {
            int64_t row = 0;
            for (; row + TILE_ROWS <= strip->rows; row += TILE_ROWS)
                multiply_tile(strip, row, col + j, panel + j * depth, col_sums + j, TILE_ROWS);
            for (; row < strip->rows; row++)
                multiply_tile(strip, row, col + j, panel + j * depth, col_sums + j, 1);
        }
        panel = (const int16_t *)(col_sums + width);
    }
}

static const gxi_cpu_epilogue epilogue = {
    .subtract_b_zero = subtract_b_zero, .finish = finish, .run_chain = gxi_cpu_portable_run_chain};

static const gxi_cpu_kernel kernel = {
    .types = GXI_CPU_INT8_TYPES,
    .strip_rows = 8,
    .panel_cols = PANEL_COLS,
    .block_k = BLOCK_K,
    .n_unit = TILE_COLS,
    .k_unit = K_UNIT,
    .packed_size = sizeof(int16_t),
    .stage_bytes = 4096,
    .costs = {.product = 0.07, .sum = 4, .strip = 60, .a = {1, 0.15}, .b = {1.2, 0.3}},
    .pack_a = pack_a,
    .pack_b = pack_b,
    .unpack_panel = unpack_panel,
    .sum_rows = sum_rows,
    .multiply = multiply,
    .epilogue = &epilogue,
};

const gxi_gemm_algorithm gxi_cpu_portable = {
    .info = {"cpu.portable.8x16", 8, PANEL_COLS, K_UNIT},
    .schedule = gxi_cpu_schedule_blocked,
    .kernel = &kernel,
};
