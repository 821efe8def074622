/* f16 or bf16 by a factor of bytes, where there are enough rows to repay a copy: the repacking pass
 * widens the bytes, and the wgmma family multiplies two 16-bit factors. */
#include "core/arithmetic.h"
#include "core/status.h"
#include "cuda/cost_model.h"
#include "cuda/epilogue.h"
#include "cuda/repack.h"

/* The place that the wgmma family needs only for zero points. */
enum { WIDEN = GXI_CUDA_FAMILY_KERNELS - 1 };

typedef struct widening {
    gxi_kernel_repack job;
    int64_t bytes;
    gx_dtype from, to;
    gxi_cuda_product product; /* with the copy in place of the narrow factor */
} widening;

static widening widen(const gxi_cuda_product *product, void *scratch) {
    const gxi_operand narrow = product->factor[GXI_A].lines.element_bytes == 1 ? GXI_A : GXI_B;
    widening w = {.from = product->problem.operand[narrow].dtype,
                  .to = product->problem.operand[gxi_operand_transposed(narrow)].dtype,
                  .product = *product};
    gxi_cuda_factor *factor = &w.product.factor[narrow];
    w.job = gxi_cuda_widen(factor, scratch);
    w.bytes = gxi_round_up(factor->distinct.count * factor->lines.count * factor->lines.line_stride,
                           GXI_WORKSPACE_ALIGNMENT);
    w.product.problem.operand[narrow] = gxi_cuda_matrix_of(factor, narrow, w.to);
    return w;
}

static const char *estimate(const gxi_cuda_product *product, gxi_cuda_estimate *result) {
    if (product->factor[GXI_A].lines.element_bytes == product->factor[GXI_B].lines.element_bytes)
        return "A and B have the same width";
    const widening w = widen(product, NULL);
    const char *refusal = gxi_cuda_wgmma_family.estimate(&w.product, result);
    if (refusal)
        return refusal;
    result->seconds += gxi_cuda_widening_seconds(product, w.bytes);
    result->scratch_bytes += w.bytes;
    return NULL;
}

static void list_kernels(const gxi_cuda_product *product,
                         gxi_kernel_source sources[GXI_CUDA_FAMILY_KERNELS]) {
    const widening w = widen(product, NULL);
    gxi_cuda_wgmma_family.list_kernels(&w.product, sources);
    sources[WIDEN] = gxi_cuda_repack_source(product->device);
    gxi_kernel_option(&sources[WIDEN], "-DWIDEN_FROM=%s -DWIDEN_TO=%s", gxi_cuda_type_name(w.from),
                      gxi_cuda_type_name(w.to));
}

static gx_status launch(const gxi_cuda_product *product, const gxi_cuda_kernel *const *kernels,
                        gxi_kernel_gemm *gemm, char *scratch, gx_stream stream) {
    const widening w = widen(product, scratch);
    GXI_TRY(gxi_cuda_launch(kernels[WIDEN], w.job.blocks, stream, &w.job, &(gxi_kernel_repack){0}));
    return gxi_cuda_wgmma_family.launch(&w.product, kernels, gemm, scratch + w.bytes, stream);
}

const gxi_cuda_family gxi_cuda_widened_family = {90, 90, estimate, list_kernels, launch};
