/* cpu.avx512vnni.tiny */
#include "cpu/avx512vnni/shared.h"

#include "cpu/generic/tiny.h"

#define PLAIN(name, R, rows_, cols_, S)                                                            \
    static __attribute__((noinline)) void name(const gxi_gemm_problem *problem, const uint8_t *a,  \
                                               const uint8_t *b, uint32_t *d, int64_t count,       \
                                               int64_t rows, int64_t cols) {                       \
        (void)rows, (void)cols;                                                                    \
        plain_tiles(problem, a, b, d, count, rows_, cols_, (tiny_form){R, S});                     \
    }
PLAIN(u4, 4, rows, cols, false)
PLAIN(u8, 8, rows, cols, false)
PLAIN(u12, 12, rows, cols, false)
PLAIN(u16, 16, rows, cols, false)
PLAIN(uf, 16, 16, 16, false)
PLAIN(s4, 4, rows, cols, true)
PLAIN(s8, 8, rows, cols, true)
PLAIN(s12, 12, rows, cols, true)
PLAIN(s16, 16, rows, cols, true)
PLAIN(sf, 16, 16, 16, true)
static __typeof__(u4) *const plain[2][5] = {{u4, u8, u12, u16, uf}, {s4, s8, s12, s16, sf}};

static __attribute__((noinline)) void
multiply_general(const gxi_gemm_problem *problem, void *const *data, int64_t first, int64_t count) {
    for (int64_t index = first; index < first + count; index++) {
        gxi_cpu_product product;
        gxi_cpu_product_init(&product, problem, data, index);
        for (int64_t row = 0; row < problem->m; row += SIDE)
            for (int64_t col = 0; col < problem->n; col += SIDE) {
                if (problem->operand[GXI_B].dtype == GX_I8)
                    general_tile(&product, flip_for(problem), row, col, &gxi_avx512vnni_epilogue,
                                 (tiny_form){SIDE, true});
                else
                    general_tile(&product, flip_for(problem), row, col, &gxi_avx512vnni_epilogue,
                                 (tiny_form){SIDE, false});
            }
    }
}

static void multiply(const gxi_gemm_problem *problem, void *const *data, int64_t first,
                     int64_t count) {
    if (!gxi_cpu_tiny_is_plain(problem)) {
        multiply_general(problem, data, first, count);
        return;
    }
    const gxi_matrix *operand = problem->operand;
    const int64_t group = problem->m <= SIDE && problem->n <= SIDE ? count : 4;
    for (int64_t index = first; index < first + count; index += group) {
        const uint8_t *a = (uint8_t *)data[GXI_A] + gxi_gemm_batch_offset(problem, GXI_A, index);
        const uint8_t *b = (uint8_t *)data[GXI_B] + gxi_gemm_batch_offset(problem, GXI_B, index);
        uint32_t *d = (uint32_t *)data[GXI_D] + gxi_gemm_batch_offset(problem, GXI_D, index);
        for (int64_t row = 0; row < problem->m; row += SIDE)
            for (int64_t col = 0; col < problem->n; col += SIDE) {
                const int64_t rows = gxi_min(SIDE, problem->m - row);
                const int64_t cols = gxi_min(SIDE, problem->n - col);
                plain[operand[GXI_B].dtype == GX_I8][rows == SIDE && cols == SIDE ? 4
                                                                                  : (rows - 1) / 4](
                    problem, a + row * operand[GXI_A].row_stride,
                    b + col * operand[GXI_B].col_stride, d + row * operand[GXI_D].row_stride + col,
                    gxi_min(group, first + count - index), rows, cols);
            }
    }
}

static const gxi_cpu_tiny_kernel kernel = {
    .side = SIDE, .tile_cycles = 15, .step_cycles = 60, .multiply = multiply};

const gxi_gemm_algorithm gxi_cpu_avx512vnni_tiny = {
    .info = {"cpu.avx512vnni.tiny", SIDE, SIDE, SIDE},
    .schedule = gxi_cpu_schedule_tiny,
    .kernel = &kernel,
};
