/* The host's side of kernels/epilogue.cuh. */
#ifndef GXI_CUDA_EPILOGUE_H
#define GXI_CUDA_EPILOGUE_H

#include "core/gemm_problem.h"
#include "cuda/kernel_source.h"
#include "cuda/kernels/params.h"

/* Kernels count the terms of a split in an int. */
#define GXI_CUDA_MAX_SPLIT_K ((int64_t)1 << 30)

bool gxi_cuda_d_is_row_major(const gxi_gemm_problem *problem);

/* Kernels name dtypes as PTX does. */
const char *gxi_cuda_type_name(gx_dtype dtype);

void gxi_cuda_epilogue_options(gxi_kernel_source *source, const gxi_gemm_problem *problem);
/* The same, for a kernel that treats rows and columns of D alike. */
void gxi_cuda_epilogue_options_for_any_d(gxi_kernel_source *source,
                                         const gxi_gemm_problem *problem);

/* Over the inputs of the chain that vary both ways, the bytes of one element of each. */
int gxi_cuda_matrix_input_bytes(const gxi_gemm_problem *problem);

/* The sizes, the scalars and every operand but A and B, for a product that is not split. */
gxi_kernel_gemm gxi_cuda_epilogue_parameters(const gxi_gemm_problem *problem, void *const *data);

/* The bytes that a kernel takes of its parameters, which end in a gxi_kernel_chain. */
static inline size_t gxi_cuda_parameter_bytes(const gxi_gemm_problem *problem,
                                              size_t chain_offset) {
    return chain_offset + (gxi_gemm_has_chain(problem) ? sizeof(gxi_kernel_chain) : 0);
}

#endif
