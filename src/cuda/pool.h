/* The GPU's rows for max pooling, and what they share. */
#ifndef GXI_CUDA_POOL_H
#define GXI_CUDA_POOL_H

#include "cuda/kernels.h"
#include "cuda/kernels/pool_params.h"

/* What one thread of pool_windows.cu or pool_gather.cu writes, and how it moves it. */
typedef struct gxi_cuda_pool_box {
    int rows, pixels, channels, piece;
    bool flat;
} gxi_cuda_pool_box;

/* A schedule's state. */
typedef struct gxi_cuda_pool_state {
    const gxi_cuda_kernel *kernel;
    gxi_cuda_pool_box box;
    bool channels_last;
} gxi_cuda_pool_state;

/* For the estimate. */
typedef struct gxi_cuda_pool_work {
    double threads;
    double instructions, loads; /* of each thread */
    double waits;               /* for memory, one after another */
    double sectors;             /* that a warp's load touches */
    double crowding; /* the share of time that is lost because its registers leave room for few
                        threads */
} gxi_cuda_pool_work;

/* In nanoseconds, if there were work enough to fill the GPU. */
double gxi_cuda_pool_throughput(const gx_context *context, const gxi_pool_problem *problem,
                                gxi_cuda_pool_work work);
double gxi_cuda_pool_seconds(const gx_context *context, const gxi_pool_problem *problem,
                             gxi_cuda_pool_work work);

/* With the options of pool.cuh. */
gxi_kernel_source gxi_cuda_pool_source(const gx_context *context, const char *name,
                                       const gxi_pool_problem *problem,
                                       const gxi_cuda_pool_state *state);
gx_status gxi_cuda_load_pool(gx_context *context, const gxi_kernel_source *source,
                             gxi_cuda_pool_state *state);

/* Fills in the job's shape and addresses. */
gx_status gxi_cuda_launch_pool(const gx_context *context, const gxi_pool_problem *problem,
                               const gxi_pool_schedule *schedule, const gxi_pool_args *args,
                               int64_t threads, gxi_kernel_pool *job);

#define GXI_CUDA_POOL_BOX_ROWS 4
extern const gxi_pool_algorithm gxi_cuda_pool_boxes[GXI_CUDA_POOL_BOX_ROWS];

void gxi_cuda_list_pool_rows(gx_context *context);

#endif
