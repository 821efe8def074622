/* The host's side of kernels/layernorm.cu. */
#include "cuda/layernorm.h"

#include "core/arithmetic.h"
#include "core/layernorm.h"
#include "core/status.h"
#include "cuda/epilogue.h"
#include "cuda/kernels.h"

/* The rows of a multiprocessor's warps should fit in its L1 together. */
#define LONGEST_WARP_ROW 1024

gx_status gxi_cuda_normalise(gxi_cuda_device *device, const gxi_gemm_problem *problem,
                             const gxi_gemm_args *args) {
    const int team = problem->n <= LONGEST_WARP_ROW ? 32 : GXI_LAYERNORM_THREADS;
    gxi_kernel_source source = gxi_cuda_source(device, "layernorm", GXI_LAYERNORM_THREADS);
    gxi_kernel_option(&source, "-DTEAM=%d", team);
    gxi_cuda_epilogue_options(&source, problem);
    const gxi_cuda_kernel *kernel;
    GXI_TRY(gxi_cuda_load_kernel(device, &source, &kernel));
    if (!args)
        return GX_OK;
    GXI_TRY(gxi_cuda_check_address(device, "D", args->data[GXI_D], args->stream));
    const gxi_kernel_layernorm job = {args->workspace, gxi_layernorm_pitch(problem),
                                      gxi_cuda_epilogue_parameters(problem, args->data)};
    const int64_t blocks = gxi_ceil_div(problem->batch * problem->m, GXI_LAYERNORM_THREADS / team);
    return gxi_cuda_launch(kernel, gxi_min(blocks, INT32_MAX), args->stream, &job);
}
