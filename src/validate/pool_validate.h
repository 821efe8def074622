#ifndef GXI_VALIDATE_POOL_VALIDATE_H
#define GXI_VALIDATE_POOL_VALIDATE_H

#include "core/pool_problem.h"

typedef struct gxi_pool_call {
    gxi_pool_problem problem;
    gx_tensor view[GXI_POOL_CARRIED]; /* resolved; of rank 0 if absent */
    bool writes_nothing;
} gxi_pool_call;

/* Checks all but the addresses. */
gx_status gxi_pool_validate(gx_pool_pass pass, const gx_pool_desc *desc, gxi_pool_call *call);

/* Of a valid descriptor. */
static inline gx_pool_buffers gxi_pool_buffers_of(const gx_pool_desc *desc) {
    return (gx_pool_buffers){desc->x->data, desc->y->data,
                             desc->indices ? desc->indices->data : NULL};
}

/* Checks the addresses, and gives those of the operands that have elements. */
gx_status gxi_pool_bind(const gxi_pool_call *call, const gx_pool_buffers *buffers, void **data);

#endif
