/* A dense pooling problem, as the command and the benchmark name one. */
#ifndef COMMON_POOL_SPEC_H
#define COMMON_POOL_SPEC_H

#include <gemmex/gemmex.h>
#include <stdbool.h>

enum { POOL_X, POOL_Y, POOL_INDICES, POOL_OPERANDS };

typedef struct pool_indices {
    const char *name;
    gx_index_kind kind;
    gx_dtype dtype; /* GX_NO_DTYPE for none */
} pool_indices;

typedef struct pool_spec {
    gx_pool_pass pass;
    gx_dtype dtype;
    bool channels_last, ceil_mode, ignore_nan;
    pool_indices indices;
    int rank;
    int64_t shape[2 + GX_MAX_POOL_AXES];
    int64_t window[GX_MAX_POOL_AXES], stride[GX_MAX_POOL_AXES], dilation[GX_MAX_POOL_AXES];
    int64_t before[GX_MAX_POOL_AXES], after[GX_MAX_POOL_AXES];
} pool_spec;

/* Exits if `name` is not one of those that the usage lists. */
pool_indices pool_indices_parse(const char *name);

const char *pool_pass_name(gx_pool_pass pass);

/* Points into `spec` and `tensors`, which has room for each operand. `buffers` may be NULL. Exits
 * if the windows are not valid. */
gx_pool_desc pool_spec_describe(const pool_spec *spec, const gx_pool_buffers *buffers,
                                gx_tensor *tensors);

/* Of all operands. */
double pool_spec_bytes(const pool_spec *spec);

/* Numbers with commas between them. */
typedef struct list_text {
    char text[(2 + GX_MAX_POOL_AXES) * 21];
} list_text;

list_text list_text_of(const int64_t *values, int count);

#endif
