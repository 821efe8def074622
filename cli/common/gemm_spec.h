/* A dense GEMM, as `gemmex profile` and the benchmark name it. */
#ifndef COMMON_GEMM_SPEC_H
#define COMMON_GEMM_SPEC_H

#include "common/gemm_epilogue.h"

typedef struct gemm_layout {
    const char *name; /* NN, NT, TN or TT: whether row-major A and B are stored transposed */
    bool a_transposed, b_transposed;
} gemm_layout;

#define GEMM_LAYOUT_COUNT 4
extern const gemm_layout gemm_layouts[GEMM_LAYOUT_COUNT];

typedef struct gemm_spec {
    int64_t batch, m, n, k;
    gemm_types types;
    gemm_layout layout;
    int a_offset, b_offset, d_offset; /* in elements, from a 256-byte boundary */
    gemm_epilogue epilogue;
} gemm_spec;

/* Exits with the valid names if `text` is not one. */
gemm_layout gemm_layout_parse(const char *text);

typedef struct gemm_tensors {
    gx_tensor a, b, d, a_scale, b_scale, bias, gamma, beta, operands[GX_MAX_STEPS];
    gx_step steps[GX_MAX_STEPS];
} gemm_tensors;

/* The descriptor of `spec` at the addresses in `buffers`. It points into `tensors`. */
gx_gemm_desc gemm_spec_describe(const gemm_spec *spec, const gx_gemm_buffers *buffers,
                                gemm_tensors *tensors);

/* For a spec whose sizes are 0: whether the library takes the rest of it. */
gx_status validate_empty(const gemm_spec *spec);

/* Real multiplications plus additions. */
double gemm_spec_operations(const gemm_spec *spec);

/* Whether its results are held to a limit on their error in norm, on random data. */
bool has_error_in_norm(const gemm_spec *spec);

/* How many of its steps take a matrix. */
int gemm_spec_matrices(const gemm_spec *spec);

/* The size of A, B, D and those matrices together. */
double gemm_spec_bytes(const gemm_spec *spec);

#endif
