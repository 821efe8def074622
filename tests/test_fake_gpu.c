/* The GPU back end, as far as it goes with NVRTC and a driver that runs nothing. */
#include "common/device.h"
#include "common/number.h"
#include "common/shape.h"
#include "common/util.h"

#include "support/command.h"
#include "support/fake_gpu.h"
#include "support/problem.h"
#include "support/small_gemm.h"
#include "support/testing.h"
#include "sweep/chain_case.h"
#include "sweep/pool_case.h"

#include <stdio.h>
#include <stdlib.h>

enum {

    MOST_TURNS = 12,
    MEMBER_SPACING = 1 << 28
};

/* One of the integer or float types that the row takes. Rows differ in which. */
static bool choose_types(gx_context *gpu, const char *name, int turn, bool floats,
                         gemm_types *chosen) {
    const gemm_type_list all = all_gemm_types();
    gemm_type_list taken = {0};
    for (const gemm_types *types = all.types; types < all.types + all.count; types++)
        if (is_integer(types->a) != floats && algorithm_takes(gpu, name, types))
            taken.types[taken.count++] = *types;
    if (taken.count > 0)
        *chosen = taken.types[turn * 11 % taken.count];
    return taken.count > 0;
}

/* Turns differ in layouts, alignments and features, so that each branch of a family compiles. */
static gx_status launch(gx_context *gpu, const char *name, int turn, gemm_types types) {
    const int64_t size = turn % 3 ? 512 : 515;
    gemm_spec spec = spec_of(2, size, size, turn % 5 ? size : 70000,
                             gemm_layouts[turn % GEMM_LAYOUT_COUNT].name);
    spec.types = types;
    gemm_tensors tensors;
    gx_gemm_desc desc = gemm_spec_describe(&spec, &nowhere, &tensors);
    desc.algorithm = name;
    gx_tensor c = tensors.d;
    c.data = (void *)nowhere.c;
    desc.c = turn % 7 < 2 ? &c : NULL;
    desc.a_zero_point = desc.b_zero_point =
        is_integer(types.a) && turn % 7 % 3 == 1 ? SCALAR(3) : NULL;
    desc.conjugate_b = turn % 3 == 1;
    desc.pointer_arrays = turn % 6 == 2 ? GX_POINTERS_A | GX_POINTERS_D : 0;
    const gx_tensor alpha = matrix_of((void *)nowhere.alpha, types.d, 1, 1);
    desc.alpha = turn % 5 == 3 ? &alpha : NULL;
    if (turn % 6 != 4)
        return gx_gemm(gpu, &desc, NULL);
    gx_tensor other_d = tensors.d;
    other_d.data = (char *)other_d.data + MEMBER_SPACING;
    gx_gemm_desc members[] = {desc, desc};
    members[1].d = &other_d;
    return gx_gemm_grouped(gpu, members, COUNT(members), NULL);
}

typedef enum row_outcome { TAKES_NONE, LAUNCHED, FAILED } row_outcome;

/* A row may refuse some problems, and is then given the next turn's. */
static row_outcome compile_and_launch(gx_context *gpu, int row, bool floats) {
    const char *name = gx_gemm_algorithm(gpu, row)->name;
    gemm_types types;
    if (!choose_types(gpu, name, row, floats, &types))
        return TAKES_NONE;
    gx_status status = GX_ERROR_UNSUPPORTED;
    for (int turn = row; turn < row + MOST_TURNS && status == GX_ERROR_UNSUPPORTED; turn++)
        status = launch(gpu, name, turn, types);
    if (status == GX_OK)
        return LAUNCHED;
    print_error("%s, %s: %s\n", name, types.name, gx_last_error());
    return FAILED;
}

/* With too little shared memory for its tile a row refuses everything, but Hopper fits them all. */
static void check_every_row(gx_context *gpu, bool all_fit) {
    const int rows = algorithm_count(gpu), launches = the_fake_gpu.launches;
    int failures = 0, launched = 0;
#pragma omp parallel for schedule(dynamic) reduction(+ : failures, launched)
    for (int row = 0; row < rows; row++) {
        const row_outcome integers = compile_and_launch(gpu, row, false);
        const row_outcome floats = compile_and_launch(gpu, row, true);
        const bool idle = all_fit && integers == TAKES_NONE && floats == TAKES_NONE;
        if (idle)
            print_error("%s is listed but takes no type\n", gx_gemm_algorithm(gpu, row)->name);
        failures += integers == FAILED || floats == FAILED || idle;
        launched += (integers == LAUNCHED) + (floats == LAUNCHED);
    }
    gx_context_destroy(gpu);
    assert_int_equal(failures, 0);
    assert_true(launched > rows / 2 && the_fake_gpu.launches >= launches + launched);
}

static void every_row_compiles_for_hopper(NO_STATE) {
    check_every_row(open_gpu(90, HOPPER_SHARED_BYTES), true);
}

static void every_row_compiles_for_the_least_shared_memory(NO_STATE) {
    check_every_row(open_gpu(86, LEAST_SHARED_BYTES), false);
}

static void check_drawn_problems(gx_context *gpu) {
    const gemm_type_list all = all_gemm_types();
    random_source random = {1};
    for (int i = 0; i < 6000; i++) {
        const int64_t m = random_log_between(&random, 1, 1 << 20);
        const int64_t n = random_log_between(&random, 1, 1 << 20);
        const int64_t k = random_log_between(&random, 1, 1 << 22);
        gemm_spec spec = spec_of(random_log_between(&random, 1, (1 << 20) / max64(m, n)), m, n, k,
                                 gemm_layouts[i % GEMM_LAYOUT_COUNT].name);
        spec.types = all.types[random_between(&random, 0, all.count - 1)];
        gemm_tensors tensors;
        const gx_gemm_desc desc = gemm_spec_describe(&spec, &nowhere, &tensors);
        size_t bytes;
        assert_ok(gx_gemm_workspace_size(gpu, &desc, &bytes));
        if (bytes > workspace_bound(desc.a, desc.b))
            fail_msg("%s %s %s takes %zu bytes; the bound is %zu", spec.types.name,
                     tuple_text_of((int64_t[]){spec.batch, m, n, k}, 4).text, spec.layout.name,
                     bytes, workspace_bound(desc.a, desc.b));
    }
    gx_context_destroy(gpu);
}

static void no_problem_is_refused_or_takes_too_much_scratch(NO_STATE) {
    check_drawn_problems(open_gpu(90, HOPPER_SHARED_BYTES));
    check_drawn_problems(open_gpu(86, LEAST_SHARED_BYTES));
}

static void run_tiny(gx_context *gpu, int64_t batch, int64_t m, int64_t alpha) {
    const gemm_spec spec = spec_of(batch, m, 16, 16, "NT");
    gemm_tensors tensors;
    gx_gemm_desc desc = gemm_spec_describe(&spec, &nowhere, &tensors);
    desc.alpha = SCALAR(alpha);
    desc.algorithm = "cuda.mma.16x16x32";
    assert_ok(gx_gemm(gpu, &desc, NULL));
}

static void new_sizes_and_scalars_compile_nothing(NO_STATE) {
    gx_context *gpu = open_gpu(90, HOPPER_SHARED_BYTES);
    run_tiny(gpu, 2, 16, 1);
    const int loaded = the_fake_gpu.modules_loaded;
    run_tiny(gpu, 70000, 16, 1);
    run_tiny(gpu, 2, 48, -7);
    assert_int_equal(the_fake_gpu.modules_loaded, loaded);
    gx_context_destroy(gpu);
}

static void a_group_is_one_launch(NO_STATE) {
    enum { MEMBERS = 12 };
    gx_context *gpu = open_gpu(90, HOPPER_SHARED_BYTES);
    gemm_tensors tensors[MEMBERS];
    gx_gemm_desc descs[MEMBERS];
    for (int64_t i = 0; i < MEMBERS; i++) {
        const gemm_spec spec = spec_of(1, 1 + 97 * i, 2048 - 64 * i, 512 + 16 * i, "NT");
        descs[i] = gemm_spec_describe(&spec, &nowhere, &tensors[i]);
        tensors[i].d.data = (char *)nowhere.d + i * MEMBER_SPACING;
    }
    const int launches = the_fake_gpu.launches;
    assert_ok(gx_gemm_grouped(gpu, descs, MEMBERS, NULL));
    assert_int_equal(the_fake_gpu.launches - launches, 1);
    gx_context_destroy(gpu);
}

/* The launches of a product whose B is packed. Its A is first quantized, if it has bytes. */
static int launches_of_layer(gx_context *gpu, gemm_spec spec, const char *types,
                             const char *epilogue) {
    spec.types = gemm_types_parse(types);
    spec.epilogue = gemm_epilogue_parse(epilogue);
    gx_gemm_buffers buffers = nowhere;
    buffers.a_scale = buffers.b_scale = buffers.bias = buffers.layernorm_gamma =
        buffers.layernorm_beta = nowhere.alpha;
    gemm_tensors tensors;
    gx_gemm_desc desc = gemm_spec_describe(&spec, &buffers, &tensors);
    gx_packed *packed;
    assert_ok(gx_pack_b(gpu, desc.b, NULL, &packed));
    desc.b = NULL;
    desc.packed_b = packed;
    const int launches = the_fake_gpu.launches;
    gx_tensor x = tensors.a;
    x.dtype = GX_F16;
    x.data = (void *)nowhere.c;
    if (is_integer(spec.types.a))
        assert_ok(gx_quantize_dynamic(
            gpu, &(gx_quantize_desc){.x = &x, .q = desc.a, .scale = desc.a_scale}, NULL));
    assert_ok(gx_gemm(gpu, &desc, NULL));
    gx_packed_destroy(packed);
    return the_fake_gpu.launches - launches;
}

/* Most of these shapes would be split if they had no scales. */
static void a_quantized_layer_is_two_launches(NO_STATE) {
    static const int64_t shapes[][3] = {{1, 1024, 10240}, {320, 256, 32768}, {4096, 3072, 768}};
    static const char *const epilogues[] = {"scales,bias,gelu", "a_zero,b_zero,scales"};
    for (int sm = 86; sm <= 90; sm += 4) {
        gx_context *gpu = open_gpu(sm, sm == 90 ? HOPPER_SHARED_BYTES : LEAST_SHARED_BYTES);
        for (int i = 0; i < COUNT(shapes) * COUNT(epilogues); i++) {
            const int64_t *shape = shapes[i / COUNT(epilogues)];
            assert_int_equal(launches_of_layer(gpu, spec_of(1, shape[0], shape[1], shape[2], "NT"),
                                               "i8:f16", epilogues[i % COUNT(epilogues)]),
                             2);
        }
        gx_context_destroy(gpu);
    }
}

static void a_layernorm_is_fused_where_its_rows_fit(NO_STATE) {
    gx_context *gpu = open_gpu(90, HOPPER_SHARED_BYTES);
    assert_int_equal(launches_of_layer(gpu, spec_of(1, 8192, 768, 768, "NT"), "f16", "layernorm"),
                     1);
    assert_int_equal(launches_of_layer(gpu, spec_of(1, 64, 16, 32, "NT"), "f64", "layernorm"), 1);
    assert_int_equal(launches_of_layer(gpu, spec_of(1, 8192, 2056, 768, "NT"), "f16", "layernorm"),
                     2);
    gx_context_destroy(gpu);
}

static void check_quantization(gx_context *gpu) {
    static const gx_dtype wides[] = {GX_F16, GX_F32, GX_BF16}, narrows[] = {GX_I8, GX_E4M3};
    for (int i = 0; i < 6; i++) {
        const gx_tensor x = matrix_of((void *)nowhere.a, wides[i % 3], 5000, 300);
        const gx_tensor q = matrix_of((void *)nowhere.b, narrows[i % 2], 5000, 300);
        const gx_tensor scale = matrix_of(nowhere.d, GX_F32, i % 2 ? 5000 : 1, i % 2 ? 1 : 300);
        assert_ok((i < 2   ? gx_quantize
                   : i < 4 ? gx_dequantize
                           : gx_quantize_dynamic)(
            gpu, &(gx_quantize_desc){.x = &x, .q = &q, .scale = &scale}, NULL));
    }
    gx_context_destroy(gpu);
}

static void quantization_compiles(NO_STATE) {
    check_quantization(open_gpu(90, HOPPER_SHARED_BYTES));
    check_quantization(open_gpu(86, LEAST_SHARED_BYTES));
}

static void every_pooling_kernel_compiles(NO_STATE) {
    gx_context *gpus[] = {open_gpu(90, HOPPER_SHARED_BYTES), open_gpu(86, LEAST_SHARED_BYTES)};
    int failures = 0, planned = 0;
#pragma omp parallel for schedule(dynamic) reduction(+ : failures, planned)
    for (int i = 0; i < 24; i++) {
        gx_context *gpu = gpus[i / 12];
        const pool_case test = draw_pool_case(i);
        gx_pool_desc desc = describe_pool_case(&test, NULL, (gx_tensor[POOL_OPERANDS]){0});
        for (int row = 0; row < (i < 12 ? 2 : 1); row++) {
            desc.algorithm = gx_pool_algorithm(gpu, test.pass, row)->name;
            gx_plan *plan;
            const gx_status status = gx_pool_plan(gpu, test.pass, &desc, &plan);
            planned += status == GX_OK;
            if (status != GX_OK && status != GX_ERROR_UNSUPPORTED) {
                print_error("%s\n", gx_last_error());
                failures++;
            }
            gx_plan_destroy(plan);
        }
    }
    gx_context_destroy(gpus[0]);
    gx_context_destroy(gpus[1]);
    assert_int_equal(failures, 0);
    assert_true(planned > 30);
}

static bool plans_chain(gx_context *gpu, const char *algorithm, int kind) {

    chain_case test = draw_chain_case((random_source){(uint64_t)kind}, kind % CHAIN_TYPES, 0);
    _Alignas(16) unsigned char own[CHAIN_TENSORS][16];
    unsigned char *memory[CHAIN_TENSORS];
    for (int i = 0; i < CHAIN_TENSORS; i++) {
        memory[i] = own[i];
        test.tensors[i].offset = 0;
        if (test.tensors[i].tensor.dtype != GX_NO_DTYPE && test.tensors[i].tensor.rank == 0)
            fill_chain_tensor(&test, i, memory[i]);
    }
    chain_binding bound;
    bind_chain_case(&test, memory, &bound);
    bound.desc.algorithm = algorithm;
    gx_plan *plan;
    const gx_status status = gx_gemm_plan(gpu, &bound.desc, &plan);
    if (status != GX_OK)
        print_error("kind %d: %s\n", kind, gx_last_error());
    gx_plan_destroy(plan);
    return status == GX_OK;
}

static void chains_compile(NO_STATE) {
    int failures = 0;
    for (int sm = 86; sm <= 90; sm += 4) {
        gx_context *gpu = open_gpu(sm, sm == 90 ? HOPPER_SHARED_BYTES : LEAST_SHARED_BYTES);
#pragma omp parallel for schedule(dynamic) reduction(+ : failures)
        for (int kind = 0; kind < 2 * CHAIN_TYPES; kind += sm == 90 ? 1 : 3)
            failures += !plans_chain(gpu, sm == 90 && kind < 8 ? "cuda.wgmma.128x64" : NULL, kind);
        gx_context_destroy(gpu);
    }
    assert_int_equal(failures, 0);
}

static void a_bad_cap_is_named(NO_STATE) {
    gx_context_destroy(open_gpu(90, HOPPER_SHARED_BYTES));
    setenv("GEMMEX_MAX_SM", "75", 1);
    gx_context *gpu;
    assert_invalid(gx_context_create(&(gx_context_desc){.device = GX_CUDA}, &gpu), "GEMMEX_MAX_SM");
    unsetenv("GEMMEX_MAX_SM");
}

static void features_follow_the_generation(NO_STATE) {
    for (int sm = 80; sm <= 90; sm += 10) {
        gx_context *gpu = open_gpu(sm, HOPPER_SHARED_BYTES);
        assert_string_equal(gx_context_feature(gpu, 0), sm == 90 ? "sm_90" : "sm_80");
        assert_int_equal(gx_context_has_feature(gpu, "wgmma"), sm == 90);
        assert_int_equal(gx_gemm_support(gpu, GX_I8, GX_I8, GX_I32), GX_SUPPORT_ACCELERATED);
        gx_context_destroy(gpu);
    }
}

/* An argument is a pattern for the tests to run. */
int main(int count, char **arguments) {
    if (count > 1)
        cmocka_set_test_filter(arguments[1]);
    skip_under_sanitizers("*_compile*");
    /* Each test has a folder of its own, so it starts with no kernels. */
    setenv("GEMMEX_CACHE_DIR", "cache", 1);
    const struct CMUnitTest tests[] = {
        command_test(every_row_compiles_for_hopper),
        command_test(every_row_compiles_for_the_least_shared_memory),
        command_test(no_problem_is_refused_or_takes_too_much_scratch),
        command_test(new_sizes_and_scalars_compile_nothing),
        command_test(a_group_is_one_launch),
        command_test(a_quantized_layer_is_two_launches),
        command_test(a_layernorm_is_fused_where_its_rows_fit),
        command_test(quantization_compiles),
        command_test(every_pooling_kernel_compiles),
        command_test(chains_compile),

        command_test(features_follow_the_generation),
        command_test(a_bad_cap_is_named)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
