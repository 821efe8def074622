/* What follows the sums of a GEMM, as command lines name it. */
#ifndef COMMON_GEMM_EPILOGUE_H
#define COMMON_GEMM_EPILOGUE_H

#include "common/gemm_types.h"

enum { SCALE_BLOCK = 128 };

/* A name is a list such as "scales,bias,gelu". All zeros is no epilogue. */
typedef struct gemm_epilogue {
    char name[128];
    bool a_zero, b_zero; /* a scalar zero point */
    bool scales;         /* for each row of A and column of B */
    bool blocks;         /* scales for 1 x 128 blocks of A, and 128 x 128 blocks of B */
    bool bias;           /* for each column */
    int step_count;
    gx_step_op steps[GX_MAX_STEPS]; /* add and mul take a matrix, and layernorm two vectors */
} gemm_epilogue;

/* Exits with the valid names if `text` is not one. */
gemm_epilogue gemm_epilogue_parse(const char *text);

/* Exits with the library's sentence if these types cannot have it. */
void require_epilogue_for(const gemm_epilogue *epilogue, gemm_types types);

static inline bool has_epilogue(const gemm_epilogue *epilogue) {
    return epilogue->name[0] != '\0';
}

static inline bool has_zero_points(const gemm_epilogue *epilogue) {
    return epilogue->a_zero || epilogue->b_zero;
}

static inline bool takes_matrix(gx_step_op op) {
    return op == GX_STEP_ADD || op == GX_STEP_MUL;
}

/* Of the bias and the steps' inputs: D's own, unless that has one byte. */
gx_dtype epilogue_input_dtype(const gemm_types *types);

#endif
