#include "sweep/chain_case.h"

#include "common/shape.h"
#include "common/util.h"
#include "support/elements.h"
#include "sweep/draw.h"

#include <math.h>

typedef struct drawing {
    chain_case *test;
    random_source *kind;
    int64_t batch, m, n, k;
    stride_style style;
    bool transposed; /* D and its like are column-major */
} drawing;

static gx_dtype draw_dtype(random_source *random, const gx_dtype *dtypes, int count) {
    return dtypes[random_between(random, 0, count - 1)];
}

#define ONE_OF(random, ...)                                                                        \
    draw_dtype(random, (const gx_dtype[]){__VA_ARGS__},                                            \
               sizeof((const gx_dtype[]){__VA_ARGS__}) / sizeof(gx_dtype))

static void place(const drawing *draw, int which, gx_tensor tensor, bool column_major) {
    random_source own = random_fork(*draw->kind, (uint64_t)which);
    draw->test->tensors[which] =
        draw_placement(&own, tensor, column_major, draw->style, which == CHAIN_D);
}

static void place_scalar(const drawing *draw, int which, gx_dtype dtype) {
    draw->test->tensors[which] = place_tightly((gx_tensor){.dtype = dtype});
}

/* A scalar, or a tensor that broadcasts along some of the axes where it may vary. */
static void place_input(const drawing *draw, int which, gx_dtype dtype, bool down, bool across) {
    random_source *kind = draw->kind;
    const gx_tensor tensor = {
        .dtype = dtype,
        .rank = 3,
        .shape = {random_percent(kind, 30) ? draw->batch : 1,
                  down && random_percent(kind, across ? 45 : 85) ? draw->m : 1,
                  across && random_percent(kind, 80) ? draw->n : 1}};
    if (random_percent(kind, 20))
        place_scalar(draw, which, dtype);
    else
        place(draw, which, tensor, random_percent(kind, 15) != draw->transposed);
}

static void draw_sizes(drawing *draw, random_source *random, int shape, bool integers) {
    static const int64_t most[CHAIN_SHAPES][4] = {
        {1, 300, 600, 300}, {3, 150, 150, 100}, {1, 9, 900, 2000}, {40, 20, 30, 40}, {1, 6, 20, 0}};
    draw->batch = random_between(random, (most[shape][0] + 1) / 2, most[shape][0]);
    draw->m = random_between(random, shape == 0 ? 100 : 1, most[shape][1]);
    draw->n = random_between(random, most[shape][2] / 3, most[shape][2]);
    draw->k = random_between(random, 0, most[shape][3]);
    if (shape == CHAIN_SHAPES - 1 && integers)
        draw->k = random_between(random, 32769, 140000);
    if (draw->style != STRIDES_AWKWARD) {
        draw->n = round_up(draw->n, 16);
        draw->m = draw->transposed ? round_up(draw->m, 16) : draw->m;
    }
}

static gx_dtype draw_operand_dtype(random_source *random, gx_dtype chain) {
    return chain == GX_I64 ? ONE_OF(random, GX_I32, GX_I64)
                           : ONE_OF(random, chain, chain, GX_F32, GX_F16, GX_BF16, GX_F64, GX_E4M3);
}

static void draw_steps(const drawing *draw, gx_dtype chain) {
    chain_case *test = draw->test;
    random_source *kind = draw->kind;
    const gx_step_op last =
        chain == GX_I64 || random_percent(kind, 50) ? GX_STEP_CLAMP : GX_STEP_SILU;
    test->step_count =
        (int)random_log_between(kind, 1, GX_MAX_STEPS + 1) - random_percent(kind, 30);
    test->step_count = (int)min64(test->step_count, GX_MAX_STEPS);
    for (int i = 0; i < test->step_count; i++) {
        test->steps[i] = (gx_step_op)random_between(kind, GX_STEP_ADD, last);
        if (test->steps[i] > GX_STEP_MUL)
            continue;
        const gx_dtype d = test->tensors[CHAIN_D].tensor.dtype;
        place_input(draw, CHAIN_FIRST_STEP + i, draw_operand_dtype(kind, chain), true, true);
        if (random_percent(kind, 25) && !test->in_place && gx_dtype_size(d) > 1 &&
            test->call < CHAIN_GROUP) {
            test->in_place = CHAIN_FIRST_STEP + i;
            test->tensors[test->in_place] = test->tensors[CHAIN_D];
        }
    }
    if (chain != GX_I64 && random_percent(kind, 18)) {
        test->step_count -= test->step_count == GX_MAX_STEPS;
        if (test->in_place == CHAIN_FIRST_STEP + test->step_count)
            test->in_place = 0;
        test->tensors[CHAIN_FIRST_STEP + test->step_count] = (placed_tensor){0};
        test->steps[test->step_count++] = GX_STEP_LAYERNORM;
        for (int which = CHAIN_GAMMA; which <= CHAIN_SHIFT; which++)
            if (random_percent(kind, 75))
                place_input(draw, which, draw_operand_dtype(kind, chain), true, true);
    }
    for (int limit = CHAIN_LOWEST; limit <= CHAIN_HIGHEST; limit++)
        if (random_percent(kind, 80))
            place_scalar(draw, limit, chain == GX_I64 ? GX_I32 : GX_F64);
}

static void draw_alpha_and_c(const drawing *draw, gx_dtype dtype) {
    const gx_tensor one = {.dtype = dtype, .rank = 1, .shape = {1}};
    const bool has_c = random_percent(draw->kind, 30), on_device = random_percent(draw->kind, 30);
    if (has_c)
        place(draw, CHAIN_C, (gx_tensor){.dtype = dtype, .rank = 2, .shape = {draw->m, draw->n}},
              draw->transposed);
    for (int which = CHAIN_ALPHA; which <= (has_c ? CHAIN_BETA : CHAIN_ALPHA); which++) {
        if (random_percent(draw->kind, 50))
            continue;
        if (on_device)
            place(draw, which, one, false);
        else
            place_scalar(draw, which, dtype);
    }
}

static void draw_block_scales(const drawing *draw) {
    const int64_t rows = draw->test->block_rows, blocks = round_up(draw->k, 128) / 128;
    const int64_t batch = random_percent(draw->kind, 60) ? draw->batch : 1;
    place(draw, CHAIN_A_SCALE,
          (gx_tensor){
              .dtype = GX_F32, .rank = 3, .shape = {batch, round_up(draw->m, rows) / rows, blocks}},
          random_percent(draw->kind, 50));
    place(draw, CHAIN_B_SCALE,
          (gx_tensor){.dtype = GX_F32, .rank = 2, .shape = {blocks, round_up(draw->n, 128) / 128}},
          random_percent(draw->kind, 50));
}

chain_case draw_chain_case(random_source kind, int types, int shape) {
    /* A, B, D, and what the chain is computed in. */
    static const gx_dtype table[CHAIN_TYPES][4] = {
        {GX_I8, GX_I8, GX_F16, GX_F32},      {GX_I8, GX_I8, GX_I8, GX_F32},
        {GX_F16, GX_F16, GX_F16, GX_F32},    {GX_U8, GX_I8, GX_F32, GX_F32},
        {GX_I8, GX_I8, GX_I32, GX_I64},      {GX_E4M3, GX_E4M3, GX_E4M3, GX_F32},
        {GX_U8, GX_I8, GX_U8, GX_F32},       {GX_BF16, GX_I8, GX_BF16, GX_F32},
        {GX_F32, GX_F32, GX_F32, GX_F32},    {GX_I8, GX_U8, GX_BF16, GX_F32},
        {GX_F64, GX_F64, GX_F64, GX_F64},    {GX_U8, GX_U8, GX_I64, GX_I64},
        {GX_BF16, GX_BF16, GX_F32, GX_F32},  {GX_I8, GX_I8, GX_I8, GX_I64},
        {GX_E5M2, GX_E4M3, GX_E5M2, GX_F32}, {GX_I8, GX_I8, GX_F32, GX_F32}};
    const gx_dtype a = table[types][0], b = table[types][1], d = table[types][2],
                   chain = table[types][3];
    chain_case test = {.random = random_fork(kind, 1000 + (uint64_t)shape)};
    test.call = (chain_call)max64(random_between(&kind, -2, CHAIN_POINTERS), CHAIN_ONE_SHOT);
    test.coarse = random_percent(&test.random, 35);
    test.has_faults = random_percent(&test.random, 20);
    drawing draw = {&test, &kind,
                    .style = (stride_style)max64(random_between(&kind, -1, STRIDES_AWKWARD), 0)};
    draw.transposed = random_percent(&kind, 30);
    draw_sizes(&draw, &test.random, shape, is_integer(a));

    place(&draw, CHAIN_A, (gx_tensor){.dtype = a, .rank = 3, .shape = {draw.batch, draw.m, draw.k}},
          random_percent(&kind, 30));
    const int64_t b_batch = random_percent(&kind, 50) ? draw.batch : 1;
    place(&draw, CHAIN_B, (gx_tensor){.dtype = b, .rank = 3, .shape = {b_batch, draw.k, draw.n}},
          random_percent(&kind, 60));
    place(&draw, CHAIN_D, (gx_tensor){.dtype = d, .rank = 3, .shape = {draw.batch, draw.m, draw.n}},
          draw.transposed);
    if (chain != GX_I64 && gx_dtype_size(a) == 1 && random_percent(&kind, 30))
        test.block_rows = random_percent(&kind, 65) ? 1 : 128;
    if (is_integer(a) && !test.block_rows && random_percent(&kind, 30))
        place_input(&draw, CHAIN_A_ZERO, a, true, false);
    if (is_integer(a) && !test.block_rows && random_percent(&kind, 20))
        place_input(&draw, CHAIN_B_ZERO, b, false, true);
    draw_alpha_and_c(&draw, chain == GX_I64 ? GX_I32 : chain);
    if (chain != GX_I64)
        place_input(&draw, CHAIN_A_SCALE, GX_F32, true, false);
    if (chain != GX_I64 && random_percent(&kind, 80))
        place_input(&draw, CHAIN_B_SCALE, GX_F32, false, true);
    if (test.block_rows)
        draw_block_scales(&draw);
    if (chain == GX_I64 || random_percent(&kind, 70))
        place_input(&draw, CHAIN_BIAS, draw_operand_dtype(&kind, chain), true, true);
    draw_steps(&draw, chain);
    if (chain != GX_I64 && gx_dtype_size(d) == 1 && random_percent(&kind, 85))
        place_input(&draw, CHAIN_OUT_SCALE, GX_F32, true, true);
    if (chain != GX_I64 && is_integer(d) && random_percent(&kind, 70))
        place_input(&draw, CHAIN_OUT_ZERO, d, true, true);
    return test;
}

/* Scales bring the sums near 1, where every step does something. */
static double draw_scale(chain_case *test, int which) {
    const gx_tensor *a = &test->tensors[CHAIN_A].tensor;
    if (test->coarse)
        return which == CHAIN_OUT_SCALE ? (double)random_between(&test->random, 1, 7) / 2 : 0.5;
    const double size = which == CHAIN_OUT_SCALE ? 0.02
                        : which == CHAIN_B_SCALE
                            ? 1
                            : 1 / (sqrt((double)a->shape[2] + 1) * number_drawn_size(a->dtype) *
                                   number_drawn_size(test->tensors[CHAIN_B].tensor.dtype));
    return size * (1.25 + 0.75 * number_draw(&test->random, GX_F64).real);
}

static double draw_value(chain_case *test, int which) {
    static const double faults[] = {INFINITY, -INFINITY, NAN, -0.0, 1e-40};
    random_source *random = &test->random;
    const gx_tensor *tensor = &test->tensors[which].tensor;
    const bool integer = is_integer(tensor->dtype);
    if (which == CHAIN_LOWEST || which == CHAIN_HIGHEST)
        return (which == CHAIN_LOWEST ? -1 : 1) * (integer ? 50000 : 1.3);
    if (which == CHAIN_ALPHA || which == CHAIN_BETA)
        return (double)random_between(random, -3, 6) * (integer ? 1 : 0.3);
    if (test->has_faults && !integer && tensor->rank > 0 && which > CHAIN_D &&
        random_percent(random, 2))
        return faults[random_between(random, 0, COUNT(faults) - 1)];
    if (which == CHAIN_A_SCALE || which == CHAIN_B_SCALE || which == CHAIN_OUT_SCALE)
        return draw_scale(test, which);
    if (test->coarse)
        return (double)random_between(random, tensor->dtype == GX_U8 ? 0 : -2, 2);
    if (!integer)
        return number_draw(random, tensor->dtype).real;
    /* So that a long sum passes 2^31. */
    if (which <= CHAIN_B && test->tensors[CHAIN_A].tensor.shape[2] > 100000)
        return tensor->dtype == GX_U8 ? 255 : -128;
    return (double)(gx_dtype_size(tensor->dtype) > 1 ? random_between(random, -99999, 99999)
                    : tensor->dtype == GX_U8         ? random_between(random, 0, 255)
                                                     : random_between(random, -128, 127));
}

void fill_chain_tensor(chain_case *test, int which, unsigned char *memory) {
    const placed_tensor *placed = &test->tensors[which];
    random_fill(&test->random, memory, placed->bytes);
    if (which == CHAIN_D)
        return;
    const gx_tensor view = view_in_block(placed, memory);
    for (element_cursor at = first_element(&view); at.element; next_element(&at))
        number_store(at.element, view.dtype, (number){draw_value(test, which), 0});
}

void bind_chain_case(const chain_case *test, unsigned char *const *memory, chain_binding *binding) {
    const gx_tensor *given[CHAIN_TENSORS] = {0};
    void *data[CHAIN_TENSORS] = {0};
    for (int i = 0; i < CHAIN_TENSORS; i++) {
        if (test->tensors[i].tensor.dtype == GX_NO_DTYPE)
            continue;
        binding->tensors[i] = test->tensors[i].tensor;
        binding->tensors[i].data = data[i] = memory[i] + test->tensors[i].offset;
        given[i] = &binding->tensors[i];
    }
    const int64_t side = test->block_rows ? 128 : 0;
#define FIELDS(from)                                                                               \
    .a = (from)[CHAIN_A], .b = (from)[CHAIN_B], .c = (from)[CHAIN_C], .d = (from)[CHAIN_D],        \
    .a_zero_point = (from)[CHAIN_A_ZERO], .b_zero_point = (from)[CHAIN_B_ZERO],                    \
    .alpha = (from)[CHAIN_ALPHA], .beta = (from)[CHAIN_BETA], .a_scale = (from)[CHAIN_A_SCALE],    \
    .b_scale = (from)[CHAIN_B_SCALE], .bias = (from)[CHAIN_BIAS],                                  \
    .out_scale = (from)[CHAIN_OUT_SCALE], .out_zero_point = (from)[CHAIN_OUT_ZERO]
    binding->desc =
        (gx_gemm_desc){FIELDS(given), .steps = binding->steps, .step_count = test->step_count,
                       .a_scale_block = {test->block_rows, side}, .b_scale_block = {side, side}};
    binding->buffers = (gx_gemm_buffers){FIELDS(data), .layernorm_gamma = data[CHAIN_GAMMA],
                                         .layernorm_beta = data[CHAIN_SHIFT]};
#undef FIELDS
    for (int i = 0; i < test->step_count; i++) {
        const bool clamps = test->steps[i] == GX_STEP_CLAMP,
                   normalises = test->steps[i] == GX_STEP_LAYERNORM;
        binding->steps[i] = (gx_step){.op = test->steps[i],
                                      .operand = given[CHAIN_FIRST_STEP + i],
                                      .lowest = clamps ? given[CHAIN_LOWEST] : NULL,
                                      .highest = clamps ? given[CHAIN_HIGHEST] : NULL,
                                      .gamma = normalises ? given[CHAIN_GAMMA] : NULL,
                                      .beta = normalises ? given[CHAIN_SHIFT] : NULL};
        binding->buffers.steps[i] = data[CHAIN_FIRST_STEP + i];
    }
}

void print_chain_case(const chain_case *test) {
    fprintf(stderr, "    call %d, in place %d, block rows %d, steps", (int)test->call,
            test->in_place, (int)test->block_rows);
    for (int i = 0; i < test->step_count; i++)
        fprintf(stderr, " %d", (int)test->steps[i]);
    fputc('\n', stderr);
    for (int i = 0; i < CHAIN_TENSORS; i++) {
        const gx_tensor *tensor = &test->tensors[i].tensor;
        if (tensor->dtype != GX_NO_DTYPE)
            fprintf(stderr, "    tensor %d: %s %s, layout %d, strides %s, at byte %zu\n", i,
                    gx_dtype_name(tensor->dtype), shape_text_of(tensor).text, (int)tensor->layout,
                    tuple_text_of(tensor->strides, tensor->rank).text, test->tensors[i].offset);
    }
}
