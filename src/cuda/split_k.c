#include "cuda/split_k.h"

#include "core/arithmetic.h"
#include "cuda/epilogue.h"
#include "cuda/queue.h"

#define MAX_GROUPS 32
/* Enough threads to hide the L2's latency. */
#define THREADS_PER_PROCESSOR 512

/* Rows of whole sectors let TMA store them. */
static int64_t pitch_of(const gxi_gemm_problem *problem) {
    return gxi_round_up(problem->n, 8);
}

int64_t gxi_cuda_split_stride(const gxi_gemm_problem *problem) {
    return problem->batch * problem->m * pitch_of(problem);
}

bool gxi_cuda_can_split(const gxi_gemm_problem *problem) {
    return gxi_cuda_split_stride(problem) <= INT32_MAX;
}

void gxi_cuda_redirect_to_partials(gxi_gemm_problem *problem) {
    gxi_gemm_redirect(problem, problem->sum, pitch_of(problem));
    problem->operand[GXI_C] = problem->operand[GXI_ALPHA] = problem->operand[GXI_BETA] =
        (gxi_matrix){0};
    problem->alpha = GXI_ONE;
    problem->chain.count = 0;
}

/* The product has already taken the zero points off. */
static gxi_gemm_problem without_factors(const gxi_gemm_problem *problem) {
    gxi_gemm_problem rest = *problem;
    rest.operand[GXI_A] = rest.operand[GXI_B] = (gxi_matrix){0};
    rest.operand[GXI_A_ZERO] = rest.operand[GXI_B_ZERO] = (gxi_matrix){0};
    rest.a_zero = rest.b_zero = 0;
    return rest;
}

gxi_kernel_source gxi_cuda_split_sum_source(const gxi_cuda_device *device,
                                            const gxi_gemm_problem *problem) {
    gxi_kernel_source source = gxi_cuda_source(device, "split_sum", GXI_SPLIT_SUM_THREADS);
    const gxi_gemm_problem rest = without_factors(problem);
    gxi_cuda_epilogue_options(&source, &rest);
    return source;
}

gx_status gxi_cuda_sum_splits(const gxi_cuda_device *device, const gxi_cuda_kernel *kernel,
                              const gxi_gemm_problem *problem, const gxi_gemm_args *args,
                              int64_t splits, bool accumulate) {
    gxi_kernel_gemm gemm = gxi_cuda_epilogue_parameters(problem, args->data);
    gemm.splits = (unsigned)splits;
    gemm.split_stride = gxi_cuda_split_stride(problem);
    gemm.accumulate = accumulate;

    const int64_t runs = problem->batch * gxi_ceil_div(problem->m, GXI_SPLIT_SUM_ROWS) * problem->n;
    int64_t groups = 1;
    while (groups < MAX_GROUPS && 4 * groups < splits &&
           runs * groups < (int64_t)THREADS_PER_PROCESSOR * device->processors)
        groups *= 2;
    const gxi_kernel_partials partials = {args->workspace, pitch_of(problem), (unsigned)groups,
                                          gemm};
    return gxi_cuda_enqueue(
        gxi_cuda_queue_of(args), kernel, gxi_ceil_div(runs * groups, GXI_SPLIT_SUM_THREADS),
        &partials, gxi_cuda_parameter_bytes(problem, offsetof(gxi_kernel_partials, gemm.chain)));
}
