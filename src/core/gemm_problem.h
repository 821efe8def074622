/* A GEMM after validation and normalisation: all that a back end learns of a call. */
#ifndef GXI_CORE_GEMM_PROBLEM_H
#define GXI_CORE_GEMM_PROBLEM_H

#include "core/chain.h"
#include "core/scalar.h"

#define GXI_MAX_BATCH_RANK (GX_MAX_RANK - 2)

/* The most terms whose sum fits in an int32, for any signs and zero points: 255^2 * 32768 < 2^31.
 * True sums are built from runs of k no longer than this. */
#define GXI_EXACT_I32_TERMS 32768

/* The terms in a block that has a scale of its own, and its most rows or columns. */
#define GXI_SCALE_BLOCK_BITS 7
#define GXI_SCALE_BLOCK (1 << GXI_SCALE_BLOCK_BITS)

typedef enum gxi_operand {
    GXI_A,      /* m x k */
    GXI_B,      /* k x n */
    GXI_C,      /* m x n */
    GXI_D,      /* m x n */
    GXI_A_ZERO, /* m x 1, of A's dtype */
    GXI_B_ZERO, /* 1 x n, of B's dtype */
    GXI_ALPHA,  /* 1 x 1, if it is on the device */
    GXI_BETA,
    /* The inputs of a chain. */
    GXI_A_SCALE,  /* m x 1 */
    GXI_B_SCALE,  /* 1 x n */
    GXI_A_BLOCKS, /* in their place, scales for blocks: of m, by blocks of k */
    GXI_B_BLOCKS, /* blocks of k, by blocks of n */
    GXI_BIAS,     /* m x n, as are the rest */
    GXI_OUT_SCALE,
    GXI_OUT_ZERO,
    GXI_GAMMA,
    GXI_SHIFT, /* layernorm's beta */
    GXI_FIRST_STEP,
    GXI_OPERAND_COUNT = GXI_FIRST_STEP + GX_MAX_STEPS
} gxi_operand;

/* Strides are in elements, and may be 0 or negative. A dimension of length 1 has stride 1. */
typedef struct gxi_matrix {
    gx_dtype dtype;     /* GX_NO_DTYPE if absent; A and B keep theirs when k is 0 */
    bool misaligned;    /* the address seen when planning was off a 16-byte boundary */
    bool any_alignment; /* runs may bring an address that is aligned otherwise */
    bool conjugated;    /* only ever a complex A or B */
    bool pointers; /* its address is that of an array of addresses, which batch strides count */
    bool quads;    /* GX_INT8X4, until planning replaces it; the stride along k is a quad's */
    int64_t row_stride, col_stride;
    int64_t batch_stride[GXI_MAX_BATCH_RANK];
} gxi_matrix;

/* m, n and batch are at least 1. An alpha of 0 arrives as k = 0, and a beta of 0 as no C. With
 * k = 0 the addresses of A and B mean nothing, and there are no zero points and no packed B.
 * Unless B is packed or a layernorm follows, D's columns are its closer dimension and n is 1 only
 * if m is. Transposing swaps the factors, so where they differ in dtype, either may be the narrow
 * one. */
typedef struct gxi_gemm_problem {
    int64_t m, n, k;
    int64_t batch; /* the product of batch_shape */
    int batch_rank;
    int64_t batch_shape[GXI_MAX_BATCH_RANK]; /* slowest first; each at least 2 */
    gxi_matrix operand[GXI_OPERAND_COUNT];
    gx_dtype sum;           /* GX_I32 for any integer product; else f32, f64, c64 or c128 */
    gxi_scalar alpha, beta; /* for floats, already rounded to the sums' precision */
    gx_math math;           /* the default unless A is f32 or c64 */
    bool batch_invariant;   /* never set for integers, which always are */
    bool grouped;           /* it shares its launches with other problems */
    int32_t a_zero, b_zero; /* scalar zero points; 0 where the operand has a tensor of them */
    bool packed_b;   /* B is in the back end's own format, and its batch strides are in bytes */
    bool transposed; /* this is the caller's D^T = B^T A^T */
    int64_t
        packed_sums; /* bytes from the caller's packed B to its columns' sums; 0 if it has none */
    int64_t scratch_taken; /* of the workspace limit, by steps before the back end's */
    int block_bits[2];     /* 2^this rows of A, and columns of B, share a scale for a block */
    gxi_chain chain;
} gxi_gemm_problem;

/* One run's addresses, in the problem's orientation. */
typedef struct gxi_gemm_args {
    void *data[GXI_OPERAND_COUNT]; /* set up to gxi_gemm_operand_end */
    void *workspace;               /* aligned to GXI_WORKSPACE_ALIGNMENT */
    gx_stream stream;
    void *group; /* the back end's own, for a grouped problem */
} gxi_gemm_args;

#define GXI_WORKSPACE_ALIGNMENT 256

static inline bool gxi_gemm_has(const gxi_gemm_problem *problem, gxi_operand operand) {
    return problem->operand[operand].dtype != GX_NO_DTYPE;
}

static inline bool gxi_gemm_has_chain(const gxi_gemm_problem *problem) {
    return problem->chain.count > 0;
}

/* Then what its chain starts from is an f32, whatever the factors are. */
static inline bool gxi_gemm_has_block_scales(const gxi_gemm_problem *problem) {
    return gxi_gemm_has(problem, GXI_A_BLOCKS);
}

/* Those from here on are absent. */
static inline gxi_operand gxi_gemm_operand_end(const gxi_gemm_problem *problem) {
    return gxi_gemm_has_chain(problem) ? GXI_OPERAND_COUNT : GXI_A_SCALE;
}

/* Whether integer sums modulo 2^32 will not do. */
static inline bool gxi_gemm_needs_true_sums(const gxi_gemm_problem *problem) {
    return problem->sum == GX_I32 && !gxi_gemm_has_block_scales(problem) &&
           (problem->operand[GXI_D].dtype == GX_I64 || gxi_gemm_has_chain(problem));
}

static inline bool gxi_gemm_has_a_zero(const gxi_gemm_problem *problem) {
    return problem->a_zero != 0 || gxi_gemm_has(problem, GXI_A_ZERO);
}

static inline bool gxi_gemm_has_b_zero(const gxi_gemm_problem *problem) {
    return problem->b_zero != 0 || gxi_gemm_has(problem, GXI_B_ZERO);
}

static inline bool gxi_gemm_has_pointers(const gxi_gemm_problem *problem) {
    const gxi_matrix *operand = problem->operand;
    return operand[GXI_A].pointers | operand[GXI_B].pointers | operand[GXI_C].pointers |
           operand[GXI_D].pointers;
}

static inline bool gxi_gemm_has_device_scalars(const gxi_gemm_problem *problem) {
    return gxi_gemm_has(problem, GXI_ALPHA) || gxi_gemm_has(problem, GXI_BETA);
}

/* The offset, in elements, of an operand's matrix number `index`. */
static inline int64_t gxi_gemm_batch_offset(const gxi_gemm_problem *problem, gxi_operand operand,
                                            int64_t index) {
    const int64_t *stride = problem->operand[operand].batch_stride;
    int64_t offset = 0;
    for (int axis = problem->batch_rank - 1; axis > 0; axis--) {
        offset += index % problem->batch_shape[axis] * stride[axis];
        index /= problem->batch_shape[axis];
    }
    return offset + index * stride[0];
}

/* That matrix's address, in memory that the host can read. `unit` is the bytes in an element. */
static inline uint8_t *gxi_gemm_matrix_at(const gxi_gemm_problem *problem, gxi_operand operand,
                                          const void *data, int64_t unit, int64_t index) {
    const int64_t offset = gxi_gemm_batch_offset(problem, operand, index);
    return problem->operand[operand].pointers ? ((uint8_t *const *)data)[offset]
                                              : (uint8_t *)data + unit * offset;
}

_Static_assert(GXI_A_ZERO % 2 == 0 && GXI_A_SCALE % 2 == 0, "partners differ in their last bit");

/* The operand that takes this one's place in D^T = B^T A^T. */
static inline gxi_operand gxi_operand_transposed(gxi_operand operand) {
    const bool has_partner = operand <= GXI_B || operand == GXI_A_ZERO || operand == GXI_B_ZERO ||
                             (operand >= GXI_A_SCALE && operand <= GXI_B_BLOCKS);
    return has_partner ? operand ^ 1 : operand;
}

/* What error sentences call an operand. */
const char *gxi_operand_name(gxi_operand operand);

/* Whether an operand has a row for each of D's, and likewise a column. */
bool gxi_operand_has_rows_of_d(gxi_operand operand);
bool gxi_operand_has_cols_of_d(gxi_operand operand);

/* Turns the problem into D^T = B^T A^T. B must not be packed. */
void gxi_gemm_transpose(gxi_gemm_problem *problem);

/* Makes D dense matrices, one after another, whose rows are `pitch` elements apart. */
void gxi_gemm_redirect(gxi_gemm_problem *problem, gx_dtype dtype, int64_t pitch);

int64_t gxi_gemm_rows(const gxi_gemm_problem *problem, gxi_operand operand);
int64_t gxi_gemm_cols(const gxi_gemm_problem *problem, gxi_operand operand);

/* How many different matrices an operand has: broadcast batch dimensions count once. */
int64_t gxi_gemm_distinct_matrices(const gxi_gemm_problem *problem, gxi_operand operand);

/* The bytes [begin, end) that an operand spans, from its address or, with pointers, from each. Not
 * for a packed B. */
typedef struct gxi_extent {
    int64_t begin, end;
} gxi_extent;

gxi_extent gxi_gemm_extent(const gxi_gemm_problem *problem, gxi_operand operand);

/* The most workspace that a schedule may ask for: the size of A plus B in the wider of their
 * dtypes, half as much again for f32 and c64, plus 64 MiB. A chain cannot add into D, so may also
 * keep each run of its true sums. */
size_t gxi_gemm_workspace_limit(const gxi_gemm_problem *problem);

#endif
