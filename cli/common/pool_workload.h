/* A pooling problem's data on a device, and its right answer. A few drawn planes take turns
 * throughout each tensor, so that the reference has little to do and yet every element is checked.
 * Failures exit. */
#ifndef COMMON_POOL_WORKLOAD_H
#define COMMON_POOL_WORKLOAD_H

#include "common/pool_spec.h"

enum { POOL_MAX_SETS = 64 };

typedef struct pool_workload {
    gx_context *context;
    pool_spec spec;
    /* On a GPU, enough sets of buffers to outgrow its cache. */
    int set_count;
    gx_pool_buffers sets[POOL_MAX_SETS];
    gx_tensor planes[POOL_OPERANDS]; /* in host memory */
    gx_tensor source;                /* the planes of the forward pass's x */
} pool_workload;

void pool_workload_init(pool_workload *work, gx_context *context, const pool_spec *spec);
void pool_workload_free(pool_workload *work);

gx_status pool_workload_plan(const pool_workload *work, const char *algorithm, gx_plan **plan);

/* These three take the first set. The first puts the forward pass's x in the place of dx. */
void pool_workload_load_source(const pool_workload *work);
void pool_workload_spoil(const pool_workload *work);
/* Says whether the outputs are right, and if not, why. A peer may keep its indices elsewhere. */
bool pool_workload_verify(const pool_workload *work, bool with_indices, char *why, size_t room);

#endif
