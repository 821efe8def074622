/* Draws cases. Each function is a pure function of its arguments, so that any case can be replayed
 * from its seed. */
#ifndef SWEEP_DRAW_H
#define SWEEP_DRAW_H

#include "common/gemm_types.h"
#include "sweep/gemm_case.h"

/* The first kinds of an algorithm cover each layout and feature. Later ones mix them at
 * random. */
#define COVERING_KINDS 14

/* What the sizes of a case are drawn around. */
typedef struct shape_scale {
    gx_algorithm_info tile;
    int64_t many_tiles;    /* more than the device works on at once */
    int64_t most_products; /* bounds batch x m x n x k, and so the reference's time */
} shape_scale;

typedef enum stride_style {
    STRIDES_ALIGNED, /* every line starts on a 16-byte boundary */
    STRIDES_AUTOMATIC,
    STRIDES_AWKWARD /* odd, negative, zero and non-unit strides, at any address */
} stride_style;

/* `random` is the algorithm's source, the same for all of its kinds. */
gemm_kind draw_kind(random_source random, const gemm_type_list *types, int index);

/* How many kinds it takes to give each family of these types one. The list is not empty. */
int count_families(const gemm_type_list *list);

/* `turn` picks the family of shapes: counting up visits them all. */
gemm_shape draw_shape(random_source *random, const shape_scale *scale, int turn);

/* Lays out `tensor`, whose dtype and shape are set. */
placed_tensor draw_placement(random_source *random, gx_tensor tensor, bool column_major,
                             stride_style style, bool output);

gemm_case draw_case(random_source random, const gemm_kind *kind, const shape_scale *scale,
                    int turn);

#endif
