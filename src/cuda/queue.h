/* Where a product's launches go: to a stream, or into a group, in which the launches of one kernel
 * by all its members become one. */
#ifndef GXI_CUDA_QUEUE_H
#define GXI_CUDA_QUEUE_H

#include "cuda/kernels.h"

typedef struct gxi_cuda_merged gxi_cuda_merged;

/* Starts zeroed. */
typedef struct gxi_cuda_group {
    gxi_cuda_merged *first;
    gxi_cuda_merged *latest; /* of the present member, which its next launch must follow */
} gxi_cuda_group;

typedef struct gxi_cuda_queue {
    gx_stream stream;
    gxi_cuda_group *group; /* if set, the kernels are compiled with GROUPED */
} gxi_cuda_queue;

static inline gxi_cuda_queue gxi_cuda_queue_of(const gxi_gemm_args *args) {
    return (gxi_cuda_queue){args->stream, args->group};
}

gx_status gxi_cuda_enqueue(gxi_cuda_queue queue, const gxi_cuda_kernel *kernel, int64_t blocks,
                           const void *parameters, size_t bytes);

/* The bytes of device memory that hold the members' parameters: 0 if each launch can carry its own.
 */
size_t gxi_cuda_group_table_bytes(const gxi_cuda_group *group);
gx_status gxi_cuda_launch_group(gxi_cuda_device *device, const gxi_cuda_group *group, char *table,
                                gx_stream stream);
void gxi_cuda_free_group(gxi_cuda_group *group);

#endif
