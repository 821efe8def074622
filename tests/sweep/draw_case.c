#include "common/util.h"
#include "sweep/draw.h"

#define MOST_BATCH_AXES (GX_MAX_RANK - 2)

static gemm_kind mixed_kind(random_source *random) {
    gemm_kind kind = {.degenerate = true};
    kind.d_wide = random_percent(random, 30);
    kind.column_major[OP_C] = random_percent(random, 40);
    kind.column_major[OP_D] = random_percent(random, 25);
    kind.packed_b = random_percent(random, 20);
    if (random_percent(random, 40))
        kind.c = (c_form)random_between(random, C_I32, C_IS_D);
    if (random_percent(random, 40)) {
        kind.a_zero = (zero_form)random_between(random, ZERO_NONE, ZERO_TENSOR);
        kind.b_zero = (zero_form)random_between(random, ZERO_NONE, ZERO_TENSOR);
    }
    return kind;
}

gemm_kind draw_kind(random_source random, int index) {
    /* The four kinds before these are plain: a row-major i32 D and nothing else. */
    static const gemm_kind covering[COVERING_KINDS] = {
        [4] = {.column_major[OP_D] = true, .degenerate = true},
        {.c = C_I32},
        {.c = C_IS_D, .a_zero = ZERO_SCALAR, .b_zero = ZERO_SCALAR},
        {.d_wide = true},
        {.d_wide = true,
         .c = C_I32,
         .column_major[OP_C] = true,
         .a_zero = ZERO_TENSOR,
         .b_zero = ZERO_TENSOR},
        {.packed_b = true, .b_zero = ZERO_TENSOR},
        {.column_major[OP_D] = true, .c = C_I64, .a_zero = ZERO_TENSOR, .b_zero = ZERO_SCALAR},
        {.packed_b = true, .d_wide = true, .c = C_IS_D, .a_zero = ZERO_SCALAR, .degenerate = true}};
    random_source own = random_fork(random, (uint64_t)index);
    gemm_kind kind = index < COVERING_KINDS ? covering[index] : mixed_kind(&own);

    /* Each run of four kinds has every layout and every sign pair, and 16 have every pairing. */
    const int64_t layout = index + random_between(&random, 0, 3);
    const int64_t signs = index + index / 4 + random_between(&random, 0, 3);
    kind.column_major[OP_A] = layout & 2;
    kind.column_major[OP_B] = layout & 1;
    kind.a_unsigned = signs & 2;
    kind.b_unsigned = signs & 1;
    return kind;
}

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

/* The dtype and shape of each operand that the kind has. */
static void draw_tensors(random_source *random, gemm_case *test, gx_tensor *tensors) {
    const gemm_kind *kind = &test->kind;
    const gx_tensor d = draw_output_shape(random, &test->shape);
    const int64_t m = test->shape.m, n = test->shape.n, k = test->shape.k;
    tensors[OP_D] = d;
    tensors[OP_D].dtype = kind->d_wide ? GX_I64 : GX_I32;
    tensors[OP_A] = draw_input_shape(random, d, m, k);
    tensors[OP_A].dtype = kind->a_unsigned ? GX_U8 : GX_I8;
    tensors[OP_B] = draw_input_shape(random, d, k, n);
    tensors[OP_B].dtype = kind->b_unsigned ? GX_U8 : GX_I8;
    if (kind->c == C_I32 || kind->c == C_I64) {
        const int64_t rows = sometimes_one(random, m), cols = sometimes_one(random, n);
        tensors[OP_C] = draw_input_shape(random, d, rows, cols);
        tensors[OP_C].dtype = kind->c == C_I64 ? GX_I64 : GX_I32;
    }
    if (kind->a_zero == ZERO_TENSOR) {
        tensors[OP_A_ZERO] = draw_input_shape(random, d, sometimes_one(random, m), 1);
        tensors[OP_A_ZERO].dtype = tensors[OP_A].dtype;
    }
    if (kind->b_zero == ZERO_TENSOR) {
        tensors[OP_B_ZERO] = draw_input_shape(random, d, 1, sometimes_one(random, n));
        tensors[OP_B_ZERO].dtype = tensors[OP_B].dtype;
    }
}

/* Most cases are aligned throughout, because the fastest paths take no others. */
static void draw_operands(random_source *random, gemm_case *test) {
    gx_tensor tensors[OPERAND_COUNT] = {0};
    draw_tensors(random, test, tensors);
    const bool mixed = random_percent(random, 30);
    const stride_style common = random_percent(random, 75) ? STRIDES_ALIGNED : STRIDES_AUTOMATIC;
    for (operand op = 0; op < OPERAND_COUNT; op++) {
        if (tensors[op].dtype == GX_NO_DTYPE)
            continue;
        const stride_style style = mixed && random_percent(random, 65) ? STRIDES_AWKWARD : common;
        test->operands[op] =
            draw_placement(random, tensors[op], test->kind.column_major[op], style, op == OP_D);
    }
}

static int64_t draw_factor(random_source *random, bool may_be_zero) {
    if (random_percent(random, 65))
        return 1;
    if (may_be_zero && random_percent(random, 20))
        return 0;
    if (random_percent(random, 40))
        return (int64_t)random_bits(random);
    return random_percent(random, 50) ? random_between(random, -9, -1)
                                      : random_between(random, 2, 9);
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

gemm_case draw_case(random_source random, const gemm_kind *kind, const shape_scale *scale,
                    int turn) {
    gemm_case test = {.kind = *kind, .shape = draw_shape(&random, scale, turn)};
    apply_degeneracy(&random, kind, &test.shape);
    draw_operands(&random, &test);
    test.alpha = draw_factor(&random, kind->degenerate);
    test.beta = draw_factor(&random, kind->degenerate);
    test.a_zero = draw_zero_point(&random, kind->a_unsigned);
    test.b_zero = draw_zero_point(&random, kind->b_unsigned);
    test.call = (call_form)random_between(&random, 0, CALL_FORM_COUNT - 1);
    /* Only constant extremes make a long sum outgrow an int32. */
    if (random_percent(&random, test.shape.k > INT16_MAX ? 50 : 5))
        test.values = VALUES_ONE_EXTREME;
    else if (random_percent(&random, 15))
        test.values = VALUES_EXTREME;
    test.random = random;
    return test;
}
