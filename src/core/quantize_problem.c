#include "core/quantize_problem.h"

#include "core/arithmetic.h"

const char *gxi_quantize_operand_name(gxi_quantize_operand operand) {
    static const char *const names[] = {"x", "q", "scale", "zero_point"};
    return names[operand];
}

/* How far apart its steps are in the input. An axis with none comes last. */
static int64_t spacing(const gxi_axis *axis, gxi_quantize_operand input) {
    return axis->length <= 1 ? INT64_MAX : gxi_abs(axis->stride[input]);
}

static void insert(gxi_walk *walk, const gxi_axis *axis, bool is_line, gxi_quantize_operand input) {
    int place = walk->rank++;
    for (; place > 0 && spacing(&walk->axes[place - 1], input) > spacing(axis, input); place--)
        walk->axes[place] = walk->axes[place - 1];
    walk->axes[place] = *axis;
    walk->count *= axis->length;
    if (is_line)
        walk->line_digit = place;
}

gxi_quantize_walks gxi_walk_quantize(const gxi_quantize_problem *problem, int64_t width) {
    const gxi_quantize_operand input = gxi_quantize_input(problem->op);
    gxi_quantize_walks walks = {.slices = {.count = 1, .line_digit = -1},
                                .within = {.count = 1, .line_digit = -1}};
    gxi_axis pieces = {.length = gxi_ceil_div(problem->line.length, width)};
    for (int operand = 0; operand < GXI_QUANTIZE_OPERANDS && pieces.length > 1; operand++)
        pieces.stride[operand] = problem->line.stride[operand] * width;
    for (int i = 0; i <= problem->rank; i++) {
        const bool is_line = i == problem->rank; /* last, so that its place is final */
        const gxi_axis *axis = is_line ? &problem->line : &problem->axes[i];
        insert(gxi_is_within_slice(axis) ? &walks.within : &walks.slices, is_line ? &pieces : axis,
               is_line, input);
    }
    walks.slices_are_closer = walks.slices.rank > 0 && walks.within.rank > 0 &&
                              spacing(walks.slices.axes, input) < spacing(walks.within.axes, input);
    return walks;
}

float gxi_quantized_limit(gx_dtype narrow) {
    return narrow == GX_E4M3 ? 448 : narrow == GX_E5M2 ? 57344 : INT8_MAX;
}
