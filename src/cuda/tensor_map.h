/* Batches of matrices, described for TMA. */
#ifndef GXI_CUDA_TENSOR_MAP_H
#define GXI_CUDA_TENSOR_MAP_H

#include "cuda/kernels/params.h"

#include <gemmex/gemmex.h>
#include <stdbool.h>

#define GXI_TMA_AXES (GXI_KERNEL_BATCH_RANK + 1)

/* Matrices of `count` lines of `length` contiguous elements, at every sum of index * stride over
 * the outer axes. A map has a single axis for those: it steps by the strides' greatest common
 * divisor, so any batch fits. */
typedef struct gxi_tma_array {
    const void *data;
    int element_bytes;
    bool rounds_to_tf32;
    int64_t length, count, line_stride;
    int rank;
    int64_t shape[GXI_TMA_AXES], strides[GXI_TMA_AXES];
} gxi_tma_array;

/* Of bytes, or of f32. For an array of addresses, it describes one matrix. */
gxi_tma_array gxi_tma_array_of_lines(const gxi_kernel_lines *lines, const gxi_kernel_batch *batch);

bool gxi_tma_accepts(const gxi_tma_array *array);

/* A box is `box_count` lines of `box_length` elements, 32, 64 or 128 bytes, swizzled in shared
 * memory. `steps` gets the outer strides in steps of the map's third axis. */
gx_status gxi_tma_encode(const gxi_tma_array *array, int box_length, int box_count,
                         gxi_tensor_map *map, long long *steps);

/* The same, for a map that reaches such a matrix at any aligned address: see params.h. `first` gets
 * the number of the one at the array's own. */
gx_status gxi_tma_encode_anywhere(const gxi_tma_array *array, int box_length, int box_count,
                                  gxi_tensor_map *map, long long *steps, long long *first);

#endif
