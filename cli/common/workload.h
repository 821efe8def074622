/* Random operands for timing, and the check of a result. Failures exit. */
#ifndef COMMON_WORKLOAD_H
#define COMMON_WORKLOAD_H

#include "common/gemm_spec.h"

#define WORKLOAD_MAX_SETS 512

/* Random elements of one dtype: on the device, and a copy on the host. */
typedef struct input_store {
    size_t bytes;
    unsigned char *device, *host;
} input_store;

/* Memory that is allocated and filled once, then shared by every workload that fits. */
typedef struct workload_pool {
    gx_context *context;
    bool untimed;                     /* one set of buffers is then enough on any device */
    size_t input_bytes, output_bytes; /* the most that any one workload takes */
    input_store inputs[DTYPE_COUNT];
    input_store scales[2];                /* for floats, and the smaller ones for integers */
    unsigned char *outputs, *host_output; /* on the device, and room for one D on the host */
    bool patterned;                       /* workload_fill has replaced random inputs */
} workload_pool;

/* Starting from a pool with only its first two fields set, reserve for each spec, then allocate. */
void workload_pool_reserve(workload_pool *pool, const gemm_spec *spec);
void workload_pool_allocate(workload_pool *pool);
void workload_pool_free(workload_pool *pool);

/* The CPU has one set of buffers, which stays warm. A GPU has enough of them that taking turns
 * leaves nothing in its L2, unless that would take more than WORKLOAD_MAX_SETS. */
typedef struct workload {
    const workload_pool *pool;
    gemm_spec spec;
    int set_count;
    gx_gemm_buffers sets[WORKLOAD_MAX_SETS];
} workload;

void workload_init(workload *work, const workload_pool *pool, const gemm_spec *spec);

/* The same, after reserving and allocating `pool` for this workload alone. */
void workload_init_alone(workload *work, workload_pool *pool, const gemm_spec *spec);

/* With a NULL `algorithm`, the default. */
gx_status workload_plan(const workload *work, const char *algorithm, gx_plan **plan);

/* Overwrites the first set's D, so that an earlier result cannot pass for the next one. */
void workload_spoil(const workload *work);

/* Replaces A and B, in every set, with `pattern` of each element's index in memory. */
typedef double (*input_pattern)(int64_t index, bool is_b);
void workload_fill(const workload *work, workload_pool *pool, input_pattern pattern);

/* The first set's D, on the host. It lasts until the next call on this pool. */
const void *workload_fetch(const workload *work);

typedef struct workload_verdict {
    bool right;
    double error;  /* in norm, for plain products of random floats; else 0 */
    char why[256]; /* unless it is right */
} workload_verdict;

/* Checks the first set's D with gx_gemm_verify, and plain products of floats with
 * measure_accuracy too. */
workload_verdict workload_verify(const workload *work);

#endif
