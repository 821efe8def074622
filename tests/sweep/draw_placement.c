#include "common/util.h"
#include "sweep/draw.h"

enum { VECTOR_BYTES = 16, OUTPUT_MARGIN = 256 };

static void swap_axes(int *order, int one, int other) {
    const int kept = order[one];
    order[one] = order[other];
    order[other] = kept;
}

/* Nests the axes inside one another, with gaps between the lines. */
static void draw_strides(random_source *random, gx_tensor *tensor, bool column_major,
                         stride_style style) {
    int order[GX_MAX_RANK] = {0}; /* the contiguous axis first */
    for (int i = 0; i < tensor->rank; i++)
        order[i] = tensor->rank - 1 - i;
    if (column_major && tensor->rank >= 2)
        swap_axes(order, 0, 1);
    if (tensor->rank >= 3 && random_percent(random, 20))
        swap_axes(order, 1, 2); /* matrices interleave, as attention heads do */
    if (tensor->rank >= 4 && random_percent(random, 20))
        swap_axes(order, 2, 3);

    const int64_t vector = VECTOR_BYTES / (int64_t)gx_dtype_size(tensor->dtype);
    const bool awkward = style == STRIDES_AWKWARD;
    int64_t stride = awkward && random_percent(random, 25) ? random_between(random, 2, 3) : 1;
    for (int i = 0; i < tensor->rank; i++) {
        tensor->strides[order[i]] = stride;
        stride *= max64(tensor->shape[order[i]], 1);
        const int64_t gap = random_percent(random, 50) ? random_between(random, 1, 3) : 0;
        stride = awkward ? stride + gap : round_up(stride, vector) + gap * vector;
    }
    tensor->layout = GX_STRIDED;
}

static void reverse_and_broadcast(random_source *random, gx_tensor *tensor, bool output) {
    for (int axis = 0; axis < tensor->rank; axis++) {
        if (random_percent(random, 20))
            tensor->strides[axis] = -tensor->strides[axis];
        else if (!output && random_percent(random, 8))
            tensor->strides[axis] = 0;
    }
}

placed_tensor draw_placement(random_source *random, gx_tensor tensor, bool column_major,
                             stride_style style, bool output) {
    if (style == STRIDES_AUTOMATIC)
        tensor.layout = column_major ? GX_COLUMN_MAJOR : GX_ROW_MAJOR;
    else
        draw_strides(random, &tensor, column_major, style);
    if (style == STRIDES_AWKWARD)
        reverse_and_broadcast(random, &tensor, output);

    placed_tensor placed = place_tightly(tensor);
    /* Margins catch stray writes on any device; without them the guard pages catch reads too. */
    const size_t margin = output && random_percent(random, 70) ? OUTPUT_MARGIN : 0;
    const size_t alignment = part_size(tensor.dtype);
    size_t lead = margin;
    if (style == STRIDES_AWKWARD && random_percent(random, 60))
        lead += alignment * (size_t)random_between(random, 1, 15);
    placed.offset += lead;
    placed.bytes += lead + margin;
    if (random_percent(random, 70))
        placed.end_alignment = style == STRIDES_ALIGNED ? VECTOR_BYTES : alignment;
    return placed;
}
