/* Drawn pooling problems. Each is a pure function of its index. */
#ifndef SWEEP_POOL_CASE_H
#define SWEEP_POOL_CASE_H

#include "common/pool_spec.h"
#include "sweep/draw.h"

typedef struct pool_case {
    gx_pool_pass pass;
    placed_tensor operands[POOL_OPERANDS];
    int64_t window[GX_MAX_POOL_AXES], stride[GX_MAX_POOL_AXES], dilation[GX_MAX_POOL_AXES];
    int64_t before[GX_MAX_POOL_AXES], after[GX_MAX_POOL_AXES];
    gx_index_kind index_kind;
    bool ceil_mode, ignore_nan;
    random_source random;
} pool_case;

pool_case draw_pool_case(int index);

/* `memory` has each operand's block, or is NULL. The result points into `test` and `tensors`. */
gx_pool_desc describe_pool_case(const pool_case *test, unsigned char *const *memory,
                                gx_tensor *tensors);

/* Fills every block. For the backward pass, most indices are those of a forward one. */
void fill_pool_case(pool_case *test, unsigned char *const *memory);

void print_pool_case(const pool_case *test);

#endif
