/* The host's side of kernels/gemm_wgmma.cu, and the passes that prepare its factors. */
#include "core/arithmetic.h"
#include "core/status.h"
#include "cuda/cost_model.h"
#include "cuda/epilogue.h"
#include "cuda/repack.h"
#include "cuda/tensor_map.h"

#define BAND_ROWS 2048
/* Prefetching more slows the previous kernel by as much as it saves this one. */
#define MAX_PREFETCH_BYTES (4 << 20)
#define STEP_BYTES 128
#define LEAST_STAGES 3
/* What a multiprocessor takes for each byte of a matrix that its lanes read one by one. */
#define UNSTAGED_BYTE_SECONDS 0.15e-9
#define BARRIER_BYTES 24 /* for each stage */
/* TMA's coordinates are 32-bit, and tiles may overhang. */
#define MAX_LENGTH ((int64_t)1 << 30)

/* What happens to a factor before the product. */
typedef struct preparation {
    bool transposes;
    bool copies;            /* at the address in hand */
    bool copies_misaligned; /* only those matrices, of an array of addresses */
    bool sums;
    int64_t copy_bytes, sums_bytes; /* the scratch set aside */
} preparation;

/* Of what is multiplied. A may be narrower. */
static int element_bytes(const gxi_cuda_product *product) {
    return product->factor[GXI_B].lines.element_bytes;
}

static bool widens(const gxi_cuda_product *product) {
    return product->factor[GXI_A].lines.element_bytes < element_bytes(product);
}

static bool reaches_anywhere(const gxi_cuda_product *product) {
    return gxi_gemm_has_pointers(&product->problem);
}

static bool tma_reads(const gxi_cuda_factor *factor) {
    const gxi_tma_array array = gxi_tma_array_of_lines(&factor->lines, &factor->distinct);
    return factor->lines.aligned && gxi_tma_accepts(&array);
}

/* Only `copies` depends on the address: the kernel and the scratch are fixed by then. */
static preparation prepare(const gxi_cuda_product *product, gxi_operand operand) {
    const gxi_gemm_problem *problem = &product->problem;
    const gxi_cuda_factor *factor = &product->factor[operand];
    const gxi_cuda_factor planned = gxi_cuda_factor_of(problem, operand, NULL);
    const bool in_place = tma_reads(&planned);
    preparation p = {.sums = operand == GXI_A ? gxi_gemm_has_b_zero(problem)
                                              : gxi_gemm_has_a_zero(problem)};
    const bool kernel_transposes = operand == GXI_A || product->row->transposers > 0;
    const int size = factor->lines.element_bytes;
    p.transposes = !factor->k_major &&
                   (size == 4 || (size == 1 && (!kernel_transposes || p.sums || !in_place)));
    p.copies = p.transposes || !tma_reads(factor) || (factor->lines.indirect && p.sums);
    p.copies_misaligned = factor->lines.indirect && !p.copies;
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
static bool describe_d(const gxi_cuda_product *product, const void *data, gxi_tma_array *array) {
    const gxi_gemm_problem *problem = &product->problem;
    const gxi_matrix *d = &problem->operand[GXI_D];
    const bool row_major = gxi_cuda_d_is_row_major(problem);
    const int64_t size = gxi_dtype(d->dtype)->size;
    *array = (gxi_tma_array){.data = d->pointers ? NULL : data,
                             .element_bytes = (int)size,
                             .length = row_major ? problem->n : problem->m,
                             .count = row_major ? problem->m : problem->n,
                             .line_stride = row_major ? d->row_stride : d->col_stride,
                             .rank = problem->batch_rank + 1};
    for (int axis = 0; axis < problem->batch_rank; axis++) {
        array->shape[axis] = problem->batch_shape[axis];
        array->strides[axis] = d->pointers ? 0 : d->batch_stride[axis];
    }
    array->shape[problem->batch_rank] = product->splits;
    array->strides[problem->batch_rank] = product->split_stride;
    if (array->count == 1)
        array->line_stride = gxi_round_up(array->length, 32 / size);
    /* A line that ends within a 16-byte block would share that block with what follows it. And rows
     * that split sectors are stored faster by threads, which can mend that. */
    return size <= 4 && array->length * size % 16 == 0 &&
           (row_major ? d->col_stride : d->row_stride) == 1 &&
           !(row_major && size == 4 && array->line_stride % 8 != 0) && gxi_tma_accepts(array);
}

static bool plans_tma_stores(const gxi_cuda_product *product) {
    gxi_tma_array d;
    return !product->problem.operand[GXI_D].misaligned && describe_d(product, NULL, &d);
}

/* How a block's shared memory is divided. */
typedef struct shared_layout {
    int stages, bytes;
    int staged_bytes; /* a warp's, for the matrices among a chain's inputs */
} shared_layout;

static shared_layout shared_layout_of(const gxi_cuda_product *product, bool tma_stores) {
    const gxi_cuda_row *row = product->row;
    const gx_algorithm_info *tile = product->tile;
    const int warps = tile->tile_m / 16;
    const int slice_bytes =
        16 * 32 * (int)gxi_max(gxi_dtype(product->problem.operand[GXI_D].dtype)->size, 2);
    const int buffer_bytes = warps * (tma_stores ? row->buffers * slice_bytes : 16 * 40 * 4);
    const int stage_bytes =
        (tile->tile_m / (widens(product) ? 2 : 1) + tile->tile_n) * STEP_BYTES + BARRIER_BYTES;
    const int room =
        gxi_cuda_block_shared_bytes(product->device, row->blocks_per_processor) - buffer_bytes;
    int staged = (int)gxi_round_up(
        (int64_t)16 * tile->tile_n * gxi_cuda_matrix_input_bytes(&product->problem), 1024);
    if (!tma_stores || room - warps * staged < LEAST_STAGES * stage_bytes)
        staged = 0;
    const int stages = (int)gxi_min(row->stages * (widens(product) ? 2 : 1),
                                    (room - warps * staged) / stage_bytes);
    return (shared_layout){stages, stages * stage_bytes + buffer_bytes + warps * staged, staged};
}

static int unstaged_input_bytes(const gxi_cuda_product *product, bool tma_stores) {
    const int bytes = gxi_cuda_matrix_input_bytes(&product->problem);
    return bytes > 0 && shared_layout_of(product, tma_stores).staged_bytes == 0 ? bytes : 0;
}

static const char *estimate(const gxi_cuda_product *product, gxi_cuda_estimate *result) {
    const gxi_gemm_problem *problem = &product->problem;
    if (problem->k == 0)
        return "k or alpha is 0, so there is nothing for TMA to load";
    if (product->factor[GXI_A].lines.element_bytes > element_bytes(product))
        return "the narrower factor must take the place of A";
    /* One block's share of the last step could lie wholly past k: see Box::within. */
    if (reaches_anywhere(product) && product->row->cluster > 1 && !product->factor[GXI_B].k_major &&
        problem->k % product->tile_terms != 0)
        return "with arrays of pointers, a pair of blocks takes only whole steps along k";
    if (gxi_cuda_promotes_bytes(product) && product->tile->tile_n > 192)
        return "fp8 and scales in blocks need registers for a second sum, which so wide a tile "
               "lacks";
    if (gxi_gemm_has_block_scales(problem) && problem->block_bits[GXI_B] == 0 &&
        product->tile->tile_n > 64)
        return "it lacks the registers for a scale for each column";
    if (element_bytes(product) == 2 && !product->factor[GXI_B].k_major &&
        product->tile->tile_n % 64 != 0)
        return "a 16-bit factor with a line for each k needs a tile of whole panels of 64";
    if (problem->k * element_bytes(product) > MAX_LENGTH ||
        gxi_max(problem->m, problem->n) * element_bytes(product) * product->splits >
            MAX_LENGTH / problem->batch ||
        tiles_down(product) * tiles_across(product) > MAX_LENGTH / product->splits / problem->batch)
        return "it has more than 2^30 tiles, or bytes along some dimension";
    const preparation a = prepare(product, GXI_A), b = prepare(product, GXI_B);
    const gxi_cuda_wgmma_work work = {
        .copies = {a.copies, b.copies},
        .sums = {a.sums, b.sums},
        .factors = {a.copies ? gxi_cuda_repacked(&product->factor[GXI_A], a.transposes)
                             : product->factor[GXI_A],
                    b.copies ? gxi_cuda_repacked(&product->factor[GXI_B], b.transposes)
                             : product->factor[GXI_B]},
        .checks_alignment = a.copies_misaligned || b.copies_misaligned,
        .tma_stores = plans_tma_stores(product),
    };
    const double outputs = (double)problem->batch * (double)problem->m * (double)problem->n;
    result->seconds = gxi_cuda_wgmma_seconds(product, &work) +
                      UNSTAGED_BYTE_SECONDS * outputs *
                          unstaged_input_bytes(product, work.tma_stores) /
                          product->device->processors;
    result->scratch_bytes = a.copy_bytes + a.sums_bytes + b.copy_bytes + b.sums_bytes;
    return NULL;
}

/* Parameters in a table, and addresses in arrays, take registers that constants do not. */
static bool has_busy_producer(const gxi_cuda_product *product) {
    return product->problem.grouped || reaches_anywhere(product);
}

static bool is_in_thirds(const gxi_cuda_product *product) {
    return product->row->family == &gxi_cuda_thirds_family;
}

/* The registers that a chain takes, in slices. Loading matrices leaves none. */
static int chain_slices(const gxi_cuda_product *product, bool tma_stores) {
    const gxi_gemm_problem *problem = &product->problem;
    int halves = !gxi_gemm_has_chain(problem) ? 0 : problem->chain.dtype == GX_I64 ? 6 : 2;
    for (gxi_operand operand = GXI_A_SCALE; operand < gxi_gemm_operand_end(problem); operand++)
        halves += gxi_gemm_has(problem, operand);
    return halves / 2 + (unstaged_input_bytes(product, tma_stores) > 0 ? 8 : 0);
}

/* What registers the sums, the fragments and the epilogue leave over. */
static int spare_slices(const gxi_cuda_product *product, bool a_in_registers, bool tma_stores) {
    const gxi_gemm_problem *problem = &product->problem;
    const int sums = (gxi_cuda_promotes_bytes(product) || is_in_thirds(product) ? 2 : 1) *
                     product->tile->tile_n / 32;
    const int epilogue = (tma_stores ? 0 : 2) + gxi_gemm_has_device_scalars(problem) +
                         chain_slices(product, tma_stores) +
                         (gxi_gemm_has(problem, GXI_C) || problem->operand[GXI_D].dtype == GX_I64);
    return (int)gxi_max(14 - sums - epilogue - a_in_registers - widens(product) -
                            has_busy_producer(product) - 2 * gxi_gemm_has_b_zero(problem),
                        0);
}

static int held_slices(const gxi_cuda_product *product, int spare, bool tma_stores) {
    const gxi_gemm_problem *problem = &product->problem;
    /* If threads also load C or a chain's inputs, holding any makes ptxas serialise the products
     * and spill. In a group, most blocks have only one tile. */
    if (gxi_cuda_promotes_bytes(product) || problem->grouped ||
        (!tma_stores && (gxi_gemm_has(problem, GXI_C) || gxi_gemm_has_chain(problem))))
        return 0;
    return (int)gxi_min(product->row->held_slices, spare);
}

static gxi_kernel_source source_of(const gxi_cuda_product *product, bool a_k_major, bool b_k_major,
                                   bool tma_stores) {
    const gxi_cuda_row *row = product->row;
    const gx_algorithm_info *tile = product->tile;
    const bool bytes = element_bytes(product) == 1;
    const int consumer_warps = tile->tile_m / 16,
              transposers = bytes && !b_k_major ? row->transposers : 0;
    const int producer_warps = tile->tile_m == 128 && tile->tile_n > 128 ? 4 : 1;
    gxi_kernel_source source = gxi_cuda_source(
        product->device, "gemm_wgmma", 32 * (consumer_warps + transposers + producer_warps));
    const shared_layout shared = shared_layout_of(product, tma_stores);
    const int spare = spare_slices(product, widens(product) || (bytes && !a_k_major), tma_stores);
    source.cluster = row->cluster;
    source.shared_bytes = shared.bytes;
    gxi_kernel_option(
        &source,
        "-DTILE_M=%d -DTILE_N=%d -DSTAGES=%d -DCLUSTER=%d -DMIN_BLOCKS=%d "
        "-DA_K_MAJOR=%d -DTRANSPOSERS=%d -DTMA_STORES=%d -DBUFFERS=%d -DHELD_SLICES=%d",
        tile->tile_m, tile->tile_n, shared.stages, row->cluster, row->blocks_per_processor,
        a_k_major, transposers, tma_stores, row->buffers, held_slices(product, spare, tma_stores));
    gxi_kernel_option(&source, "-DSPARE_SLICES=%d -DSTAGED_BYTES=%d -DWRITER=%s_writer.cuh", spare,
                      shared.staged_bytes, product->problem.sum == GX_C64 ? "complex" : "slice");
    gxi_kernel_option(&source, "-DB_K_MAJOR=%d -DELEMENT_BYTES=%d -DFLOAT_SUMS=%d -DTHIRDS=%d",
                      b_k_major, element_bytes(product), product->problem.sum != GX_I32,
                      is_in_thirds(product));
    gxi_kernel_option(&source, "-DWIDENS=%d -DMAPS_REACH_ANYWHERE=%d -DPRODUCER_REGISTERS=%d",
                      widens(product), reaches_anywhere(product),
                      has_busy_producer(product) ? 40 : 24);
    gxi_cuda_epilogue_options(&source, &product->problem);
    return source;
}

static void list_kernels(const gxi_cuda_product *product,
                         gxi_kernel_source sources[GXI_CUDA_FAMILY_KERNELS]) {
    const preparation a = prepare(product, GXI_A), b = prepare(product, GXI_B);
    const bool a_k_major = product->factor[GXI_A].k_major || a.transposes;
    const bool b_k_major = product->factor[GXI_B].k_major || b.transposes;
    if (plans_tma_stores(product))
        sources[GXI_CUDA_STORING_BY_TMA] = source_of(product, a_k_major, b_k_major, true);
    const gxi_matrix *d = &product->problem.operand[GXI_D];
    if (!plans_tma_stores(product) || (d->any_alignment && !d->pointers))
        sources[GXI_CUDA_STORING_BY_THREADS] = source_of(product, a_k_major, b_k_major, false);
    if (a.copy_bytes || b.copy_bytes)
        sources[GXI_CUDA_REPACK] = gxi_cuda_repack_source(
            product->device, reaches_anywhere(product), element_bytes(product) == 4);
    if (a.sums || b.sums)
        sources[GXI_CUDA_LINE_SUMS] = gxi_cuda_line_sums_source(product->device);
}

/* Copies and sums what needs it, and leaves in `factors` what the product is to read. */
static gx_status prepare_factors(const gxi_cuda_product *product,
                                 const gxi_cuda_kernel *const *kernels, const gxi_kernel_gemm *gemm,
                                 char *scratch, gxi_cuda_queue queue, gxi_cuda_factor factors[2],
                                 gxi_kernel_tma *tma) {
    gxi_kernel_repack copies[2] = {0};
    gxi_kernel_line_sums sums[2] = {0};
    int64_t used = 0;
    for (gxi_operand operand = GXI_A; operand <= GXI_B; operand++) {
        const preparation p = prepare(product, operand);
        if (p.copies || p.copies_misaligned)
            copies[operand] = gxi_cuda_repack(&factors[operand], p.transposes, scratch + used);
        if (p.copies_misaligned)
            gxi_cuda_skip_aligned(&copies[operand]);
        tma->reads_in_place[operand] = p.copies_misaligned;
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
        GXI_TRY(
            gxi_cuda_enqueue(queue, kernels[GXI_CUDA_REPACK], copy_blocks, copies, sizeof copies));
    if (sum_blocks > 0)
        GXI_TRY(
            gxi_cuda_enqueue(queue, kernels[GXI_CUDA_LINE_SUMS], sum_blocks, sums, sizeof sums));
    return GX_OK;
}

/* `factor` is the product's own, or its copy. The blocks of a cluster each load a part of B's
 * lines. */
static gx_status encode_factor(const gxi_cuda_product *product, gxi_operand operand,
                               const gxi_cuda_factor *factor, gxi_tensor_map *map,
                               gxi_kernel_tma *tma) {
    const gxi_tma_array array = gxi_tma_array_of_lines(&factor->lines, &factor->distinct);
    const int size = factor->lines.element_bytes, terms = product->tile_terms;
    const int rows = operand == GXI_A ? product->tile->tile_m : product->tile->tile_n;
    const int length = (factor->k_major ? terms * size
                        : size == 1     ? rows
                                        : STEP_BYTES) /
                       array.element_bytes;
    const int count =
        (factor->k_major ? rows : terms) / (operand == GXI_A ? 1 : product->row->cluster);
    return reaches_anywhere(product)
               ? gxi_tma_encode_anywhere(&array, length, count, map, tma->batch_stride[operand],
                                         &tma->first_matrix[operand])
               : gxi_tma_encode(&array, length, count, map, tma->batch_stride[operand]);
}

static gx_status encode_d(const gxi_cuda_product *product, const gxi_tma_array *d,
                          gxi_kernel_tma *tma) {
    const bool row_major = gxi_cuda_d_is_row_major(&product->problem);
    const int length = row_major ? 32 : 16, count = row_major ? 16 : 32;
    long long first;
    return reaches_anywhere(product)
               ? gxi_tma_encode_anywhere(d, length, count, &tma->d_map, tma->d_batch_stride, &first)
               : gxi_tma_encode(d, length, count, &tma->d_map, tma->d_batch_stride);
}

static gx_status launch(const gxi_cuda_product *product, const gxi_cuda_kernel *const *kernels,
                        gxi_kernel_gemm *gemm, char *scratch, gxi_cuda_queue queue) {
    const gxi_cuda_row *row = product->row;
    gxi_cuda_factor factors[2] = {product->factor[GXI_A], product->factor[GXI_B]};
    gxi_kernel_tma tma = {0};
    GXI_TRY(prepare_factors(product, kernels, gemm, scratch, queue, factors, &tma));
    for (gxi_operand operand = GXI_A; operand <= GXI_B; operand++) {
        tma.rows[operand] = (unsigned)(operand == GXI_A ? product->problem.m : product->problem.n);
        if (tma.reads_in_place[operand])
            GXI_TRY(encode_factor(product, operand, &product->factor[operand],
                                  &tma.in_place_maps[operand], &tma));
        GXI_TRY(encode_factor(product, operand, &factors[operand], &tma.maps[operand], &tma));
    }
    gxi_tma_array d;
    const bool tma_stores =
        kernels[GXI_CUDA_STORING_BY_TMA] && describe_d(product, gemm->d.data, &d);
    if (tma_stores)
        GXI_TRY(encode_d(product, &d, &tma));

    gemm->tiles_m = (unsigned)tiles_down(product);
    gemm->tiles_n = (unsigned)tiles_across(product);
    gemm->band = (unsigned)gxi_min(BAND_ROWS / product->tile->tile_m / row->cluster, gemm->tiles_m);
    gemm->tiles = gemm->tiles_m * gemm->tiles_n * gemm->splits * (unsigned)gemm->batch.count;
    tma.prefetches =
        gxi_cuda_factor_bytes(&factors[GXI_A]) + gxi_cuda_factor_bytes(&factors[GXI_B]) <=
        MAX_PREFETCH_BYTES;
    /* Checks have shown that a C at D's address is exactly D. */
    tma.adds_to_d = tma_stores && product->problem.sum == GX_I32 &&
                    !gxi_gemm_has_chain(&product->problem) && gemm->c.data == gemm->d.data &&
                    !gemm->c.indirect && gemm->beta.integer == 1;
    const int64_t clusters = product->device->processors * row->blocks_per_processor / row->cluster;
    tma.gemm = *gemm;
    return gxi_cuda_enqueue(
        queue, kernels[tma_stores ? GXI_CUDA_STORING_BY_TMA : GXI_CUDA_STORING_BY_THREADS],
        gxi_min(gemm->tiles, clusters) * row->cluster, &tma,
        gxi_cuda_parameter_bytes(&product->problem, offsetof(gxi_kernel_tma, gemm.chain)));
}

const gxi_cuda_family gxi_cuda_wgmma_family = {90, 90, gxi_max, estimate, list_kernels, launch};
