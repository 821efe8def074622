#include "cuda/packed.h"

#include "core/dtype.h"
#include "core/status.h"
#include "cuda/repack.h"

gxi_packed_format gxi_cuda_packed_format(const gx_context *context, gx_dtype dtype, int64_t k,
                                         int64_t n) {
    (void)context;
    const int64_t size = (int64_t)gx_dtype_size(dtype), pitch = gxi_cuda_repack_pitch(n, k * size);
    /* Single columns can merge into a matrix in any order, and their sums would not follow. */
    const bool has_sums = (GXI_INT8 & GXI_ONLY(dtype)) && n > 1;
    return (gxi_packed_format){
        .matrix_bytes = n * pitch, .col_stride = pitch / size, .sums_bytes = has_sums ? n * 4 : 0};
}

static gx_status sum_columns(gxi_cuda_device *device, const gxi_gemm_problem *problem,
                             unsigned char *packed, int64_t pitch, gx_stream stream) {
    gxi_gemm_problem dense = {.k = problem->k, .n = problem->packed_sums / pitch};
    dense.operand[GXI_B] =
        (gxi_matrix){.dtype = problem->operand[GXI_B].dtype, .row_stride = 1, .col_stride = pitch};
    const gxi_cuda_factor lines = gxi_cuda_k_major_factor_of(&dense, GXI_B, packed);
    const gxi_kernel_source source = gxi_cuda_line_sums_source(device);
    const gxi_cuda_kernel *kernel;
    GXI_TRY(gxi_cuda_load_kernel(device, &source, &kernel));
    const gxi_kernel_line_sums job = gxi_cuda_line_sums(&lines, dense.operand[GXI_B].dtype, 1,
                                                        dense.k, packed + problem->packed_sums);
    return gxi_cuda_launch(kernel, job.blocks, stream, &job);
}

gx_status gxi_cuda_pack_b(gxi_cuda_device *device, const gxi_gemm_problem *problem, const void *b,
                          void *packed, gx_stream stream) {
    /* The kernel transposes bytes and words. Other elements are gathered. */
    const int size = (int)gx_dtype_size(problem->operand[GXI_B].dtype);
    const gxi_cuda_factor factor = size == 1 || size == 4
                                       ? gxi_cuda_factor_of(problem, GXI_B, b)
                                       : gxi_cuda_k_major_factor_of(problem, GXI_B, b);
    const int64_t pitch = gxi_cuda_repack_pitch(problem->n, problem->k * size);
    GXI_TRY(gxi_cuda_copy_alone(device, "B", &factor, factor.k_major ? 0 : size, packed, pitch,
                                stream));
    return problem->packed_sums ? sum_columns(device, problem, packed, pitch, stream) : GX_OK;
}
