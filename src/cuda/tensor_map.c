#include "cuda/tensor_map.h"

#include "core/arithmetic.h"
#include "cuda/driver.h"

#include <stdlib.h>

#define STRIDE_LIMIT ((int64_t)1 << 40)
#define ADDRESS_LIMIT ((uint64_t)1 << 57)

gxi_tma_array gxi_tma_array_of_lines(const gxi_kernel_lines *lines, const gxi_kernel_batch *batch) {
    const int size = lines->element_bytes == 4 ? 4 : 1;
    gxi_tma_array array = {.data = lines->indirect ? NULL : lines->data,
                           .element_bytes = size,
                           .rounds_to_tf32 = size == 4,
                           .length = lines->length / size,
                           .count = lines->count,
                           .line_stride = lines->line_stride / size,
                           .rank = lines->indirect ? 0 : batch->rank};
    for (int axis = 0; axis < array.rank; axis++) {
        array.shape[axis] = batch->shape[axis];
        array.strides[axis] = lines->batch_stride[axis] / size;
    }
    return array;
}

static int64_t outer_stride(const gxi_tma_array *array) {
    int64_t divisor = 0;
    for (int axis = 0; axis < array->rank; axis++)
        divisor = gxi_gcd(divisor, array->strides[axis]);
    return divisor ? divisor : array->line_stride;
}

static int64_t outer_length(const gxi_tma_array *array, int64_t stride) {
    int64_t length = 1;
    for (int axis = 0; axis < array->rank; axis++)
        length += (array->shape[axis] - 1) * (array->strides[axis] / stride);
    return length;
}

static bool is_valid_stride(int64_t bytes) {
    return bytes > 0 && bytes % 16 == 0 && bytes < STRIDE_LIMIT;
}

bool gxi_tma_accepts(const gxi_tma_array *array) {
    for (int axis = 0; axis < array->rank; axis++)
        if (array->strides[axis] < 0)
            return false;
    const int64_t stride = outer_stride(array);
    return (uintptr_t)array->data % 16 == 0 && array->line_stride >= array->length &&
           is_valid_stride(array->line_stride * array->element_bytes) &&
           is_valid_stride(stride * array->element_bytes) &&
           outer_length(array, stride) <= INT32_MAX;
}

/* The axes of a map past the lines. */
typedef struct outer_axes {
    const void *origin;
    uint32_t count;
    uint64_t shape[2], stride_bytes[2];
} outer_axes;

static gx_status encode(const gxi_tma_array *array, outer_axes outer, int box_length, int box_count,
                        gxi_tensor_map *map) {
    const int64_t size = array->element_bytes;
    const uint64_t shape[] = {(uint64_t)array->length, (uint64_t)array->count, outer.shape[0],
                              outer.shape[1]};
    const uint64_t strides[] = {(uint64_t)(array->line_stride * size), outer.stride_bytes[0],
                                outer.stride_bytes[1]};
    const uint32_t box[] = {(uint32_t)box_length, (uint32_t)box_count, 1, 1},
                   every[] = {1, 1, 1, 1};
    return GXI_CU(cuTensorMapEncodeTiled, map,
                  array->rounds_to_tf32 ? GXI_CU_TENSOR_MAP_DATA_TYPE_TFLOAT32
                  : size == 1           ? GXI_CU_TENSOR_MAP_DATA_TYPE_UINT8
                  : size == 2           ? GXI_CU_TENSOR_MAP_DATA_TYPE_UINT16
                                        : GXI_CU_TENSOR_MAP_DATA_TYPE_INT32,
                  2 + outer.count, outer.origin, shape, strides, box, every,
                  GXI_CU_TENSOR_MAP_INTERLEAVE_NONE,
                  box_length * size == 128  ? GXI_CU_TENSOR_MAP_SWIZZLE_128B
                  : box_length * size == 64 ? GXI_CU_TENSOR_MAP_SWIZZLE_64B
                  : box_length * size == 32 ? GXI_CU_TENSOR_MAP_SWIZZLE_32B
                                            : GXI_CU_TENSOR_MAP_SWIZZLE_NONE,
                  GXI_CU_TENSOR_MAP_L2_PROMOTION_L2_128B, GXI_CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
}

gx_status gxi_tma_encode(const gxi_tma_array *array, int box_length, int box_count,
                         gxi_tensor_map *map, long long *steps) {
    const int64_t stride = outer_stride(array);
    for (int axis = 0; axis < array->rank; axis++)
        steps[axis] = array->strides[axis] / stride;
    const outer_axes outer = {array->data,
                              1,
                              {(uint64_t)outer_length(array, stride)},
                              {(uint64_t)(stride * array->element_bytes)}};
    return encode(array, outer, box_length, box_count, map);
}

gx_status gxi_tma_encode_anywhere(const gxi_tma_array *array, int box_length, int box_count,
                                  gxi_tensor_map *map, long long *steps, long long *first) {
    for (int axis = 0; axis < array->rank; axis++)
        steps[axis] = array->strides[axis] * array->element_bytes / 16;
    *first = ((intptr_t)array->data - GXI_ANYWHERE_ORIGIN) / 16;
    const uint64_t low = (uint64_t)1 << GXI_ANYWHERE_LOW_BITS;
    const outer_axes outer = {
        (const void *)GXI_ANYWHERE_ORIGIN, 2, {low, ADDRESS_LIMIT / low / 16}, {16, 16 * low}};
    return encode(array, outer, box_length, box_count, map);
}
