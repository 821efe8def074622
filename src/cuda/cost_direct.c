/* The cost model of the direct kernel. */
#include "cuda/cost_parts.h"
#include "cuda/epilogue.h"

typedef struct axis {
    double count, stride; /* in bytes */
} axis;

/* About how many blocks of memory of this size hold the elements along three axes. */
static double footprint(axis x, axis y, axis z, double size) {
    if (x.stride > y.stride)
        GXI_SWAP(x, y);
    if (y.stride > z.stride)
        GXI_SWAP(y, z);
    if (x.stride > y.stride)
        GXI_SWAP(x, y);
    const axis axes[] = {x, y, z};
    double blocks = 1, span = 0;
    for (int i = 0; i < GXI_COUNT(axes); i++) {
        span += (axes[i].count - 1) * axes[i].stride;
        blocks = fmin(blocks * axes[i].count, 1 + span / size);
    }
    return blocks;
}

/* What neighbouring patches span. */
typedef struct spread {
    double lines[2], matrices;
} spread;

static spread spread_of(const gxi_cuda_product *product, const gxi_cuda_direct_work *work,
                        double patches) {
    const double across = (double)work->patches[GXI_B], down = (double)work->patches[GXI_A];
    return (spread){{fmin(fmax(patches / across, 1), down), fmin(patches, across)},
                    fmin(fmax(patches / across / down, 1), (double)product->problem.batch)};
}

/* The one along which neighbouring matrices lie. */
static int last_axis(const gxi_cuda_product *product) {
    return (int)gxi_max(product->problem.batch_rank - 1, 0);
}

/* Of both factors, for so many patches and terms. */
static double blocks_loaded(const gxi_cuda_product *product, const gxi_cuda_direct_work *work,
                            double patches, double terms, double size) {
    const spread over = spread_of(product, work, patches);
    double blocks = 0;
    for (gxi_operand operand = GXI_A; operand <= GXI_B; operand++) {
        const gxi_kernel_lines *lines = &product->factor[operand].lines;
        blocks += (operand == GXI_A ? product->tile->tile_m : product->tile->tile_n) *
                  footprint((axis){terms, (double)gxi_abs(work->term_bytes[operand])},
                            (axis){over.lines[operand], (double)gxi_abs(work->line_bytes[operand])},
                            (axis){over.matrices,
                                   (double)gxi_abs(lines->batch_stride[last_axis(product)])},
                            size);
    }
    return blocks;
}

static double patches_in_warp(const gxi_cuda_direct_work *work) {
    return fmin(32.0 / work->low_shares, (double)work->threads / work->shares);
}

double gxi_cuda_direct_lines(const gxi_cuda_product *product, const gxi_cuda_direct_work *work) {
    const double patches = patches_in_warp(work);
    return blocks_loaded(product, work, patches, 32 / patches, GXI_L2_LINE);
}

/* That a warp's store of one element of each patch touches. */
static double blocks_stored(const gxi_cuda_product *product, const gxi_cuda_direct_work *work,
                            double size) {
    const gxi_matrix *d = &product->problem.operand[GXI_D];
    const int64_t bytes = gxi_dtype(d->dtype)->size;
    const spread over = spread_of(product, work, patches_in_warp(work));
    return footprint(
        (axis){over.lines[GXI_A], (double)gxi_abs(d->row_stride * bytes)},
        (axis){over.lines[GXI_B], (double)gxi_abs(d->col_stride * bytes)},
        (axis){over.matrices, (double)gxi_abs(d->batch_stride[last_axis(product)] * bytes)}, size);
}

/* Against f32. */
static double relative_work(const gxi_cuda_product *product) {
    const gxi_dtype_traits *sum = gxi_dtype(product->problem.sum);
    return (sum->kind == GXI_COMPLEX ? 4 : 1) *
           (sum->kind == GXI_INTEGER || !gxi_has_f32_parts(product->problem.sum)
                ? product->device->weights->direct_slow_product
                : 1);
}

double gxi_cuda_direct_seconds(const gxi_cuda_product *product, const gxi_cuda_direct_work *work) {
    const gxi_cuda_weights *w = product->device->weights;
    const gxi_gemm_problem *problem = &product->problem;
    const double patches = (double)(work->patches[GXI_A] * work->patches[GXI_B] * problem->batch);
    const double in_block = (double)work->threads / work->shares, warps = work->threads / 32.0;
    gxi_cost_tiling t = {.tiles = ceil(patches / in_block),
                         .terms = ceil((double)product->terms / work->shares),
                         .slots = work->blocks_per_processor};
    t.steps = ceil(t.terms / product->tile_terms);
    t.per_processor = ceil(t.tiles / product->device->processors);
    t.rounds = ceil(t.per_processor / t.slots);

    const double lines = product->tile->tile_m + product->tile->tile_n;
    const double sums = product->tile->tile_m * product->tile->tile_n;
    const double words = sums * (double)gxi_dtype(problem->sum)->size / 4;
    const double in_warp = 32 / patches_in_warp(work), sharing_warps = work->shares / in_warp;
    const double adding = words * (log2(in_warp) * w->direct_shuffle +
                                   (sharing_warps > 1) * warps * w->direct_exchange);
    const double storing =
        sums * (w->direct_store + w->direct_chain * gxi_cost_chain_cycles(problem)) / sharing_warps;
    const double issuing =
        w->direct_setup + lines * w->direct_line + adding + storing +
        t.steps * product->tile_terms *
            (lines * w->direct_load + sums * w->direct_product * relative_work(product));
    const double caching =
        gxi_cuda_direct_lines(product, work) * t.terms * w->direct_loaded_line +
        sums / sharing_warps *
            (blocks_stored(product, work, GXI_L2_LINE) * w->direct_stored_line +
             blocks_stored(product, work, GXI_L2_SECTOR) * w->direct_stored_sector);

    const double throughput =
        t.per_processor * (w->direct_block + warps * gxi_slowest(issuing, caching));
    const double latency =
        t.rounds * (t.steps * gxi_cost_trip_ns(product) + issuing * w->direct_lone_warp +
                    (sharing_warps > 1) * w->direct_barrier +
                    gxi_cost_chain_inputs(problem) * w->direct_input);
    const double taken = fmin(in_block, patches), terms = (double)product->terms;
    const gxi_cost_traffic loads = {blocks_loaded(product, work, taken, terms, GXI_L2_SECTOR) *
                                            GXI_L2_SECTOR * w->direct.l2_byte +
                                        blocks_loaded(product, work, taken, terms, GXI_L2_LINE) *
                                            w->direct.l2_request,
                                    t.tiles * w->direct.hot_sector};
    return 1e-9 *
           gxi_cost_launch_ns(product, &t, &w->direct, loads, 32, gxi_slowest(throughput, latency));
}
