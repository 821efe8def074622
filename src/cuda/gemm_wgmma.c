/* The host's side of kernels/gemm_wgmma.cu, and the passes that prepare its factors. */
#include "core/arithmetic.h"
#include "core/status.h"
#include "cuda/cost_model.h"
#include "cuda/epilogue.h"
#include "cuda/repack.h"
#include "cuda/tensor_map.h"

#include <string.h>

enum { GEMM, REPACK, LINE_SUMS };

#define BAND_ROWS 2048
/* TMA's coordinates are 32-bit, and tiles may overhang. */
#define MAX_LENGTH ((int64_t)1 << 30)

/* What happens to a factor before the product. */
typedef struct preparation {
    bool transposes;
    bool copies; /* at the address in hand */
    bool sums;
    int64_t copy_bytes, sums_bytes; /* the scratch set aside */
} preparation;

static bool tma_reads(const gxi_cuda_factor *factor) {
    const gxi_tma_array array = gxi_tma_array_of_lines(&factor->lines, &factor->distinct);
    return factor->lines.aligned && gxi_tma_accepts(&array);
}

/* Only `copies` depends on the address: the kernel and the scratch are fixed by then. */
static preparation prepare(const gxi_cuda_product *product, gxi_operand operand) {
    const gxi_gemm_problem *problem = &product->problem;
    const gxi_cuda_factor *factor = operand == GXI_A ? &product->a : &product->b;
    const gxi_cuda_factor planned = gxi_cuda_factor_of(problem, operand, NULL);
    const bool in_place = tma_reads(&planned);
    preparation p = {.sums = operand == GXI_A ? gxi_gemm_has_b_zero(problem)
                                              : gxi_gemm_has_a_zero(problem)};
    p.transposes = !factor->k_major && (operand == GXI_B || p.sums || !in_place);
    p.copies = p.transposes || !tma_reads(factor);
    if (p.transposes || !in_place || problem->operand[operand].any_alignment)
        p.copy_bytes =
            gxi_round_up(gxi_cuda_repack_bytes(factor, p.transposes), GXI_WORKSPACE_ALIGNMENT);
    if (p.sums)
        p.sums_bytes =
            gxi_round_up(factor->distinct.count * product->splits * (int64_t)sizeof(int) *
                             (operand == GXI_A ? problem->m : problem->n),
                         GXI_WORKSPACE_ALIGNMENT);
    return p;
}

/* Tiles of a whole cluster. */
static int64_t tiles_down(const gxi_cuda_product *product) {
    return gxi_ceil_div(product->problem.m, (int64_t)product->tile->tile_m * product->row->cluster);
}

static int64_t tiles_across(const gxi_cuda_product *product) {
    return gxi_ceil_div(product->problem.n, product->tile->tile_n);
}

/* False if threads must store D themselves. The splits are one more axis of the batch. */
static bool describe_d(const gxi_cuda_product *product, const gxi_kernel_gemm *gemm,
                       gxi_tma_array *array) {
    const bool row_major = gxi_cuda_d_is_row_major(&product->problem);
    const gxi_kernel_matrix *d = &gemm->d;
    const gxi_kernel_lines lines = {.data = d->data,
                                    .count = row_major ? gemm->m : gemm->n,
                                    .length = row_major ? gemm->n : gemm->m,
                                    .line_stride = row_major ? d->row_stride : d->col_stride};
    *array = gxi_tma_array_of_lines(&lines, &gemm->batch);
    array->element_bytes = sizeof(int32_t);
    for (int axis = 0; axis < gemm->batch.rank; axis++)
        array->strides[axis] = d->batch_stride[axis];
    array->shape[array->rank] = gemm->splits;
    array->strides[array->rank++] = gemm->split_stride;
    /* A line that ends within a 16-byte block would share that block with what follows it. */
    return gxi_cuda_epilogue_is_plain(&product->problem) && array->length % 4 == 0 &&
           (row_major ? d->col_stride : d->row_stride) == 1 && gxi_tma_accepts(array);
}

static const char *estimate(const gxi_cuda_product *product, gxi_cuda_estimate *result) {
    const gxi_gemm_problem *problem = &product->problem;
    if (problem->k == 0)
        return "k or alpha is 0, so there is nothing for TMA to load";
    if (problem->k > MAX_LENGTH ||
        gxi_max(problem->m, problem->n) * product->splits > MAX_LENGTH / problem->batch ||
        tiles_down(product) * tiles_across(product) > MAX_LENGTH / product->splits / problem->batch)
        return "it has more than 2^30 rows, columns, terms or tiles";
    const preparation a = prepare(product, GXI_A), b = prepare(product, GXI_B);
    const gxi_cuda_wgmma_work work = {.a_in_registers = !product->a.k_major && !a.transposes,
                                      .copies_a = a.copies,
                                      .copies_b = b.copies,
                                      .sums_a = a.sums,
                                      .sums_b = b.sums};
    result->seconds = gxi_cuda_wgmma_seconds(product, &work);
    result->scratch_bytes = a.copy_bytes + a.sums_bytes + b.copy_bytes + b.sums_bytes;
    return NULL;
}

static void list_kernels(const gxi_cuda_product *product,
                         gxi_kernel_source sources[GXI_CUDA_FAMILY_KERNELS]) {
    const gxi_cuda_row *row = product->row;
    const gx_algorithm_info *tile = product->tile;
    const preparation a = prepare(product, GXI_A), b = prepare(product, GXI_B);
    const int consumer_warps = tile->tile_m / 16;
    const bool moves_registers = tile->tile_m == 128 && tile->tile_n > 128;
    /* Any other epilogue needs the registers of the widest tiles' held slices for itself. */
    const int held_slices = moves_registers && !gxi_cuda_epilogue_is_plain(&product->problem)
                                ? row->held_slices / 2
                                : row->held_slices;

    gxi_kernel_source *source = &sources[GEMM];
    *source = gxi_cuda_source(product->device, "gemm_wgmma",
                              32 * (consumer_warps + (moves_registers ? 4 : 1)));
    source->cluster = row->cluster;
    source->shared_bytes = row->stages * ((tile->tile_m + tile->tile_n) * tile->tile_k + 16) +
                           consumer_warps * row->buffers * 16 * 32 * 4;
    gxi_kernel_option(source,
                      "-DTILE_M=%d -DTILE_N=%d -DSTAGES=%d -DCLUSTER=%d -DHELD_SLICES=%d "
                      "-DBUFFERS=%d -DMIN_BLOCKS=%d -DA_K_MAJOR=%d",
                      tile->tile_m, tile->tile_n, row->stages, row->cluster, held_slices,
                      row->buffers, row->blocks_per_processor, product->a.k_major || a.transposes);
    gxi_cuda_epilogue_options(source, &product->problem);
    if (a.copy_bytes || b.copy_bytes)
        sources[REPACK] = gxi_cuda_repack_source(product->device);
    if (a.sums || b.sums)
        sources[LINE_SUMS] = gxi_cuda_line_sums_source(product->device);
}

/* Copies and sums what needs it, and leaves in `factors` what the product is to read. */
static gx_status prepare_factors(const gxi_cuda_product *product,
                                 const gxi_cuda_kernel *const *kernels, const gxi_kernel_gemm *gemm,
                                 char *scratch, gx_stream stream, gxi_cuda_factor factors[2],
                                 gxi_kernel_tma *tma) {
    gxi_kernel_repack copies[2] = {0};
    gxi_kernel_line_sums sums[2] = {0};
    int64_t used = 0;
    for (gxi_operand operand = GXI_A; operand <= GXI_B; operand++) {
        const preparation p = prepare(product, operand);
        if (p.copies)
            copies[operand] = gxi_cuda_repack(&factors[operand], p.transposes, scratch + used);
        used += p.copy_bytes;
        if (p.sums)
            sums[operand] =
                gxi_cuda_line_sums(&factors[operand], product->problem.operand[operand].dtype, gemm,
                                   scratch + used, operand == GXI_A ? &tma->a_sums : &tma->b_sums);
        used += p.sums_bytes;
    }
    const int64_t copy_blocks = (int64_t)copies[0].blocks + copies[1].blocks;
    const int64_t sum_blocks = (int64_t)sums[0].blocks + sums[1].blocks;
    if (copy_blocks > 0)
        GXI_TRY(gxi_cuda_launch(kernels[REPACK], copy_blocks, stream, &copies[0], &copies[1]));
    if (sum_blocks > 0)
        GXI_TRY(gxi_cuda_launch(kernels[LINE_SUMS], sum_blocks, stream, &sums[0], &sums[1]));
    return GX_OK;
}

static gx_status encode_maps(const gxi_cuda_product *product, const gxi_cuda_factor factors[2],
                             const gxi_kernel_gemm *gemm, gxi_kernel_tma *tma) {
    const gx_algorithm_info *tile = product->tile;
    const gxi_tma_array a = gxi_tma_array_of_lines(&factors[GXI_A].lines, &gemm->batch);
    const gxi_tma_array b = gxi_tma_array_of_lines(&factors[GXI_B].lines, &gemm->batch);
    const bool k_major = factors[GXI_A].k_major;
    GXI_TRY(gxi_tma_encode(&a, k_major ? tile->tile_k : tile->tile_m,
                           k_major ? tile->tile_m : tile->tile_k, &tma->a_map,
                           tma->a_batch_stride));
    GXI_TRY(gxi_tma_encode(&b, tile->tile_k, tile->tile_n / product->row->cluster, &tma->b_map,
                           tma->b_batch_stride));
    gxi_tma_array d;
    tma->has_d_map = describe_d(product, gemm, &d);
    if (!tma->has_d_map)
        return GX_OK;
    const bool row_major = gxi_cuda_d_is_row_major(&product->problem);
    long long steps[GXI_TMA_AXES];
    GXI_TRY(gxi_tma_encode(&d, row_major ? 32 : 16, row_major ? 16 : 32, &tma->d_map, steps));
    memcpy(tma->d_batch_stride, steps, (size_t)gemm->batch.rank * sizeof *steps);
    tma->d_split_stride = steps[gemm->batch.rank];
    return GX_OK;
}

static gx_status launch(const gxi_cuda_product *product, const gxi_cuda_kernel *const *kernels,
                        gxi_kernel_gemm *gemm, char *scratch, gx_stream stream) {
    const gxi_cuda_row *row = product->row;
    gxi_cuda_factor factors[2] = {product->a, product->b};
    gxi_kernel_tma tma = {0};
    GXI_TRY(prepare_factors(product, kernels, gemm, scratch, stream, factors, &tma));
    GXI_TRY(encode_maps(product, factors, gemm, &tma));

    gemm->tiles_m = (unsigned)tiles_down(product);
    gemm->tiles_n = (unsigned)tiles_across(product);
    gemm->band = (unsigned)gxi_min(BAND_ROWS / product->tile->tile_m / row->cluster, gemm->tiles_m);
    gemm->tiles = gemm->tiles_m * gemm->tiles_n * gemm->splits * (unsigned)gemm->batch.count;
    const int64_t clusters = product->device->processors * row->blocks_per_processor / row->cluster;
    return gxi_cuda_launch(kernels[GEMM], gxi_min(gemm->tiles, clusters) * row->cluster, stream,
                           gemm, &tma);
}

const gxi_cuda_family gxi_cuda_wgmma_family = {90, 90, estimate, list_kernels, launch};
