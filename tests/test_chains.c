/* Scales, bias and steps: known answers on every device, the error of the activations, and
 * refusals.
 */
#include "common/number.h"
#include "common/util.h"
#include "support/small_gemm.h"
#include "support/targets.h"
#include "support/testing.h"

#include <fenv.h>
#include <float.h>
#include <math.h>
#include <stdlib.h>

#define F32(value) (&(gx_tensor){.data = &(float){value}, .dtype = GX_F32})
#define STEPS(...)                                                                                 \
    .steps = (const gx_step[]){__VA_ARGS__},                                                       \
    .step_count = sizeof((const gx_step[]){__VA_ARGS__}) / sizeof(gx_step)

static target_list targets;

/* Past the last target comes the reference, on the first one's memory. */
static gx_context *context_at(int on) {
    return targets.targets[on == targets.count ? 0 : on].context;
}

static gx_status multiply(int on, const gx_gemm_desc *desc) {
    return on == targets.count ? gx_gemm_reference(desc) : gx_gemm(context_at(on), desc, NULL);
}

static void *upload(int on, const void *data, size_t bytes) {
    void *memory;
    assert_ok(gx_malloc(context_at(on), bytes, &memory));
    assert_ok(gx_copy_to_device(context_at(on), memory, data, bytes));
    return memory;
}

static void take_back(int on, void *data, void *memory, size_t bytes) {
    assert_ok(gx_copy_to_host(context_at(on), data, memory, bytes));
    gx_free(context_at(on), memory);
}

/* D for a 1 x k A and a k x 1 B whose elements are all `a` and all `b`. */
static double one_element(int on, int8_t a, int8_t b, int64_t k, gx_dtype dtype,
                          gx_gemm_desc desc) {
    struct memory {
        int64_t d;
        int8_t a, b;
    } given = {-1, a, b}, *place = upload(on, &given, sizeof given);
    desc.a = &(gx_tensor){
        .data = &place->a, .dtype = GX_I8, .layout = GX_STRIDED, .rank = 2, .shape = {1, k}};
    desc.b = &(gx_tensor){
        .data = &place->b, .dtype = GX_I8, .layout = GX_STRIDED, .rank = 2, .shape = {k, 1}};
    desc.d = &(gx_tensor){.data = &place->d, .dtype = dtype, .rank = 2, .shape = {1, 1}};
    assert_ok(multiply(on, &desc));
    take_back(on, &given, place, sizeof given);
    return number_load(&given.d, dtype).real;
}

static void assert_gives(double right, int8_t a, int8_t b, int64_t k, gx_dtype dtype,
                         gx_gemm_desc desc) {
    for (int on = 0; on <= targets.count; on++) {
        const double found = one_element(on, a, b, k, dtype, desc);
        if (found != right)
            fail_msg("target %d gives %.17g, not %.17g", on, found, right);
    }
}

static void the_formula_is_followed_in_order(NO_STATE) {
    /* 2 * (24 * 0.5 * 0.25) - 7 = -1, then (-1 + 4) * 3 = 9, clamped to 8. */
    gx_gemm_desc desc = {.a_scale = F32(0.5F),
                         .b_scale = F32(0.25F),
                         .alpha = F32(2),
                         .bias = F32(-7),
                         STEPS({.op = GX_STEP_ADD, .operand = F32(4)},
                               {.op = GX_STEP_MUL, .operand = F32(3)},
                               {.op = GX_STEP_CLAMP, .highest = F32(8)})};
    assert_gives(8, 2, 3, 4, GX_F16, desc);
    desc.step_count = 2;
    assert_gives(9, 2, 3, 4, GX_BF16, desc);
    desc.out_scale = F32(2); /* 4.5 rounds to even, and only then moves */
    desc.out_zero_point = SCALAR(1);
    assert_gives(5, 2, 3, 4, GX_U8, desc);
    assert_gives(-7, 2, 3, 0, GX_F32, (gx_gemm_desc){.bias = F32(-7)});
    assert_gives(6, 7, 13, 1, GX_I8, (gx_gemm_desc){.a_scale = F32(0.5F), .out_scale = F32(7)});
}

static void steps_see_the_true_sum(NO_STATE) {
    const int64_t k = 140000; /* the sum passes 2^31, where an i32 would turn negative */
    const double sum = 16384.0 * (double)k;
    assert_gives(sum, -128, -128, k, GX_F32, (gx_gemm_desc){0});
    assert_gives(127, -128, -128, k, GX_I8, (gx_gemm_desc){0});
    assert_gives(
        5, -128, -128, k, GX_I32,
        (gx_gemm_desc){STEPS({.op = GX_STEP_RELU}, {.op = GX_STEP_CLAMP, .highest = SCALAR(5)})});
    /* An f32 would lose the 1. */
    assert_gives(1, -128, -128, k, GX_I8, (gx_gemm_desc){.bias = SCALAR(1 - (int64_t)sum)});
}

static void the_callers_rounding_changes_nothing(NO_STATE) {
    const gx_gemm_desc desc = {.a_scale = F32(0.1F), .out_scale = F32(1)};
    fesetround(FE_UPWARD);
    const double found = one_element(0, 3, 7, 1, GX_I8, desc);
    const int mode = fegetround();
    fesetround(FE_TONEAREST);
    assert_true(found == 2);
    assert_int_equal(mode, FE_UPWARD);
}

static long double true_activation(gx_step_op op, long double x) {
    if (x == -INFINITY)
        return 0;
    if (op == GX_STEP_GELU_TANH)
        return x / 2 * (1 + tanhl(sqrtl(2 / M_PIl) * (x + 0.044715L * x * x * x)));
    return op == GX_STEP_GELU ? x / 2 * (1 + erfl(x / sqrtl(2))) : x / (1 + expl(-x));
}

enum { SAMPLES = 1 << 18 };

/* Half of the samples stride through every exponent, and half crowd where the curves bend. */
static double sample(int i, gx_dtype dtype) {
    static const double special[] = {INFINITY, -INFINITY, NAN, FLT_MAX, -FLT_MAX, 0};
    const union {
        uint32_t bits;
        float value;
    } any = {(uint32_t)i * 32771};
    const double near = (i - 0.75 * SAMPLES) * 64.01 / SAMPLES;
    return number_round((number){i < COUNT(special) ? special[i]
                                 : i < SAMPLES / 2  ? any.value
                                                    : near,
                                 0},
                        dtype)
        .real;
}

/* The samples are the bias of a product with a k of 0. */
static void check_activation(int on, gx_step_op op, gx_dtype dtype) {
    const size_t size = gx_dtype_size(dtype);
    char *values = allocate_or_exit(SAMPLES * size);
    for (int i = 0; i < SAMPLES; i++)
        number_store(values + i * size, dtype, (number){sample(i, dtype), 0});
    const gx_tensor d = matrix_of(upload(on, values, SAMPLES * size), dtype, 1, SAMPLES);
    const gx_tensor a = matrix_of(NULL, dtype, 1, 0), b = matrix_of(NULL, dtype, 0, SAMPLES);
    assert_ok(
        multiply(on, &(gx_gemm_desc){.a = &a, .b = &b, .d = &d, .bias = &d, STEPS({.op = op})}));
    take_back(on, values, d.data, SAMPLES * size);
    for (int i = 0; i < SAMPLES; i++) {
        const long double x = sample(i, dtype), right = true_activation(op, x);
        const long double found = number_load(values + i * size, dtype).real;
        const long double bound =
            4 * (dtype == GX_F32 ? FLT_EPSILON * (fabsl(x) + FLT_MIN) : DBL_EPSILON * fabsl(x));
        if (isnan(x)               ? !isnan(found)
            : isinf(x) || x < -1e3 ? found != fmaxl(x, 0)
                                   : !(fabsl(found - right) <= bound))
            fail_msg("target %d: step %d of %.17Lg is %.17Lg, not %.17Lg", on, (int)op, x, found,
                     right);
    }
    free(values);
}

static void activations_keep_their_stated_error(NO_STATE) {
    for (int on = 0; on < targets.count; on++) {
        for (gx_step_op op = GX_STEP_GELU; op <= GX_STEP_SILU; op++) {
            check_activation(on, op, GX_F32);
            check_activation(on, op, GX_F64);
        }
    }
}

/* Whatever the mean is, a row of mean - 1 and mean + 1 in turn has a deviation of 1. */
static void layernorm_withstands_a_large_mean(NO_STATE) {
    static const int64_t lengths[] = {2, 770, 4098, 1100000};
    for (int on = 0; on <= targets.count; on++) {
        for (int i = 0; i < COUNT(lengths); i++) {
            const int64_t n = lengths[i];
            float *row = allocate_or_exit((size_t)n * sizeof *row);
            for (int64_t j = 0; j < n; j++)
                row[j] = 3000.125F + (j % 2 ? 1.0F : -1.0F);
            const gx_tensor d = matrix_of(upload(on, row, (size_t)n * sizeof *row), GX_F32, 1, n);
            const gx_tensor a = matrix_of(NULL, GX_F32, 1, 0), b = matrix_of(NULL, GX_F32, 0, n);
            assert_ok(multiply(on, &(gx_gemm_desc){.a = &a,
                                                   .b = &b,
                                                   .d = &d,
                                                   .bias = &d,
                                                   STEPS({.op = GX_STEP_LAYERNORM,
                                                          .gamma = F32(2),
                                                          .beta = F32(10),
                                                          .epsilon = i == 0 ? 3 : 0})}));
            take_back(on, row, d.data, (size_t)n * sizeof *row);
            const double step = 2 / sqrt(i == 0 ? 4 : 1 + 1e-5);
            for (int64_t j = 0; j < n; j++)
                if (!(fabs(row[j] - (j % 2 ? 10 + step : 10 - step)) < (n < 10000 ? 3e-6 : 1e-4)))
                    fail_msg("target %d, n = %d: element %d is %.9g", on, (int)n, (int)j, row[j]);
            free(row);
        }
    }
}

/* 128 terms of 6, then 72: 768 * 2 * 5 + 432 * 3 * 7. */
static void each_block_has_its_own_scales(NO_STATE) {
    for (int on = 0; on <= targets.count; on++) {
        float scales[] = {2, 3, 5, 7}, *place = upload(on, scales, sizeof scales);
        const gx_tensor a = matrix_of(place, GX_F32, 1, 2), b = matrix_of(place + 2, GX_F32, 2, 1);
        const gx_gemm_desc desc = {
            .a_scale = &a, .b_scale = &b, .a_scale_block = {1, 128}, .b_scale_block = {128, 128}};
        assert_true(one_element(on, 2, 3, 200, GX_F32, desc) == 16752);
        take_back(on, scales, place, sizeof scales);
    }
}

enum { TOKENS = 70, INPUTS = 200, OUTPUTS = 144 };

typedef struct layer {
    float x[TOKENS * INPUTS], x_scales[TOKENS], w_scales[OUTPUTS], bias[OUTPUTS];
    int8_t q[TOKENS * INPUTS], w[INPUTS * OUTPUTS], y[TOKENS * OUTPUTS];
} layer;

static void run_layer(int on, layer *memory) {
    layer *place = upload(on, memory, sizeof *memory);
    const gx_tensor x = matrix_of(place->x, GX_F32, TOKENS, INPUTS),
                    q = matrix_of(place->q, GX_I8, TOKENS, INPUTS),
                    w = matrix_of(place->w, GX_I8, INPUTS, OUTPUTS),
                    y = matrix_of(place->y, GX_I8, TOKENS, OUTPUTS),
                    x_scales = matrix_of(place->x_scales, GX_F32, TOKENS, 1),
                    w_scales = matrix_of(place->w_scales, GX_F32, 1, OUTPUTS),
                    bias = matrix_of(place->bias, GX_F32, 1, OUTPUTS);
    const gx_quantize_desc per_token = {.x = &x, .q = &q, .scale = &x_scales};
    assert_ok(on == targets.count ? gx_quantize_reference(GX_QUANTIZE_DYNAMIC, &per_token)
                                  : gx_quantize_dynamic(context_at(on), &per_token, NULL));
    assert_ok(multiply(on, &(gx_gemm_desc){.a = &q,
                                           .b = &w,
                                           .d = &y,
                                           .a_scale = &x_scales,
                                           .b_scale = &w_scales,
                                           .bias = &bias,
                                           STEPS({.op = GX_STEP_RELU}),
                                           .out_scale = F32(3),
                                           .out_zero_point = SCALAR(-100)}));
    take_back(on, memory, place, sizeof *memory);
}

/* On even seeds the scales come out as 1, so halves and sixths of a step abound. */
static void draw_layer(layer *memory, uint64_t seed) {
    random_source random = {seed};
    const bool ties = seed % 2 == 0;
    memset(memory, 0, sizeof *memory);
    for (int i = 0; i < TOKENS * INPUTS; i++)
        memory->x[i] = !ties             ? (float)number_draw(&random, GX_F32).real * 9
                       : i % INPUTS == 0 ? 127
                                         : (float)random_between(&random, -9, 9) / 2;
    for (int i = 0; i < INPUTS * OUTPUTS; i++)
        memory->w[i] =
            (int8_t)(ties ? random_between(&random, -2, 2) : random_between(&random, -128, 127));
    for (int i = 0; i < OUTPUTS; i++) {
        memory->w_scales[i] = ties ? 0.5F : (float)random_between(&random, 100, 999) / 20000;
        memory->bias[i] = (float)random_between(&random, -40, 40) / 2;
    }
}

static void a_quantized_layer_has_the_same_bytes_everywhere(NO_STATE) {
    static layer right, found;
    for (uint64_t seed = 0; seed < 8; seed++) {
        draw_layer(&right, seed);
        run_layer(targets.count, &right);
        for (int on = 0; on < targets.count; on++) {
            draw_layer(&found, seed);
            run_layer(on, &found);
            assert_memory_equal(&found, &right, sizeof right);
        }
    }
}

static void the_verifier_catches_a_wrong_step(void **state) {
    small_gemm *gemm = *state;

    gemm->d.dtype = GX_F32;
    gemm->desc.a_scale = F32(0.03F);
    assert_ok(small_gemm_run(gemm));
    assert_ok(gx_gemm_verify(&gemm->desc));
    gemm->d_data[7]++; /* the last bit */
    assert_fails(gx_gemm_verify(&gemm->desc), GX_ERROR_MISMATCH, "row 1, column 2");

    gx_step step = {.op = GX_STEP_GELU};
    gemm->desc.steps = &step;
    gemm->desc.step_count = 1;
    assert_ok(small_gemm_run(gemm));
    assert_ok(gx_gemm_verify(&gemm->desc));
    step.op = GX_STEP_GELU_TANH;
    assert_fails(gx_gemm_verify(&gemm->desc), GX_ERROR_MISMATCH, "row 0, column 0");

    step = (gx_step){.op = GX_STEP_LAYERNORM, .beta = F32(1)};
    assert_ok(small_gemm_run(gemm));
    assert_ok(gx_gemm_verify(&gemm->desc));
    step.beta = F32(1.001F);
    assert_fails(gx_gemm_verify(&gemm->desc), GX_ERROR_MISMATCH, "row 0, column 0");
}

static void assert_refused(const small_gemm *gemm, gx_dtype dtype, gx_gemm_desc desc,
                           const char *words) {
    gx_tensor d = gemm->d;
    d.dtype = dtype;
    desc.a = &gemm->a;
    desc.b = &gemm->b;
    desc.d = &d;
    assert_invalid(gx_gemm(gemm->context, &desc, NULL), words);
    assert_d_is(gemm, UNWRITTEN);
}

static void bad_scales_are_named(void **state) {
    const small_gemm *gemm = *state;
    float scales[SMALL_M * SMALL_N] = {0};
    const gx_tensor row = {.data = scales, .dtype = GX_F32, .rank = 1, .shape = {SMALL_M}};
    const gx_tensor column = matrix_of(scales, GX_F32, SMALL_N, 1),
                    halves = matrix_of(scales, GX_F16, 1, SMALL_N);
    assert_refused(gemm, GX_F32, (gx_gemm_desc){.a_scale = &row},
                   "a_scale: shape (4) does not broadcast to (4, 1)");
    assert_refused(gemm, GX_F32, (gx_gemm_desc){.b_scale = &column},
                   "b_scale: shape (5, 1) does not broadcast to (1, 5)");
    assert_refused(gemm, GX_F32, (gx_gemm_desc){.b_scale = &halves}, "b_scale: dtype f16");
    gx_gemm_desc blocks = {.a_scale = &column,
                           .b_scale = &column,
                           .a_scale_block = {1, 64},
                           .b_scale_block = {128, 128}};
    assert_refused(gemm, GX_F32, blocks, "they are {1, 64} and {128, 128}");
    blocks.a_scale_block[1] = 128;
    assert_refused(gemm, GX_F32, blocks, "a_scale: shape (5, 1) does not broadcast to (4, 1)");
    assert_refused(gemm, GX_F32, (gx_gemm_desc){.a_scale = F32(0)}, "a_scale: it is 0");
    assert_refused(gemm, GX_I8, (gx_gemm_desc){.out_scale = F32(INFINITY)}, "out_scale: it is inf");
    assert_refused(gemm, GX_I32, (gx_gemm_desc){.b_scale = F32(1)}, "b_scale: D is i32");
    assert_refused(gemm, GX_F16, (gx_gemm_desc){.out_scale = F32(1)}, "out_scale: D is f16");
    assert_refused(gemm, GX_F16, (gx_gemm_desc){.out_zero_point = SCALAR(1)},
                   "out_zero_point: D is f16");
    assert_refused(gemm, GX_I8, (gx_gemm_desc){.out_zero_point = SCALAR(128)},
                   "out_zero_point: 128 is outside the range of i8");
}

static void bad_steps_are_named(void **state) {
    const small_gemm *gemm = *state;
    const gx_tensor shifted = matrix_of((void *)(gemm->d_data + 1), GX_I32, SMALL_M, SMALL_N);
    assert_refused(gemm, GX_F32,
                   (gx_gemm_desc){STEPS({.op = GX_STEP_LAYERNORM}, {.op = GX_STEP_RELU})},
                   "steps[1]: it follows a layernorm");
    assert_refused(gemm, GX_F32, (gx_gemm_desc){STEPS({.op = GX_STEP_LAYERNORM, .epsilon = -1})},
                   "steps[0].epsilon: -1");
    assert_refused(gemm, GX_I32, (gx_gemm_desc){.step_count = 1}, "steps is NULL");
    assert_refused(gemm, GX_I32, (gx_gemm_desc){.steps = &(gx_step){0}, .step_count = 9},
                   "step_count: 9 is not from 0 to 8");
    assert_refused(gemm, GX_I32, (gx_gemm_desc){STEPS({.op = GX_STEP_RELU}, {0})},
                   "steps[1].op: 0");
    assert_refused(gemm, GX_I32, (gx_gemm_desc){STEPS({.op = GX_STEP_ADD})},
                   "steps[0].operand is missing");
    assert_refused(gemm, GX_I32, (gx_gemm_desc){STEPS({.op = GX_STEP_RELU, .operand = SCALAR(1)})},
                   "only add and mul");
    assert_refused(gemm, GX_I32, (gx_gemm_desc){STEPS({.op = GX_STEP_GELU})},
                   "steps[0]: an integer D with no scales");
    assert_refused(gemm, GX_I32, (gx_gemm_desc){.bias = F32(1)}, "bias: dtype f32");
    assert_refused(gemm, GX_I32, (gx_gemm_desc){STEPS({.op = GX_STEP_MUL, .operand = &shifted})},
                   "D overlaps steps[0].operand");
    assert_refused(gemm, GX_F32, (gx_gemm_desc){STEPS({.op = GX_STEP_CLAMP, .lowest = F32(NAN)})},
                   "steps[0].lowest: it is NaN");
    assert_refused(
        gemm, GX_F32,
        (gx_gemm_desc){STEPS({.op = GX_STEP_CLAMP, .lowest = F32(2), .highest = F32(1)})},
        "lowest, 2, is above highest, 1");
}

int main(void) {
    targets_open(&targets, GX_CPU, two_threads);
    targets_open(&targets, GX_CUDA, NULL);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_formula_is_followed_in_order),
        cmocka_unit_test(steps_see_the_true_sum),
        cmocka_unit_test(the_callers_rounding_changes_nothing),
        cmocka_unit_test(activations_keep_their_stated_error),
        cmocka_unit_test(layernorm_withstands_a_large_mean),
        cmocka_unit_test(each_block_has_its_own_scales),
        cmocka_unit_test(a_quantized_layer_has_the_same_bytes_everywhere),
        small_gemm_test(the_verifier_catches_a_wrong_step),
        small_gemm_test(bad_scales_are_named),
        small_gemm_test(bad_steps_are_named)};
    const int failed = cmocka_run_group_tests(tests, NULL, NULL);
    targets_close(&targets);
    return failed;
}
