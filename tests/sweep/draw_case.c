#include "common/util.h"
#include "sweep/draw.h"

#define MOST_BATCH_AXES (GX_MAX_RANK - 2)

/* D's rank and shape, with the batch split over several axes. It may come out a little smaller. */
static gx_tensor draw_output_shape(random_source *random, gemm_shape *shape) {
    int axes = (int)random_log_between(random, 1, MOST_BATCH_AXES);
    if (shape->batch == 1 && random_percent(random, 80))
        axes = 0;
    gx_tensor d = {.rank = axes + 2};
    int64_t left = shape->batch;
    shape->batch = 1;
    for (int axis = 0; axis < axes; axis++) {
        d.shape[axis] = axis == axes - 1 ? left : random_between(random, 1, min64(left, 3));
        left /= d.shape[axis];
        shape->batch *= d.shape[axis];
    }
    d.shape[axes] = shape->m;
    d.shape[axes + 1] = shape->n;
    return d;
}

/* An input of `rows` x `cols` matrices that shares some of D's batch axes. */
static gx_tensor draw_input_shape(random_source *random, gx_tensor d, int64_t rows, int64_t cols) {
    d.shape[d.rank - 2] = rows;
    d.shape[d.rank - 1] = cols;
    const bool broadcasts = random_percent(random, 30);
    for (int axis = 0; axis < d.rank - 2; axis++)
        if (broadcasts && random_percent(random, 60))
            d.shape[axis] = 1;
    int dropped = 0;
    while (dropped < d.rank - 2 && d.shape[dropped] == 1 && random_percent(random, 70))
        dropped++;
    gx_tensor input = {.rank = d.rank - dropped};
    for (int axis = 0; axis < input.rank; axis++)
        input.shape[axis] = d.shape[axis + dropped];
    return input;
}

static int64_t sometimes_one(random_source *random, int64_t length) {
    return random_percent(random, 12) ? 1 : length;
}

/* The shape of each operand that the kind has. */
static void draw_tensors(random_source *random, gemm_case *test, gx_tensor *tensors) {
    const gemm_kind *kind = &test->kind;
    const gx_tensor d = draw_output_shape(random, &test->shape);
    const int64_t m = test->shape.m, n = test->shape.n, k = test->shape.k;
    tensors[OP_D] = d;
    tensors[OP_A] = draw_input_shape(random, d, m, k);
    tensors[OP_B] = draw_input_shape(random, d, k, n);
    if (kind->c == C_APART) {
        const int64_t rows = sometimes_one(random, m), cols = sometimes_one(random, n);
        tensors[OP_C] = draw_input_shape(random, d, rows, cols);
    }
    if (kind->a_zero == ZERO_TENSOR)
        tensors[OP_A_ZERO] = draw_input_shape(random, d, sometimes_one(random, m), 1);
    if (kind->b_zero == ZERO_TENSOR)
        tensors[OP_B_ZERO] = draw_input_shape(random, d, 1, sometimes_one(random, n));
}

/* Most cases are aligned throughout, because the fastest paths take no others. */
static void draw_operands(random_source *random, gemm_case *test) {
    gx_tensor tensors[OPERAND_COUNT] = {0};
    draw_tensors(random, test, tensors);
    const bool mixed = random_percent(random, 30);
    const stride_style common = random_percent(random, 75) ? STRIDES_ALIGNED : STRIDES_AUTOMATIC;
    for (operand op = 0; op < OPERAND_COUNT; op++) {
        if (tensors[op].rank == 0)
            continue;
        tensors[op].dtype = test->kind.dtypes[op];
        const stride_style style = mixed && random_percent(random, 65) ? STRIDES_AWKWARD : common;
        test->operands[op] =
            draw_placement(random, tensors[op], test->kind.column_major[op], style, op == OP_D);
    }
}

static int64_t draw_integer_factor(random_source *random, bool may_be_zero) {
    if (random_percent(random, 65))
        return 1;
    if (may_be_zero && random_percent(random, 20))
        return 0;
    if (random_percent(random, 40))
        return (int64_t)random_bits(random);
    return random_percent(random, 50) ? random_between(random, -9, -1)
                                      : random_between(random, 2, 9);
}

static double draw_factor_part(random_source *random, value_form values) {
    const double size = values == VALUES_SMALL_INTEGERS
                            ? (double)random_between(random, 1, 3)
                            : (double)random_between(random, 1, 300) / 100;
    return random_percent(random, 50) ? size : -size;
}

static number draw_float_factor(random_source *random, const gemm_case *test) {
    if (test->kind.degenerate && random_percent(random, 12))
        return (number){0};
    if (random_percent(random, 55))
        return (number){1, 0};
    number value = {draw_factor_part(random, test->values), 0};
    if (is_complex(test->kind.dtypes[OP_A]) && random_percent(random, 70)) {
        value.imaginary = draw_factor_part(random, test->values);
        /* A test of the real part alone would take these for 0 or 1. */
        if (random_percent(random, 40))
            value.real = (double)random_between(random, 0, 1);
    }
    return value;
}

/* Never 0, which is the same as having none. */
static int32_t draw_zero_point(random_source *random, bool is_unsigned) {
    const int32_t lowest = is_unsigned ? 1 : INT8_MIN, highest = is_unsigned ? UINT8_MAX : INT8_MAX;
    const int32_t value = (int32_t)random_between(random, lowest, highest);
    if (value != 0 && random_percent(random, 60))
        return value;
    return random_percent(random, 50) ? lowest : highest;
}

static void apply_degeneracy(random_source *random, const gemm_kind *kind, gemm_shape *shape) {
    if (!kind->degenerate) {
        int64_t *contiguous = kind->column_major[OP_D] ? &shape->m : &shape->n;
        *contiguous = max64(*contiguous, 2);
        return;
    }
    int64_t *sizes[] = {&shape->m, &shape->n, &shape->k};
    if (random_percent(random, 12))
        *sizes[random_between(random, 0, 2)] = 1;
    if (random_percent(random, 4))
        shape->k = 0;
}

static void draw_integer_values(random_source *random, gemm_case *test) {
    const gemm_kind *kind = &test->kind;
    test->alpha.integer = draw_integer_factor(random, kind->degenerate);
    test->beta.integer = draw_integer_factor(random, kind->degenerate);
    test->a_zero = draw_zero_point(random, kind->dtypes[OP_A] == GX_U8);
    test->b_zero = draw_zero_point(random, kind->dtypes[OP_B] == GX_U8);
    /* Only constant extremes make a long sum outgrow an int32. */
    if (random_percent(random, test->shape.k > INT16_MAX ? 50 : 5))
        test->values = VALUES_ONE_EXTREME;
    else if (random_percent(random, 15))
        test->values = VALUES_EXTREME;
}

static void draw_float_values(random_source *random, gemm_case *test) {
    static const value_form unusual[] = {VALUES_SPECIAL,     VALUES_SPECIAL,
                                         VALUES_WIDE,        VALUES_SUBNORMAL_A,
                                         VALUES_SUBNORMAL_B, VALUES_UNDERFLOWING};
    /* Only exact results show one term lost from a long sum. */
    if (random_percent(random, test->shape.k > 1000 ? 55 : 30))
        test->values = VALUES_SMALL_INTEGERS;
    else if (random_percent(random, 50))
        test->values = unusual[random_between(random, 0, COUNT(unusual) - 1)];
    test->alpha.value = draw_float_factor(random, test);
    test->beta.value = draw_float_factor(random, test);
}

gemm_case draw_case(random_source random, const gemm_kind *kind, const shape_scale *scale,
                    int turn) {
    gemm_case test = {.kind = *kind, .shape = draw_shape(&random, scale, turn)};
    apply_degeneracy(&random, kind, &test.shape);
    if (kind->int8x4[OP_A] || kind->int8x4[OP_B])
        test.shape.k = round_up(test.shape.k, 4);
    draw_operands(&random, &test);
    (gemm_case_is_integer(&test) ? draw_integer_values : draw_float_values)(&random, &test);
    test.call =
        kind->grouped ? CALL_ONE_SHOT : (call_form)random_between(&random, 0, CALL_FORM_COUNT - 1);
    test.random = random;
    return test;
}
