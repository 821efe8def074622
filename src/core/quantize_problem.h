/* Quantization as a back end sees it: every block is an axis of its own, so that scales and zero
 * points simply broadcast. The elements that share them are a slice. */
#ifndef GXI_CORE_QUANTIZE_PROBLEM_H
#define GXI_CORE_QUANTIZE_PROBLEM_H

#include <gemmex/gemmex.h>
#include <stdbool.h>

#define GXI_MAX_AXES (2 * GX_MAX_RANK + 1)

typedef enum gxi_quantize_operand {
    GXI_X,
    GXI_Q,
    GXI_SCALE,
    GXI_ZERO,
    GXI_QUANTIZE_OPERANDS
} gxi_quantize_operand;

typedef struct gxi_axis {
    int64_t length;
    int64_t stride[GXI_QUANTIZE_OPERANDS]; /* in bytes */
} gxi_axis;

typedef struct gxi_quantize_problem {
    gx_quantize_op op;
    gx_dtype wide, narrow;             /* of x and of q */
    char *data[GXI_QUANTIZE_OPERANDS]; /* NULL for a scalar, and for no zero point */
    float scale;
    int32_t zero;
    /* The axis along which the output is closest. It is empty only if every slice is. */
    gxi_axis line;
    int rank;
    gxi_axis axes[GXI_MAX_AXES]; /* the others */
} gxi_quantize_problem;

/* Positions as numbers whose digits are these axes, the fastest first. */
typedef struct gxi_walk {
    int64_t count;
    int rank;
    int line_digit; /* which of them counts pieces of the line; -1 if none does */
    gxi_axis axes[GXI_MAX_AXES];
} gxi_walk;

/* Both follow the input's order in memory. If the line is among the slices' axes, each element of a
 * piece is in a slice of its own. */
typedef struct gxi_quantize_walks {
    gxi_walk slices, within;
    bool slices_are_closer; /* in the input, than the pieces within one */
} gxi_quantize_walks;

const char *gxi_quantize_operand_name(gxi_quantize_operand operand);

static inline gxi_quantize_operand gxi_quantize_input(gx_quantize_op op) {
    return op == GX_DEQUANTIZE ? GXI_Q : GXI_X;
}

static inline bool gxi_is_within_slice(const gxi_axis *axis) {
    return axis->stride[GXI_SCALE] == 0 && axis->stride[GXI_ZERO] == 0;
}

/* With the line cut into pieces of `width` elements. */
gxi_quantize_walks gxi_walk_quantize(const gxi_quantize_problem *problem, int64_t width);

/* The largest magnitude that dynamic quantization maps a symmetric range to. */
float gxi_quantized_limit(gx_dtype narrow);

#endif
