/* Drawn quantization problems on every device, byte for byte against the reference. */
#include "common/shape.h"
#include "common/util.h"
#include "support/block.h"
#include "support/targets.h"
#include "support/testing.h"
#include "sweep/draw.h"

#include <math.h>
#include <stdlib.h>

enum { X, Q, SCALE, ZERO, OPERANDS };
enum { CPU_CASES = 900, GPU_CASES = 360, MOST_ELEMENTS = 1 << 14, MOST_IN_A_LARGE_CASE = 1 << 19 };

typedef struct quantize_case {
    gx_quantize_op op;
    placed_tensor operands[OPERANDS]; /* a scalar has no dtype here */
    int64_t block[GX_MAX_RANK];
    float scale;
    int32_t zero;
    bool has_zero;
    random_source random;
} quantize_case;

static gx_tensor draw_x(random_source *random, bool large) {
    gx_tensor x = {.rank = (int)random_log_between(random, 1, large ? 2 : 5)};
    int64_t room = large ? MOST_IN_A_LARGE_CASE : MOST_ELEMENTS;
    const int64_t first = random_between(random, 0, x.rank - 1);
    for (int i = 0; i < x.rank; i++) {
        int64_t length = large && i == x.rank - 1 ? room : random_log_between(random, 1, room);
        if (random_percent(random, 50) && round_up(length, 16) <= room)
            length = round_up(length, 16);
        x.shape[(first + i) % x.rank] = random_percent(random, 1) ? 0 : length;
        room /= length;
    }
    return x;
}

/* Each dimension shares one scale, or has one for each index, or one for each block. */
static gx_tensor draw_scales(random_source *random, const gx_tensor *x, int64_t *blocks) {
    gx_tensor scales = {.rank = x->rank};
    for (int dim = 0; dim < x->rank; dim++) {
        const int64_t form = random_between(random, 0, 4);
        if (form == 4)
            blocks[dim] = random_percent(random, 50) ? 1 << random_between(random, 1, 7)
                                                     : random_log_between(random, 1, 300);
        const int64_t size = max64(blocks[dim], 1);
        scales.shape[dim] = form < 2 ? 1 : (x->shape[dim] + size - 1) / size;
    }
    return scales;
}

static float draw_scale(random_source *random) {
    const int exponent = (int)(random_percent(random, 10) ? random_between(random, -148, 120)
                                                          : random_between(random, -8, 3));
    const float scale = ldexpf(
        random_percent(random, 40) ? 1 : (float)random_between(random, 8, 1 << 24) / (1 << 24),
        exponent);
    return scale == 0 ? 1 : random_percent(random, 5) ? -scale : scale;
}

static quantize_case draw_problem(int index) {
    static const gx_dtype wides[] = {GX_F32, GX_F16, GX_BF16},
                          narrows[] = {GX_I8, GX_U8, GX_E4M3, GX_E5M2};
    quantize_case test = {.op = (gx_quantize_op)(index / 12 % 3),
                          .random = random_fork((random_source){1}, (uint64_t)index)};
    random_source *random = &test.random;
    const gx_dtype narrow = narrows[index % 4];
    const bool dynamic = test.op == GX_QUANTIZE_DYNAMIC;
    gx_tensor tensors[OPERANDS];
    tensors[X] = tensors[Q] = draw_x(random, index % 7 == 0);
    tensors[SCALE] = tensors[ZERO] = draw_scales(random, &tensors[X], test.block);
    test.has_zero =
        is_integer(narrow) && (random_percent(random, 50) || (dynamic && narrow == GX_U8));
    tensors[X].dtype = wides[index % 3];
    tensors[Q].dtype = narrow;
    tensors[SCALE].dtype = dynamic || random_percent(random, 75) ? GX_F32 : GX_NO_DTYPE;
    tensors[ZERO].dtype =
        test.has_zero && (dynamic || random_percent(random, 60)) ? narrow : GX_NO_DTYPE;
    const stride_style style =
        (stride_style)random_between(random, STRIDES_ALIGNED, STRIDES_AWKWARD);
    for (int op = 0; op < OPERANDS; op++) {
        const bool output = op >= SCALE ? dynamic : (op == X) == (test.op == GX_DEQUANTIZE);
        if (tensors[op].dtype != GX_NO_DTYPE)
            test.operands[op] =
                draw_placement(random, tensors[op], random_percent(random, 20), style, output);
    }
    test.scale = draw_scale(random);
    test.zero = (int32_t)random_between(random, 0, UINT8_MAX) + (narrow == GX_I8 ? INT8_MIN : 0);
    return test;
}

/* Halves of a step, and their neighbours, are where a reciprocal or another rounding would show. */
static double draw_value(random_source *random, float scale, int faults_in_1000) {
    static const double unusual[] = {INFINITY, -INFINITY, NAN, 3.3e38, -3.3e38, 1e-42};
    if (random_between(random, 0, 999) < faults_in_1000)
        return unusual[random_between(random, 0, COUNT(unusual) - 1)];
    if (random_percent(random, 5))
        return random_percent(random, 50) ? 0.0 : -0.0;
    const float half_steps = (float)random_between(random, -600, 600) / 2 * scale;
    if (random_percent(random, 50))
        return half_steps;
    return random_percent(random, 50) ? nextafterf(half_steps, 0)
                                      : number_draw(random, GX_F32).real * half_steps;
}

static void fill(quantize_case *test, int op, unsigned char *memory) {
    const placed_tensor *placed = &test->operands[op];
    const gx_dtype dtype = placed->tensor.dtype;
    random_source *random = &test->random;
    random_fill(random, memory, placed->bytes);
    if (op == Q || op == ZERO)
        return;
    const gx_tensor view = view_in_block(placed, memory);
    const int faults = random_percent(random, 30) ? 2 : 0;
    const bool all_zero = random_percent(random, 3), positive = random_percent(random, 10);
    for (int64_t i = 0, count = element_count(&view); i < count; i++) {
        double value = random_percent(random, 70) ? test->scale : draw_scale(random);
        if (op == X)
            value = all_zero ? 0 : draw_value(random, test->scale, faults);
        number_store(element_at(&view, i), dtype, (number){positive ? fabs(value) : value, 0});
    }
}

static gx_status run_on(gx_context *context, const quantize_case *test,
                        unsigned char *const *memory) {
    gx_tensor tensors[OPERANDS] = {[SCALE] = {.data = (void *)&test->scale, .dtype = GX_F32},
                                   [ZERO] = {.data = (void *)&test->zero, .dtype = GX_I32}};
    for (int op = 0; op < OPERANDS; op++) {
        if (test->operands[op].tensor.dtype == GX_NO_DTYPE)
            continue;
        tensors[op] = test->operands[op].tensor;
        tensors[op].data = memory[op] + test->operands[op].offset;
    }
    gx_quantize_desc desc = {.x = &tensors[X],
                             .q = &tensors[Q],
                             .scale = &tensors[SCALE],
                             .zero_point = test->has_zero ? &tensors[ZERO] : NULL};
    memcpy(desc.block, test->block, sizeof desc.block);
    if (!context)
        return gx_quantize_reference(test->op, &desc);
    return (test->op == GX_QUANTIZE     ? gx_quantize
            : test->op == GX_DEQUANTIZE ? gx_dequantize
                                        : gx_quantize_dynamic)(context, &desc, NULL);
}

/* The first byte that differs, or -1. A dequantized NaN may have any payload. */
static int64_t first_difference(const quantize_case *test, int op, const unsigned char *found,
                                const unsigned char *right) {
    const placed_tensor *placed = &test->operands[op];
    const gx_dtype dtype = placed->tensor.dtype;
    const size_t size = gx_dtype_size(dtype);
    for (size_t at = 0; at < placed->bytes; at += size)
        if (memcmp(found + at, right + at, size) != 0 &&
            !(op == X && isnan(number_load(found + at, dtype).real) &&
              isnan(number_load(right + at, dtype).real)))
            return (int64_t)at;
    return -1;
}

static void print_case(const target *on, int index, const quantize_case *test) {
    print_error("case %d on %s: operation %d, blocks %s, scale %a\n", index, on->label,
                (int)test->op, tuple_text_of(test->block, test->operands[X].tensor.rank).text,
                test->scale);
    print_placements(test->operands, OPERANDS);
}

static bool passes(const target *on, int index) {
    quantize_case test = draw_problem(index);
    block blocks[OPERANDS] = {0};
    unsigned char *device[OPERANDS] = {0}, *right[OPERANDS] = {0};
    for (int op = 0; op < OPERANDS; op++) {
        const placed_tensor *placed = &test.operands[op];
        if (placed->tensor.dtype == GX_NO_DTYPE)
            continue;
        blocks[op] = block_create(on->context, placed->bytes, placed->end_alignment);
        fill(&test, op, blocks[op].host);
        require_ok(block_upload(&blocks[op]));
        device[op] = blocks[op].device;
        right[op] = memcpy(allocate_or_exit(placed->bytes), blocks[op].host, placed->bytes);
    }
    require_ok(run_on(NULL, &test, right));
    bool same =
        run_on(on->context, &test, device) == GX_OK && gx_synchronize(on->context, NULL) == GX_OK;
    if (!same)
        print_error("%s\n", gx_last_error());
    for (int op = 0; op < OPERANDS; op++) {
        if (same && right[op]) {
            require_ok(block_download(&blocks[op]));
            const int64_t at = first_difference(&test, op, blocks[op].host, right[op]);
            same = at < 0;
            if (!same)
                print_error("operand %d has 0x%02x at byte %d, not 0x%02x\n", op,
                            blocks[op].host[at], (int)at, right[op][at]);
        }
        block_destroy(&blocks[op]);
        free(right[op]);
    }
    if (!same)
        print_case(on, index, &test);
    return same;
}

static void every_byte_is_right_on_the_cpu(NO_STATE) {
    static const int thread_counts[] = {1, 3, 0};
    target_list list = {0};
    targets_open(&list, GX_CPU, thread_counts);
    int failures = list.count == 0;
    /* Targets take turns, with a period that the types do not share. */
    for (int i = 0; i < thinned(CPU_CASES) && list.count > 0 && failures < 5; i++)
        failures += !passes(&list.targets[(i + i / 36) % list.count], i);
    targets_close(&list);
    assert_int_equal(failures, 0);
}

static void every_byte_is_right_on_a_gpu(NO_STATE) {
    target_list list = {0};
    targets_open(&list, GX_CUDA, NULL);
    if (list.count == 0) {
        skip();
        return;
    }
    int failures = 0;
#pragma omp parallel for schedule(dynamic) reduction(+ : failures)
    for (int i = 0; i < GPU_CASES; i++)
        failures += !passes(&list.targets[i / 36 % list.count], i);
    targets_close(&list);
    assert_int_equal(failures, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_byte_is_right_on_the_cpu),
                                       cmocka_unit_test(every_byte_is_right_on_a_gpu)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
