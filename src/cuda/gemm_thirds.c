/* f32 and c64 on Hopper's tensor cores. A pass cuts each value into three bf16, and the wgmma
 * kernel adds the six products of those that matter. If that pass meets a value that is huge, tiny
 * or not finite, the wgmma kernel leaves at once, and the FMA kernel that is queued after it does
 * the work. */
#include "core/arithmetic.h"
#include "core/status.h"
#include "cuda/cost_model.h"
#include "cuda/repack.h"

/* The wgmma family does not need these places, as its factors come ready. */
enum { CUT = GXI_CUDA_REPACK, PLAIN = GXI_CUDA_LINE_SUMS };

#define BF16_BYTES 2
#define WIDTH 8 /* the elements that a thread cuts at a time */

static const gx_algorithm_info plain_tile = {NULL, 64, 64, 128};
static const gxi_cuda_row plain_row = {
    &gxi_cuda_mma_family, .stages = 3, .blocks_per_processor = 3, .warps_m = 2, .warps_n = 2,
    .warps_k = 1,         .teams = 1};

/* kernels/complex_writer.cuh wants A's parts in runs of 8, and B's in pairs. */
static int64_t part_run(gxi_operand operand) {
    return operand == GXI_A ? 8 : 1;
}

static int64_t real_rows(const gxi_cuda_product *product, gxi_operand operand) {
    const int64_t rows = operand == GXI_A ? product->problem.m : product->problem.n;
    return product->problem.sum == GX_C64 ? 2 * gxi_round_up(rows, part_run(operand)) : rows;
}

static int64_t padded_k(const gxi_cuda_product *product) {
    return gxi_round_up(product->problem.k, GXI_THIRDS_RUN);
}

/* All but the addresses. `items` is 0 if there are too many to count. */
static gxi_kernel_thirds describe_cut(const gxi_cuda_product *product, gxi_operand operand) {
    const gxi_cuda_factor *factor = &product->factor[operand];
    const int64_t rows = real_rows(product, operand), k = padded_k(product);
    const int64_t count = factor->k_major ? rows : k,
                  length = factor->k_major ? k : gxi_round_up(rows, WIDTH);
    const int64_t lines = factor->k_major ? rows : 3 * k;
    const int64_t pitch = gxi_cuda_repack_pitch(factor->distinct.count * lines,
                                                BF16_BYTES * (factor->k_major ? 3 * k : length)) /
                          BF16_BYTES;
    const bool countable = count <= INT32_MAX / length / factor->distinct.count;
    return (gxi_kernel_thirds){
        .from = factor->lines,
        .batch = factor->distinct,
        .pitch = pitch,
        .matrix_stride = countable ? lines * pitch : 0,
        .k_major = factor->k_major,
        .part_run = (unsigned)part_run(operand),
        .imaginary_sign = product->problem.operand[operand].conjugated ? -1 : 1,
        .count = (unsigned)count,
        .length = (unsigned)length,
        .items = countable ? (unsigned)(factor->distinct.count * count * length / WIDTH) : 0};
}

static int64_t cut_bytes(const gxi_kernel_thirds *job) {
    return gxi_round_up(job->batch.count * job->matrix_stride * BF16_BYTES,
                        GXI_WORKSPACE_ALIGNMENT);
}

/* The product of the thirds. */
static gxi_cuda_product of_thirds(const gxi_cuda_product *product,
                                  const gxi_kernel_thirds jobs[2]) {
    gxi_cuda_product thirds = *product;
    thirds.problem.m = real_rows(product, GXI_A);
    thirds.problem.n = real_rows(product, GXI_B);
    thirds.problem.k = 3 * padded_k(product);
    thirds.terms = 3 * padded_k(product);
    thirds.split_k *= 3;
    for (gxi_operand operand = GXI_A; operand <= GXI_B; operand++) {
        const gxi_kernel_thirds *job = &jobs[operand];
        gxi_cuda_factor copy = {job->k_major, {.line_stride = job->pitch * BF16_BYTES}, job->batch};
        gxi_cuda_dense_strides(&job->batch, job->matrix_stride * BF16_BYTES,
                               copy.lines.batch_stride);
        thirds.problem.operand[operand] = gxi_cuda_matrix_of(&copy, operand, GX_BF16);
    }
    thirds.factor[GXI_A] = gxi_cuda_factor_of(&thirds.problem, GXI_A, jobs[GXI_A].to);
    thirds.factor[GXI_B] = gxi_cuda_factor_of(&thirds.problem, GXI_B, jobs[GXI_B].to);
    return thirds;
}

/* It seldom runs, so one kernel serves every alignment. */
static gxi_cuda_product by_fma(const gxi_cuda_product *product) {
    gxi_cuda_product plain = *product;
    plain.tile = &plain_tile;
    plain.row = &plain_row;
    plain.tile_terms = plain_tile.tile_k / product->factor[GXI_A].lines.element_bytes;
    plain.factor[GXI_A].lines.aligned = false;
    return plain;
}

static const char *estimate(const gxi_cuda_product *product, gxi_cuda_estimate *result) {
    if (product->problem.math == GX_MATH_FMA)
        return "the math mode asks for plain FMA";
    if (product->problem.k == 0)
        return "k or alpha is 0";
    const gxi_kernel_thirds jobs[] = {describe_cut(product, GXI_A), describe_cut(product, GXI_B)};
    if (jobs[GXI_A].items == 0 || jobs[GXI_B].items == 0)
        return "a factor has more than 2^31 elements";
    const gxi_cuda_product thirds = of_thirds(product, jobs), plain = by_fma(product);
    const char *refusal = gxi_cuda_mma_family.estimate(&plain, result);
    if (refusal || (refusal = gxi_cuda_wgmma_family.estimate(&thirds, result)))
        return refusal;
    const int64_t bytes = cut_bytes(&jobs[GXI_A]) + cut_bytes(&jobs[GXI_B]);
    result->seconds += gxi_cuda_thirds_seconds(product, bytes);
    result->scratch_bytes = GXI_GATE_FLAGS + bytes;
    return NULL;
}

static void list_kernels(const gxi_cuda_product *product,
                         gxi_kernel_source sources[GXI_CUDA_FAMILY_KERNELS]) {
    const gxi_kernel_thirds jobs[] = {describe_cut(product, GXI_A), describe_cut(product, GXI_B)};
    const gxi_cuda_product thirds = of_thirds(product, jobs), plain = by_fma(product);
    gxi_kernel_source plain_sources[GXI_CUDA_FAMILY_KERNELS];
    gxi_cuda_mma_family.list_kernels(&plain, plain_sources);
    gxi_cuda_wgmma_family.list_kernels(&thirds, sources);
    for (int i = GXI_CUDA_STORING_BY_TMA; i <= GXI_CUDA_STORING_BY_THREADS; i++)
        if (sources[i].name)
            gxi_kernel_option(&sources[i], "-DRUNS_IF_FLAGGED=0");
    sources[CUT] = gxi_cuda_source(product->device, "thirds", GXI_THIRDS_THREADS);
    gxi_kernel_option(&sources[CUT], "-DCOMPLEX=%d", product->problem.sum == GX_C64);
    sources[PLAIN] = plain_sources[GXI_CUDA_MMA_ANY_ALIGNMENT];
    gxi_kernel_option(&sources[PLAIN], "-DRUNS_IF_FLAGGED=1");
}

static gx_status launch(const gxi_cuda_product *product, const gxi_cuda_kernel *const *kernels,
                        gxi_kernel_gemm *gemm, char *scratch, gxi_cuda_queue queue) {
    gxi_kernel_thirds jobs[] = {describe_cut(product, GXI_A), describe_cut(product, GXI_B)};
    gemm->gate = jobs[GXI_A].gate = (unsigned char *)scratch;
    jobs[GXI_A].to = scratch + GXI_GATE_FLAGS;
    jobs[GXI_B].to = scratch + GXI_GATE_FLAGS + cut_bytes(&jobs[GXI_A]);
    GXI_TRY(gxi_cuda_enqueue(queue, kernels[CUT], GXI_GATE_FLAGS, jobs, sizeof jobs));

    const gxi_cuda_product thirds = of_thirds(product, jobs), plain = by_fma(product);
    gxi_kernel_gemm of_parts = *gemm;
    of_parts.k = thirds.terms;
    of_parts.split_k = thirds.split_k;
    GXI_TRY(gxi_cuda_wgmma_family.launch(&thirds, kernels, &of_parts, scratch, queue));

    const gxi_cuda_kernel *const plain_kernels[GXI_CUDA_FAMILY_KERNELS] = {
        [GXI_CUDA_MMA_ANY_ALIGNMENT] = kernels[PLAIN]};
    return gxi_cuda_mma_family.launch(&plain, plain_kernels, gemm, NULL, queue);
}

const gxi_cuda_family gxi_cuda_thirds_family = {90, 90, gxi_max, estimate, list_kernels, launch};
