/* A product takes as long as the slowest of four things: device memory; the L2; the throughput of
 * the busiest multiprocessor; and the latency of one block's tiles, one after another.
 * docs/gpu.md says how the weights are fitted. */
#include "cuda/cost_model.h"

#include "core/arithmetic.h"
#include "core/dtype.h"
#include "cuda/epilogue.h"

#include <math.h>

/* Too rare to have been fitted: a load of single bytes, against one of sixteen; and a byte that is
 * summed for zero points, against one at the memory's peak rate. */
#define GATHER_PENALTY 8
#define SUMMED_BYTE 1.5

/* Like fmax, but two limits that are close both count. */
static double slowest(double a, double b) {
    return sqrt(sqrt(a * a * a * a + b * b * b * b));
}

/* A product cut into a row's tiles. Rows and columns are a tile's average, within D. */
typedef struct tiling {
    double tiles, steps, rows, cols, terms;
    double per_processor, rounds;      /* on the busiest multiprocessor, and in the busiest block */
    double slots;                      /* tiles that a multiprocessor works on at once */
    double loaded_bytes, loaded_lines; /* by one tile */
} tiling;

static double lines_loaded(const gxi_cuda_factor *factor, const tiling *t, double rows,
                           int tile_k) {
    return factor->k_major ? rows * t->steps * ceil(tile_k / 128.0) : t->terms * ceil(rows / 128);
}

static tiling tile(const gxi_cuda_product *product, int blocks_per_processor) {
    const gxi_gemm_problem *problem = &product->problem;
    const gxi_cuda_row *row = product->row;
    const int64_t down = gxi_ceil_div(problem->m, product->tile->tile_m);
    const int64_t across = gxi_ceil_div(problem->n, product->tile->tile_n);
    const double cluster = fmax(row->cluster, 1);
    tiling t = {
        .tiles = ceil((double)down / cluster) * cluster * (double)(across * problem->batch) *
                 (double)product->splits,
        .terms = (double)gxi_min(product->split_k, product->terms),
        .rows = (double)problem->m / (double)down,
        .cols = (double)problem->n / (double)across,
    };
    t.steps = ceil(t.terms / product->tile->tile_k);
    t.per_processor = ceil(t.tiles / product->device->processors);
    t.slots = blocks_per_processor * fmax(row->teams, 1);
    t.rounds = ceil(t.per_processor / t.slots);
    t.loaded_bytes = (t.rows + t.cols) * t.terms;
    t.loaded_lines = lines_loaded(&product->a, &t, t.rows, product->tile->tile_k) +
                     lines_loaded(&product->b, &t, t.cols, product->tile->tile_k);
    return t;
}

static double output_elements(const gxi_gemm_problem *problem) {
    return (double)(problem->batch * problem->m * problem->n);
}

/* The time of the whole launch, given the multiprocessors' own. Stores of `run` elements each
 * leave two sectors part-written if D's lines split sectors. */
static double add_shared_limits(const gxi_cuda_product *product, const tiling *t,
                                const gxi_cuda_family_weights *w, double run, double processor_ns) {
    const gxi_gemm_problem *problem = &product->problem;
    const gxi_matrix *d = &problem->operand[GXI_D];
    const double size = (double)gxi_dtype(d->dtype)->size;
    const double elements = output_elements(problem) * (double)product->splits;
    const int64_t line = gxi_cuda_d_is_row_major(problem) ? d->row_stride : d->col_stride;
    const bool splits_sectors = d->misaligned || (line > 8 && line % 8 != 0);
    const double read =
        (double)(gxi_cuda_factor_bytes(&product->a) + gxi_cuda_factor_bytes(&product->b)) +
        elements * (double)gxi_dtype(problem->operand[GXI_C].dtype)->size;
    const double written =
        elements * size * (w->written_byte + splits_sectors * w->split_sector_byte * 32 / run);
    const double memory_ns = (read * w->read_byte + written) / product->device->bytes_per_ns;
    const double shared = product->row->cluster > 1 ? t->cols * t->terms / 2 : 0;
    const double l2_ns = t->tiles *
                         ((t->loaded_bytes - shared) * w->l2_byte + t->loaded_lines * w->l2_line) /
                         product->device->processors;
    const bool leaves_room = t->per_processor < t->slots;
    return w->launch + !leaves_room * w->unoverlapped_launch +
           slowest(slowest(memory_ns, l2_ns), processor_ns);
}

static double preparation_ns(const gxi_cuda_product *product, const gxi_cuda_wgmma_work *work) {
    const gxi_cuda_weights *w = product->device->weights;
    double ns = w->pass * ((work->copies[0] || work->copies[1]) + (work->sums[0] || work->sums[1]));
    for (int i = 0; i < 2; i++) {
        const gxi_cuda_factor *factor = i == 0 ? &product->a : &product->b;
        const double bytes = (double)gxi_cuda_factor_bytes(factor) / product->device->bytes_per_ns;
        const int64_t blocks = factor->distinct.count *
                               gxi_ceil_div(factor->lines.count, GXI_REPACK_TILE) *
                               gxi_ceil_div(factor->lines.length, GXI_REPACK_TILE);
        ns += work->copies[i] * (bytes * w->copied_byte + (double)blocks * w->copy_block) +
              work->sums[i] * bytes * SUMMED_BYTE;
    }
    return ns;
}

double gxi_cuda_wgmma_seconds(const gxi_cuda_product *product, const gxi_cuda_wgmma_work *work) {
    const gxi_cuda_weights *w = product->device->weights;
    const tiling t = tile(product, product->row->blocks_per_processor);
    const double m = product->tile->tile_m, n = product->tile->tile_n;
    const bool a_in_registers = work->kernel_transposes[0],
               b_transposed = work->kernel_transposes[1];
    const double multiply = m * n * w->wgmma_area;
    const double step = slowest(multiply, (m + n * m / 128) * w->wgmma_line +
                                              a_in_registers * m * w->wgmma_a_in_registers +
                                              b_transposed * n * w->wgmma_b_transposed);
    const double loop = slowest(t.steps * step, t.loaded_bytes * w->wgmma_loaded_byte);
    const double lone_step =
        slowest(slowest(w->wgmma_step + a_in_registers * w->wgmma_step_a_in_registers,
                        b_transposed * n * w->wgmma_step_b_transposed),
                w->wgmma_load / product->row->stages);

    const bool row_major = gxi_cuda_d_is_row_major(&product->problem);
    const double store = ceil(t.cols / 32) * 32 * 128 *
                         (work->tma_stores ? w->stored_by_tma
                          : row_major      ? w->stored_by_rows
                                           : w->stored_by_columns);
    const double busy_store = store * ceil(t.rows / 16) * 16 / 128;
    const double throughput =
        t.per_processor * (slowest(loop, busy_store) + busy_store * w->store_not_hidden);
    const double latency = t.rounds * (t.steps * lone_step + w->wgmma_tile);
    const double run = !row_major ? 16 : work->tma_stores ? 32 : n;
    return 1e-9 * (preparation_ns(product, work) + store +
                   add_shared_limits(product, &t, &w->wgmma, run, slowest(throughput, latency)));
}

/* A warp's work to bring in a factor's tile of `rows`, and to load `fragments` from it. */
static double factor_work(const gxi_cuda_weights *w, const gxi_cuda_factor *factor, double chunks,
                          double fragments) {
    const double shifted = factor->lines.aligned ? 0 : factor->lines.step == 1 ? 1 : GATHER_PENALTY;
    return ceil(chunks) * (w->mma_chunk + shifted * w->mma_shifted_chunk) +
           fragments * (w->mma_fragment + !factor->k_major * w->mma_transposed_fragment);
}

double gxi_cuda_mma_seconds(const gxi_cuda_product *product, int stages, int blocks_per_processor) {
    const gxi_cuda_weights *w = product->device->weights;
    const tiling t = tile(product, blocks_per_processor);
    const gxi_cuda_row *row = product->row;
    const double m = product->tile->tile_m, n = product->tile->tile_n, k = product->tile->tile_k;
    const double warps = row->warps_m * row->warps_n * row->warps_k, threads = 32 * warps;
    const double blocks_m = m / row->warps_m / 16, blocks_n = n / row->warps_n / 16;
    const double slices = k / row->warps_k / 32;
    const double step = w->mma_step + blocks_m * blocks_n * slices * w->mma_block +
                        factor_work(w, &product->a, m * k / 16 / threads, blocks_m * slices) +
                        factor_work(w, &product->b, n * k / 16 / threads, blocks_n * slices);
    const double ends = (row->teams > 1 ? w->mma_team_setup : w->mma_setup) +
                        m * n / threads * (1 + row->warps_k / 4.0) * w->mma_element;

    const bool aligned = product->a.lines.aligned && product->b.lines.aligned;
    const double throughput = t.per_processor * slowest(warps * (t.steps * step + ends),
                                                        t.loaded_bytes * w->mma_loaded_byte);
    const double lone_step = slowest(step * w->mma_lone_warp, w->mma_load / (stages - 1));
    const double latency = t.rounds * (t.steps * lone_step + ends * w->mma_lone_warp + w->mma_tile +
                                       !aligned * w->mma_shifted_tile);
    const double run = fmin(gxi_cuda_d_is_row_major(&product->problem) ? n : m, 32);
    return 1e-9 * add_shared_limits(product, &t, &w->mma, run, slowest(throughput, latency));
}

double gxi_cuda_split_sum_seconds(const gxi_cuda_product *product) {
    const gxi_cuda_weights *w = product->device->weights;
    const double splits = (double)product->splits;
    return 1e-9 * (w->split_sum + splits * w->split_sum_split +
                   output_elements(&product->problem) * (splits + 1) * w->split_sum_element);
}
