// Max pooling of any problem, an output to a thread.
//
// Defines: IGNORES_NAN; and those of pool.cuh.
#include "pool.cuh"

POOL_KERNEL(pool_plain) {
    wait_for_earlier_kernels();
    const gxi_pool_grid &grid = job.tiles.grid;
    for (s64 box = (s64)blockIdx.x * GXI_POOL_THREADS + threadIdx.x; box < grid.count;
         box += (s64)gridDim.x * GXI_POOL_THREADS) {
        s64 output[AXES];
        gxi_pool_digits(grid.boxes, box, CHANNELS_LAST, output);
        gxi_pool_one_output(&job.shape, {LOWEST, sizeof(Value), INDEX_SIZE, IGNORES_NAN}, job.data,
                            output);
    }
}
