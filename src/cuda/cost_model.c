/* A product takes as long as the slowest of five things: device memory; the L2; the L2's busiest
 * line; the throughput of the busiest multiprocessor; and the latency of one block's tiles, one
 * after another. docs/gpu.md says how the weights are fitted. */
#include "cuda/cost_model.h"

#include "core/arithmetic.h"
#include "core/dtype.h"
#include "cuda/epilogue.h"

#include <math.h>

/* Too rare to have been fitted: a load of single bytes, against one of sixteen; and a byte that is
 * summed for zero points, against one at the memory's peak rate. */
#define GATHER_PENALTY 8
#define SUMMED_BYTE 1.5
/* A layernorm's own pass: a byte against one at that rate, and a row's element in its team. */
#define NORMALISED_BYTE 1.6
#define NORMALISED_ELEMENT_NS 1.0
/* In a close call fusing wins, as it spares the host a launch and needs no scratch. */
#define UNFUSED_HANDICAP_NS 500
/* The columns that summing A's rows adds to a wgmma tile, in effect. */
#define ROW_SUM_COLUMNS 32

#define SECTOR 32
#define CACHE_LINE 128

/* Like fmax, but two limits that are close both count. */
static double slowest(double a, double b) {
    const double a2 = a * a, b2 = b * b;
    return sqrt(sqrt(sqrt(a2 * a2 * a2 * a2 + b2 * b2 * b2 * b2)));
}

/* A product cut into a row's tiles. */
typedef struct tiling {
    double tiles, steps, terms;
    double rows[2];       /* of A and of B, in an average tile */
    double per_processor; /* tiles on the busiest multiprocessor */
    double slots;         /* tiles that it works on at once */
    double rounds;
} tiling;

static tiling tile(const gxi_cuda_product *product, int blocks_per_processor) {
    const gxi_gemm_problem *problem = &product->problem;
    const int64_t down = gxi_ceil_div(problem->m, product->tile->tile_m);
    const int64_t across = gxi_ceil_div(problem->n, product->tile->tile_n);
    tiling t = {
        .tiles = (double)gxi_round_up(down, gxi_max(product->row->cluster, 1)) * (double)across *
                 (double)problem->batch * (double)product->splits,
        .terms = (double)gxi_min(product->split_k, product->terms),
        .rows = {(double)problem->m / (double)down, (double)problem->n / (double)across},
        .slots = (double)(blocks_per_processor * gxi_max(product->row->teams, 1)),
    };
    t.steps = ceil(t.terms / product->tile_terms);
    const int cluster = (int)gxi_cuda_row_blocks(product);
    t.per_processor = ceil(t.tiles * blocks_per_processor / cluster /
                           gxi_cuda_cluster_room(product->device, cluster, blocks_per_processor));
    t.rounds = ceil(t.per_processor / t.slots);
    return t;
}

/* What the factors' tiles ask of the L2. */
typedef struct traffic {
    double tile_ns;     /* of a multiprocessor's share, for each tile */
    double hot_line_ns; /* in all */
} traffic;

/* Lines that start within a sector or a cache line touch one more of them. */
static void add_traffic(const gxi_cuda_product *product, const tiling *t,
                        const gxi_cuda_family_weights *w, gxi_operand operand,
                        const gxi_cuda_factor *factor, traffic *total) {
    const double rows = t->rows[operand];
    /* Neighbouring blocks take tiles one below the other, and their requests get merged. */
    const bool one_band = product->problem.m <= product->tile->tile_m;
    const bool shared =
        operand == GXI_B ? !one_band : one_band && product->problem.n > product->tile->tile_n;
    const double tiles = !shared ? 1 : product->row->cluster > 1 ? w->l2_multicast : w->l2_merged;
    const double lines = tiles * (factor->k_major ? rows * t->steps : t->terms);
    const double length =
        factor->lines.element_bytes * (factor->k_major ? t->terms / t->steps : rows);
    const int64_t pitch = gxi_abs(factor->lines.line_stride);
    const double requests = lines * ceil(length / CACHE_LINE);
    const bool splits_sectors = pitch % SECTOR != 0 || !factor->lines.aligned;
    total->tile_ns +=
        lines * length * w->l2_byte +
        requests * (w->l2_request + splits_sectors * w->l2_split_sector +
                    (pitch % CACHE_LINE != 0) * length / CACHE_LINE * w->l2_split_line);
    const double cache_lines =
        ceil((double)(factor->distinct.count * factor->lines.count) *
             fmax((double)gxi_min(pitch, CACHE_LINE), (double)factor->lines.length) / CACHE_LINE);
    total->hot_line_ns +=
        t->tiles * lines / cache_lines *
        (ceil(length / SECTOR) * w->hot_sector + splits_sectors * w->hot_split_sector);
}

static double output_elements(const gxi_gemm_problem *problem) {
    return (double)(problem->batch * problem->m * problem->n);
}

/* Stores of `run` elements each leave two sectors part-written if D's lines split sectors. */
static double memory_ns(const gxi_cuda_product *product, const gxi_cuda_family_weights *w,
                        double run) {
    const gxi_gemm_problem *problem = &product->problem;
    const gxi_matrix *d = &problem->operand[GXI_D];
    const double elements =
        output_elements(problem) * (double)(product->splits_in_cluster ? 1 : product->splits);
    const int64_t line = gxi_cuda_d_is_row_major(problem) ? d->row_stride : d->col_stride;
    const bool splits_sectors = d->misaligned || line * gxi_dtype(d->dtype)->size % SECTOR != 0;
    const double read = (double)(gxi_cuda_factor_bytes(&product->factor[GXI_A]) +
                                 gxi_cuda_factor_bytes(&product->factor[GXI_B])) +
                        elements * (double)(gxi_dtype(problem->operand[GXI_C].dtype)->size +
                                            gxi_cuda_matrix_input_bytes(problem));
    const double written =
        elements * (double)gxi_dtype(d->dtype)->size *
        ((gxi_cuda_d_is_row_major(problem) ? w->written_byte : w->written_byte_by_columns) +
         splits_sectors * w->split_sector_byte * SECTOR / run);
    return (read * w->read_byte + written) / product->device->bytes_per_ns;
}

static traffic traffic_of(const gxi_cuda_product *product, const tiling *t,
                          const gxi_cuda_family_weights *w, const gxi_cuda_factor factors[2]) {
    traffic total = {0};
    for (gxi_operand operand = GXI_A; operand <= GXI_B; operand++)
        add_traffic(product, t, w, operand, &factors[operand], &total);
    return total;
}

/* The time of the whole launch, given the multiprocessors' own. */
static double launch_ns(const gxi_cuda_product *product, const tiling *t,
                        const gxi_cuda_family_weights *w, traffic loads, double run,
                        double processor_ns) {
    const double l2_ns = loads.tile_ns * t->tiles / product->device->processors;
    const bool leaves_room = t->per_processor < t->slots;
    return w->launch + !leaves_room * w->unoverlapped_launch + loads.hot_line_ns +
           l2_ns * w->l2_not_hidden + processor_ns * w->work_not_hidden +
           slowest(slowest(memory_ns(product, w, run), l2_ns), processor_ns);
}

static int chain_inputs(const gxi_gemm_problem *problem) {
    int count = 0;
    for (int i = 0; i < problem->chain.count; i++)
        count += problem->chain.links[i].operand != 0;
    return count;
}

/* About how many cycles a chain takes to issue for an element. Comparisons run at half the rate of
 * arithmetic, and exponentials at an eighth. A lane's two rows share the fetch of an input. */
static double chain_cycles(const gxi_gemm_problem *problem) {
    static const int of_op[GXI_LAYERNORM + 1] = {
        [GXI_ADD] = 1,        [GXI_MULTIPLY] = 1, [GXI_AT_LEAST] = 4,    [GXI_AT_MOST] = 4,
        [GXI_DIVIDE] = 8,     [GXI_ROUND] = 10,   [GXI_ALPHA_AND_C] = 1, [GXI_GELU] = 19,
        [GXI_GELU_TANH] = 23, [GXI_SILU] = 21,    [GXI_LAYERNORM] = 6};
    double cycles = chain_inputs(problem) / 2.0;
    for (int i = 0; i < problem->chain.count; i++)
        cycles += of_op[problem->chain.links[i].op];
    return cycles;
}

static double preparation_ns(const gxi_cuda_product *product, const gxi_cuda_wgmma_work *work) {
    const gxi_cuda_weights *w = product->device->weights;
    double ns =
        w->pass * ((work->copies[0] || work->copies[1] || work->checks_alignment) + work->sums_b);
    for (int i = 0; i < 2; i++) {
        const gxi_cuda_factor *factor = &product->factor[i];
        const double bytes = (double)gxi_cuda_factor_bytes(factor) / product->device->bytes_per_ns;
        const int64_t blocks = factor->distinct.count *
                               gxi_ceil_div(factor->lines.count, GXI_REPACK_TILE) *
                               gxi_ceil_div(factor->lines.length, GXI_REPACK_TILE);
        ns += work->copies[i] * (bytes * w->copied_byte + (double)blocks * w->copy_block) +
              (i == GXI_B && work->sums_b) * bytes * SUMMED_BYTE;
    }
    return ns;
}

/* What a chain adds to a wgmma tile. */
typedef struct chain_time {
    double computing, waiting, loading;
} chain_time;

static chain_time wgmma_chain_ns(const gxi_cuda_product *product, const gxi_cuda_wgmma_work *work,
                                 double slices, double warps) {
    const gxi_cuda_weights *w = product->device->weights;
    const bool normalises = product->problem.chain.layernorm;
    const double unstaged = slices * work->unstaged_bytes;
    return (chain_time){
        .computing = slices * chain_cycles(&product->problem) *
                     (work->tma_stores ? w->chain_slice : w->chain_slice_by_threads),
        .waiting = unstaged * w->unstaged_byte + normalises * w->row_exchange,
        .loading = (work->tma_stores || normalises) * unstaged * warps * w->scattered_byte};
}

/* The bytes of factors that more than one tile or pair loads. */
static double reread_bytes(const gxi_cuda_product *product) {
    const int64_t readers[] = {
        gxi_ceil_div(product->problem.n, product->tile->tile_n),
        gxi_ceil_div(product->problem.m, (int64_t)product->tile->tile_m * product->row->cluster)};
    double bytes = 0;
    for (gxi_operand operand = GXI_A; operand <= GXI_B; operand++)
        bytes += (readers[operand] > 1) * (double)gxi_cuda_factor_bytes(&product->factor[operand]);
    return bytes;
}

double gxi_cuda_wgmma_seconds(const gxi_cuda_product *product, const gxi_cuda_wgmma_work *work) {
    const gxi_cuda_weights *w = product->device->weights;
    const gxi_cuda_row *row = product->row;
    const tiling t = tile(product, row->blocks_per_processor);
    const traffic loads = traffic_of(product, &t, &w->wgmma, work->factors);
    const double m = product->tile->tile_m, n = product->tile->tile_n;
    const bool bytes = product->factor[GXI_B].lines.element_bytes == 1;
    const bool widens = !bytes && product->factor[GXI_A].lines.element_bytes == 1;
    const double products = row->family == &gxi_cuda_thirds_family ? w->wgmma_thirds : 1;
    const bool promotes = gxi_cuda_promotes_bytes(product);
    const bool a_in_registers = bytes && !work->factors[GXI_A].k_major;
    const bool b_transposed = bytes && !work->factors[GXI_B].k_major;
    const double step =
        products *
        slowest(m * (n + ROW_SUM_COLUMNS * gxi_gemm_has_b_zero(&product->problem)) * w->wgmma_area *
                    (promotes ? w->wgmma_fp8
                     : bytes  ? 1
                              : w->wgmma_half),
                m * (widens ? w->wgmma_a_widened
                            : w->wgmma_a_row + a_in_registers * w->wgmma_a_in_registers) +
                    n * (w->wgmma_b_row + b_transposed * w->wgmma_b_transposed));
    const double loop = slowest(t.steps * step, loads.tile_ns * w->wgmma_lone_processor);
    const double lone_step =
        slowest(slowest(products * w->wgmma_step + widens * w->wgmma_step_widened +
                            promotes * n * w->wgmma_step_promoted +
                            a_in_registers * w->wgmma_step_a_in_registers,
                        b_transposed * (w->wgmma_step_transposed + n * w->wgmma_step_b_transposed)),
                (w->wgmma_load + (m + n) * w->wgmma_load_row) / (work->stages - 1));

    const bool row_major = gxi_cuda_d_is_row_major(&product->problem);
    const double slices = ceil(t.rows[GXI_B] / 32), warps = ceil(t.rows[GXI_A] / 16);
    const double slice = work->tma_stores ? (row_major ? w->slice_by_tma : w->slice_by_tma_columns)
                         : row_major      ? w->slice_by_rows
                                          : w->slice_by_columns;
    const double lone_slice = work->tma_stores
                                  ? w->lone_slice_by_tma + w->lone_slice_buffer / work->buffers
                              : row_major ? w->lone_slice_by_rows
                                          : w->lone_slice_by_columns;
    const bool narrow = gxi_dtype(product->problem.operand[GXI_D].dtype)->size < 4;
    const double writers = product->splits_in_cluster ? warps / (double)product->splits : warps;
    const bool has_twin = row->blocks_per_processor > 1 && t.per_processor > 1;
    const double store = slices * writers * slice * (narrow ? w->narrow_slice : 1) *
                         (has_twin ? w->twin_store : 1),
                 lone_store = slices * lone_slice;
    const chain_time chain = wgmma_chain_ns(product, work, slices, warps);
    /* A twin's product runs under part of the chain, unless that spills the few registers it has.
     */
    const bool overlaps = has_twin && work->tma_stores && !product->problem.chain.layernorm;
    const double shown = overlaps ? w->twin_chain : has_twin ? w->cramped_chain : 1;

    const double throughput =
        t.per_processor * (slowest(loop, store) + store * w->store_not_hidden + chain.loading +
                           chain.waiting / row->blocks_per_processor + chain.computing * shown);
    const double latency = t.rounds * (t.steps * lone_step + lone_store + chain.waiting +
                                       chain.computing + w->wgmma_tile);
    const double run = !row_major ? 16 : work->tma_stores ? 32 : n;
    const double adding = product->splits_in_cluster *
                          (w->cluster_sum + n * (warps * w->cluster_sum_shared +
                                                 (double)product->splits * w->cluster_sum_read));
    return 1e-9 * (preparation_ns(product, work) + adding +
                   reread_bytes(product) * w->reread_byte / product->device->bytes_per_ns +
                   lone_store * w->last_store + step * w->first_step +
                   (row->cluster > 1) * w->cluster_launch +
                   launch_ns(product, &t, &w->wgmma, loads, run, slowest(throughput, latency)));
}

/* A warp's work to bring in `elements` of a factor for each thread. */
static double loading_work(const gxi_cuda_weights *w, const gxi_cuda_factor *factor,
                           double elements) {
    const gxi_kernel_lines *lines = &factor->lines;
    const double chunks = ceil(elements * lines->element_bytes / 16);
    if (lines->element_bytes >= 4)
        return chunks * (w->mma_chunk + !lines->aligned * w->mma_chunk_in_parts);
    const double shifted = lines->aligned ? 0 : lines->step == 1 ? 1 : GATHER_PENALTY;
    return chunks * (w->mma_chunk + shifted * w->mma_shifted_chunk) + shifted * w->mma_shifted_step;
}

/* To multiply 32 bytes of k, against int8 or f16. */
static double relative_work(const gxi_cuda_product *product) {
    const gxi_cuda_weights *w = product->device->weights;
    const gx_dtype sum = product->problem.sum;
    const int64_t narrowest = gxi_min(product->factor[GXI_A].lines.element_bytes,
                                      product->factor[GXI_B].lines.element_bytes);
    if (narrowest < 4)
        return narrowest == 1 && sum != GX_I32 ? w->mma_widened : 1;
    const double real = product->row->tf32       ? w->mma_tf32
                        : gxi_has_f32_parts(sum) ? w->mma_f32
                                                 : w->mma_f64;
    return gxi_dtype(sum)->kind == GXI_COMPLEX ? 2 * real : real;
}

/* A warp's work to load `fragments` of 32 bytes of k, or as many terms as that is of the other
 * factor. */
static double fragment_work(const gxi_cuda_product *product, const gxi_cuda_factor *factor,
                            double fragments) {
    const gxi_cuda_weights *w = product->device->weights;
    const int size = factor->lines.element_bytes;
    if (size >= 4)
        return fragments * w->mma_patch * relative_work(product) * 4 / size;
    const bool widens = size == 1 && product->problem.sum != GX_I32;
    return fragments * (w->mma_fragment + widens * w->mma_widening +
                        (size == 1 && !factor->k_major) * w->mma_transposed_fragment);
}

double gxi_cuda_mma_seconds(const gxi_cuda_product *product, const gxi_cuda_mma_work *work) {
    const gxi_cuda_weights *w = product->device->weights;
    const gxi_cuda_row *row = product->row;
    const tiling t = tile(product, work->blocks_per_processor);
    const traffic loads = traffic_of(product, &t, &w->mma, product->factor);
    const double m = product->tile->tile_m, n = product->tile->tile_n, k = product->tile->tile_k;
    const double warps = row->warps_m * row->warps_n * row->warps_k, threads = 32 * warps;
    const double blocks_m = m / row->warps_m / 16, blocks_n = n / row->warps_n / 16;
    const double slices = k / row->warps_k / 32;
    const double step =
        w->mma_step + blocks_m * blocks_n * slices * w->mma_block * relative_work(product) +
        loading_work(w, &product->factor[GXI_A], m * product->tile_terms / threads) +
        loading_work(w, &product->factor[GXI_B], n * product->tile_terms / threads) +
        fragment_work(product, &product->factor[GXI_A], blocks_m * slices) +
        fragment_work(product, &product->factor[GXI_B], blocks_n * slices);
    const double sum_words = (double)gxi_dtype(product->problem.sum)->size / 4;
    const bool aligned = work->aligned;
    const bool shifts = !aligned && product->factor[GXI_A].lines.element_bytes < 4;
    const double ends =
        (w->mma_setup + !aligned * w->mma_shifted_setup) / work->matrices_per_team +

        (product->problem.chain.layernorm != 0) * t.rows[GXI_A] / warps * w->mma_normalised_row +
        m * n / threads *
            (w->mma_element +
             w->mma_chain * (chain_cycles(&product->problem) +
                             gxi_cuda_matrix_input_bytes(&product->problem)) +
             row->warps_k * w->mma_partial_sum * sqrt(sum_words));

    const double throughput = t.per_processor * slowest(warps * (t.steps * step + ends),
                                                        loads.tile_ns * w->mma_lone_processor);
    const double lone_step = slowest(step * w->mma_lone_warp, w->mma_load / (work->stages - 1));
    const double lone_store = t.rows[GXI_A] * t.rows[GXI_B] *
                              (double)gxi_dtype(product->problem.operand[GXI_D].dtype)->size *
                              w->mma_lone_store;
    const double waits =
        ceil(m * n / threads / 16) * chain_inputs(&product->problem) * w->mma_lone_input;
    const double latency = t.rounds * (t.steps * lone_step + ends * w->mma_lone_ends + w->mma_tile +
                                       !aligned * w->mma_shifted_tile + waits);
    const double side = gxi_cuda_d_is_row_major(&product->problem) ? n : m;
    const double run = 32 * pow(side / 32, w->mma_run_growth);
    const double once = shifts * w->mma_gathered_end + (row->teams > 1) * w->mma_teams +
                        fmin(t.per_processor, t.slots) * warps * w->mma_starting_warp;
    return 1e-9 * once + 1e-9 * launch_ns(product, &t, &w->mma, loads, run,
                                          slowest(throughput, latency) +
                                              t.per_processor * lone_store / (t.slots * t.slots));
}

double gxi_cuda_thirds_seconds(const gxi_cuda_product *product, int64_t bytes) {
    const int64_t moved = gxi_cuda_factor_bytes(&product->factor[GXI_A]) +
                          gxi_cuda_factor_bytes(&product->factor[GXI_B]) + bytes;
    const gxi_cuda_weights *w = product->device->weights;
    const double byte = product->problem.sum == GX_C64 ? w->complex_cut_byte : w->cut_byte;
    return 1e-9 * (w->thirds + (double)moved * byte / product->device->bytes_per_ns);
}

double gxi_cuda_split_sum_seconds(const gxi_cuda_product *product) {
    const gxi_cuda_weights *w = product->device->weights;
    const double splits = (double)product->splits;
    return 1e-9 * (w->split_sum + splits * w->split_sum_split +
                   output_elements(&product->problem) * (splits + 1) * w->split_sum_element *
                       (double)gxi_dtype(product->problem.sum)->size / 4);
}

double gxi_cuda_layernorm_seconds(const gx_context *context, const gxi_gemm_problem *problem) {
    const gxi_cuda_device *device = context->device;
    const int64_t size =
        gxi_dtype(problem->chain.dtype)->size + gxi_dtype(problem->operand[GXI_D].dtype)->size;
    return 1e-9 *
           (device->weights->pass + UNFUSED_HANDICAP_NS +
            (double)problem->n * NORMALISED_ELEMENT_NS +
            output_elements(problem) * (double)size * NORMALISED_BYTE / device->bytes_per_ns);
}
