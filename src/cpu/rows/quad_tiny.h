/* For tiny matrices: squares of 16 bytes, turned into quads in registers. */
#include "cpu/generic/tiny.h"
#include "cpu/rows/instances.h"

/* Instances take up to `most` rows. A whole tile has one of its own, with no masks. */
#define EACH_FORM(X, b_signed)                                                                     \
    X(4, 0, b_signed) X(8, 0, b_signed) X(12, 0, b_signed) X(16, 0, b_signed) X(16, 1, b_signed)
#define EACH_INSTANCE(X) EACH_FORM(X, 0) EACH_FORM(X, 1)

#define DEFINE(most, whole, b_signed)                                                              \
    static void plain_##most##_##whole##_##b_signed(const gxi_gemm_problem *problem,               \
                                                    const tiny_run *run) {                         \
        plain_tiles(problem, (whole) ? as_whole_tiles(*run) : *run, (tiny_form){most, b_signed});  \
    }
EACH_INSTANCE(DEFINE)

#define ENTRY(most, whole, b_signed)                                                               \
    [b_signed][(most) / 4 - 1 + (whole)] = plain_##most##_##whole##_##b_signed,
static void (*const instances[2][SIDE / 4 + 1])(const gxi_gemm_problem *,
                                                const tiny_run *) = {EACH_INSTANCE(ENTRY)};

/* The matrices of a group stay in the L1 while each of their tiles takes its turn. */
enum { GROUP = 4 };

GXI_INLINE void multiply_run(const gxi_gemm_problem *problem, const tiny_run *run) {
    const bool whole = run->rows == SIDE && run->cols == SIDE;
    instances[problem->operand[GXI_B].dtype == GX_I8][(uint64_t)(run->rows - 1) / 4 + whole](
        problem, run);
}

static __attribute__((noinline)) void
multiply_general(const gxi_gemm_problem *problem, void *const *data, int64_t first, int64_t count) {
    gxi_cpu_product product;
    gxi_cpu_product_init(&product, problem, data, first);
    for (int64_t index = 0; index < count; index++) {
        if (index > 0)
            gxi_cpu_product_advance(&product);
        for (int64_t row = 0; row < problem->m; row += SIDE)
            for (int64_t col = 0; col < problem->n; col += SIDE) {
                if (problem->operand[GXI_B].dtype == GX_I8)
                    general_tile(problem, &product, row, col, &BASES(integer_epilogue),
                                 (tiny_form){SIDE, true});
                else
                    general_tile(problem, &product, row, col, &BASES(integer_epilogue),
                                 (tiny_form){SIDE, false});
            }
    }
}

static __attribute__((noinline)) void
multiply_plain(const gxi_gemm_problem *problem, void *const *data, int64_t first, int64_t count) {
    const gxi_matrix *operand = problem->operand;
    const int64_t group = problem->m <= SIDE && problem->n <= SIDE ? count : GROUP;
    for (int64_t index = first; index < first + count; index += group) {
        const uint8_t *a = (uint8_t *)data[GXI_A] + gxi_gemm_batch_offset(problem, GXI_A, index);
        const uint8_t *b = (uint8_t *)data[GXI_B] + gxi_gemm_batch_offset(problem, GXI_B, index);
        uint32_t *d = (uint32_t *)data[GXI_D] + gxi_gemm_batch_offset(problem, GXI_D, index);
        for (int64_t row = 0; row < problem->m; row += SIDE)
            for (int64_t col = 0; col < problem->n; col += SIDE)
                multiply_run(problem, &(tiny_run){a + row * operand[GXI_A].row_stride, b,
                                                  d + row * operand[GXI_D].row_stride + col, col,
                                                  gxi_min(SIDE, problem->m - row),
                                                  gxi_min(SIDE, problem->n - col),
                                                  gxi_min(group, first + count - index)});
    }
}

static void multiply(const gxi_gemm_problem *problem, void *const *data, int64_t first,
                     int64_t count, const gxi_cpu_tiny_plan *plan) {
    (void)plan;
    if (!gxi_cpu_tiny_is_plain(problem))
        multiply_general(problem, data, first, count);
    else if (problem->batch > 1 || problem->m > SIDE || problem->n > SIDE)
        multiply_plain(problem, data, first, count);
    else /* Setting up the loops would take a third of a lone tile's time. */
        multiply_run(problem, &(tiny_run){data[GXI_A], data[GXI_B], data[GXI_D], 0, problem->m,
                                          problem->n, 1});
}

static const gxi_cpu_tiny_kernel kernel = {.types = GXI_CPU_INT8_TYPES,
                                           .side = SIDE,
                                           .packer = OWN(tiles),
                                           .tile_cycles = 26,
                                           .step_cycles = 60,
                                           .multiply = multiply};

const gxi_gemm_algorithm OWN(tiny)[] = {{
    .info = {NAME(".tiny"), SIDE, SIDE, SIDE},
    .schedule = gxi_cpu_schedule_tiny_squares,
    .kernel = &kernel,
}};
