/* A product with scales, a bias and steps. Its kind fixes what a GPU kernel is compiled for. */
#ifndef SWEEP_CHAIN_CASE_H
#define SWEEP_CHAIN_CASE_H

#include "sweep/gemm_case.h"

/* The tensors of a descriptor. */
enum {
    CHAIN_A,
    CHAIN_B,
    CHAIN_D,
    CHAIN_C,
    CHAIN_A_ZERO,
    CHAIN_B_ZERO,
    CHAIN_ALPHA,
    CHAIN_BETA,
    CHAIN_A_SCALE,
    CHAIN_B_SCALE,
    CHAIN_BIAS,
    CHAIN_OUT_SCALE,
    CHAIN_OUT_ZERO,
    CHAIN_FIRST_STEP,
    CHAIN_LOWEST = CHAIN_FIRST_STEP + GX_MAX_STEPS,
    CHAIN_HIGHEST,
    CHAIN_GAMMA,
    CHAIN_SHIFT,
    CHAIN_TENSORS
};

enum { CHAIN_TYPES = 16, CHAIN_SHAPES = 5 };

typedef enum chain_call {
    CHAIN_ONE_SHOT,
    CHAIN_PLAN,
    CHAIN_PACKED,
    CHAIN_GROUP,
    CHAIN_POINTERS
} chain_call;

typedef struct chain_case {
    placed_tensor tensors[CHAIN_TENSORS]; /* scalars have rank 0 */
    gx_step_op steps[GX_MAX_STEPS];
    int step_count;
    int64_t block_rows; /* of A, that share a scale for a block; 0 if there are no blocks */
    int in_place;       /* the tensor that is D too; 0 if none is */
    bool coarse;        /* values have few bits, so that ties are common */
    bool has_faults;
    chain_call call;
    random_source random;
} chain_case;

/* `types` and `shape` count from 0. Cases that differ only in `shape` are of one kind. */
chain_case draw_chain_case(random_source kind, int types, int shape);

void fill_chain_tensor(chain_case *test, int which, unsigned char *memory);

/* It points into itself, so it cannot be copied. */
typedef struct chain_binding {
    gx_tensor tensors[CHAIN_TENSORS];
    gx_step steps[GX_MAX_STEPS];
    gx_gemm_desc desc;
    gx_gemm_buffers buffers;
} chain_binding;

/* Each tensor lies in its block of `memory`. */
void bind_chain_case(const chain_case *test, unsigned char *const *memory, chain_binding *binding);

void print_chain_case(const chain_case *test);

#endif
