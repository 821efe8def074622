/* gemmex/tuning.h, GEMMEX_LOG and GEMMEX_TUNING, and the subcommands that read their lines. */
#include "common/util.h"
#include "support/command.h"
#include "support/testing.h"

#include <gemmex/tuning.h>
#include <stdio.h>
#include <stdlib.h>

#define SMALL "gemm a=i8:2x3 b=i8:3x2 d=i32:2x2"
#define POOL "max_pool x=f32:1x1x4 y=f32:1x1x2 window=2"
#define SLOW "cpu.portable.int8.6x8"

/* Tuning files of version 1 hold such lines, so each must always read back as it is. */
static const char *const lines[] = {
    SMALL,
    "gemm a=u8:2x5x8:0,1,5@3 b=i8:8x7 c=f32:7 d=i8:2x5x7:-40,8,1 packed=1 alpha=2 beta=1 "
    "a_zero_point=u8:5x1 b_zero_point=2 a_scale=f32:5x1 b_scale=2 bias=f16:7 step=mul "
    "operand=bf16:5x7 step=clamp lowest=0 highest=2 step=gelu out_scale=2 out_zero_point=1",
    "gemm a=f16:3x4x8 b=f16:8x16:1,8 d=f16:3x4x16 step=layernorm gamma=f32:16 shift=f32:16 "
    "batch_invariant=1 pointer_arrays=9",
    "gemm a=c64:4x8 b=c64:8x2 d=c64:4x2@4 alpha=c64:1 conjugate_b=1 math=1",
    "gemm a=i8x4:3x8:0,4 b=i8:8x2 d=i64:3x2",
    "gemm a=e4m3:3x130 b=e4m3:130x5 d=bf16:3x5 a_scale=f32:3x2 b_scale=f32:2x1 a_scale_block=1,128 "
    "b_scale_block=128,128",
    "max_pool x=i8:2x3x5x6:90,1,18,3 y=i8:2x3x3x2 indices=u8:2x3x3x2 window=3,2 stride=2,3 "
    "dilation=1,2 pad_before=1,0 pad_after=0,1 index_kind=2 ceil_mode=1 ignore_nan=1",
    "max_pool_backward x=bf16:1x2x6 y=bf16:1x2x3 indices=i64:1x2x3 window=2",
    "quantize x=f32:4x6 q=u8:4x6 scale=2 zero_point=2",
    "dequantize x=f16:4x6:1,4 q=e5m2:4x6 scale=f32:4x2 block=1,4",
    "quantize_dynamic x=bf16:4x6 q=u8:4x6 scale=f32:4x1 zero_point=u8:4x1"};

static void a_line_reads_back_as_it_was_written(NO_STATE) {
    for (int i = 0; i < COUNT(lines); i++) {
        gx_call *call;
        char text[GX_CALL_TEXT_BYTES];
        assert_ok(gx_call_parse(lines[i], &call));
        assert_ok(gx_call_text(call, text));
        assert_string_equal(text, lines[i]);
        gx_call_destroy(call);
    }
}

static void a_bad_line_is_refused(NO_STATE) {
    static const char *const mistakes[][2] = {{"", "is not gemm"},
                                              {SMALL " colour=1", "no field"},
                                              {SMALL " a=i8:2x3", "twice"},
                                              {SMALL " c=i32:2x", "malformed"},
                                              {SMALL " c=i32:2@2", "malformed"},
                                              {SMALL " step=tanh", "malformed"},
                                              {SMALL " c=i32:3", "does not broadcast"},
                                              {"gemm a=i8:2x3", "B is missing"},
                                              {POOL " stride=1,1", "1 spatial axes"}};
    gx_call *call;
    for (int i = 0; i < COUNT(mistakes); i++)
        assert_invalid(gx_call_parse(mistakes[i][0], &call), mistakes[i][1]);
}

static void profile_every_line(const char *device) {
    for (int i = 0; i < COUNT(lines); i++) {
        const char *table =
            run_command(0, "gemmex profile calls '%s' --device %s --threads 1", lines[i], device);
        assert_contains(table, lines[i]);
        assert_contains(table, strstr(lines[i], "quantize") ? "verified" : "verified (default)");
    }
}

static void every_kind_of_call_is_profiled_on_the_cpu(NO_STATE) {
    profile_every_line("cpu");
    const char *rows = run_command(0, "gemmex profile calls '" SMALL "' '" POOL "' --csv");
    assert_memory_equal(rows, "call,device,", 12);
    assert_contains(rows, "\n\"" POOL "\",cpu,\"");
    assert_null(strstr(rows + 1, "call,device,"));
}

static void every_kind_of_call_is_profiled_on_a_gpu(NO_STATE) {
    if (gx_device_count(GX_CUDA, &(int){0}) != GX_OK)
        skip();
    profile_every_line("cuda");
}

/* Two operations on real memory, described otherwise than their lines are. */
static _Alignas(16) int8_t factor[] = {1, 2, 3, 4, 5, 6};
static _Alignas(16) int32_t product[4];
static _Alignas(16) float plane[4], pooled[2];
static const gx_gemm_desc small = {
    .a = &(gx_tensor){factor, GX_I8, .rank = 3, .shape = {1, 2, 3}},
    .b = &(gx_tensor){factor, GX_I8, GX_STRIDED, 2, {3, 2}, .strides = {2, 1}},
    .d = &(gx_tensor){product, GX_I32, .rank = 3, .shape = {1, 2, 2}}};
static const gx_pool_desc pool = {.x = &(gx_tensor){plane, GX_F32, .rank = 3, .shape = {1, 1, 4}},
                                  .y = &(gx_tensor){pooled, GX_F32, .rank = 3, .shape = {1, 1, 2}},
                                  .window = (const int64_t[]){2},
                                  .stride = (const int64_t[]){2}};

static gx_status open_with(const char *variable, const char *value, gx_context **context) {
    setenv(variable, value, 1);
    const gx_status status = gx_context_create(NULL, context);
    unsetenv(variable);
    return status;
}

static void algorithms_are_listed_and_profiled_without_writing(NO_STATE) {
    gx_context *cpu;
    assert_ok(gx_context_create(NULL, &cpu));
    const char *names[GX_MAX_ALGORITHMS];
    int count, valid = 0;
    assert_ok(gx_gemm_algorithms_for(cpu, &small, names, &count));
    gx_gemm_desc desc = small;
    gx_profile profile;
    product[3] = -1;
    for (int i = 0; gx_gemm_algorithm(cpu, i); i++) {
        desc.algorithm = gx_gemm_algorithm(cpu, i)->name;
        assert_ok(gx_gemm_profile(cpu, &desc, &profile));
        assert_string_equal(profile.algorithm, desc.algorithm);
        assert_int_equal(profile.seconds > 0, profile.is_valid);
        assert_contains(profile.is_valid ? names[valid++] : profile.reason, desc.algorithm);
    }
    assert_int_equal(valid, count);
    desc = small;
    desc.pointer_arrays = GX_POINTERS_D;
    assert_ok(gx_gemm_profile(cpu, &desc, &profile));
    assert_true(profile.is_valid);
    assert_int_equal(product[3], -1);
    desc.b = NULL;
    assert_invalid(gx_gemm_profile(cpu, &desc, &profile), "B is missing");

    pooled[0] = 7;
    assert_ok(gx_pool_algorithms_for(cpu, GX_POOL_FORWARD, &pool, names, &count));
    assert_ok(gx_pool_profile(cpu, GX_POOL_FORWARD, &pool, &profile));
    assert_true(count > 0 && profile.is_valid && pooled[0] == 7);
    gx_context_destroy(cpu);
}

static void each_call_is_logged_but_not_while_it_is_timed(NO_STATE) {
    gx_context *cpu;
    assert_ok(open_with("GEMMEX_LOG", "log", &cpu));
    gx_gemm_desc desc = small;
    desc.algorithm = SLOW;
    gx_plan *plan;
    assert_ok(gx_gemm(cpu, &desc, NULL));
    assert_ok(gx_gemm_plan(cpu, &desc, &plan));
    const gx_gemm_buffers buffers = gx_gemm_buffers_of(&desc);
    void *workspace = allocate_or_exit(gx_plan_workspace_size(plan));
    assert_ok(gx_gemm_run(plan, &buffers, workspace, gx_plan_workspace_size(plan), NULL));
    assert_ok(gx_gemm_time(plan, &buffers, 1, &(double){0}));
    assert_ok(gx_max_pool(cpu, &pool, NULL));
    const char start[] =
        SMALL " algorithm=" SLOW "\n" SMALL " algorithm=" SLOW "\n" POOL " algorithm=cpu.";
    assert_memory_equal(read_file("log").text, start, sizeof start - 1);
    free(workspace);
    gx_plan_destroy(plan);
    gx_context_destroy(cpu);
    assert_invalid(open_with("GEMMEX_LOG", "no/folder", &cpu), "GEMMEX_LOG: no/folder");
}

static void write_tuning(const gx_context *context, const char *entries) {
    const gx_device_info *info = gx_context_info(context);
    FILE *file = fopen("tuning", "w");
    assert_non_null(file);
    fprintf(file,
            "\xef\xbb\xbfgemmex-tuning 1\r\n\r\nhardware another, sm_90\r\n" SMALL
            " algorithm=cuda.kept\r\nhardware %s, %s\r\n%s",
            info->name, info->isa, entries);
    fclose(file);
}

static const char *chosen_under_tuning(bool pools) {
    gx_context *tuned;
    gx_plan *plan;
    assert_ok(open_with("GEMMEX_TUNING", "tuning", &tuned));
    assert_ok(pools ? gx_pool_plan(tuned, GX_POOL_FORWARD, &pool, &plan)
                    : gx_gemm_plan(tuned, &small, &plan));
    const char *name = gx_plan_algorithm(plan);
    gx_plan_destroy(plan);
    gx_context_destroy(tuned);
    return name;
}

static void a_tuning_file_chooses_where_it_can(NO_STATE) {
    gx_context *cpu, *unused;
    assert_ok(gx_context_create(NULL, &cpu));
    write_tuning(cpu, "");
    const char *usual = chosen_under_tuning(false);
    write_tuning(cpu, SMALL " algorithm=gone\n" SMALL " algorithm=" SLOW "\n" POOL
                            " algorithm=cpu.pool.plain");
    assert_string_equal(chosen_under_tuning(false), SLOW);
    assert_string_equal(chosen_under_tuning(true), "cpu.pool.plain");
    write_tuning(cpu, SMALL " algorithm=gone\n");
    assert_string_equal(chosen_under_tuning(false), usual);
    write_tuning(cpu, SMALL " algorithm=cpu.portable.f64.6x4\n");
    assert_string_equal(chosen_under_tuning(false), usual);
    write_tuning(cpu, "\n" SMALL "\n");
    assert_invalid(open_with("GEMMEX_TUNING", "tuning", &unused),
                   "GEMMEX_TUNING: tuning: line 7: ");
    write_file("tuning", "gemmex-tuning 2\n", 16);
    assert_invalid(open_with("GEMMEX_TUNING", "tuning", &unused), "line 1: its version is 2");
    gx_context_destroy(cpu);
}

static void tune_adds_to_a_file_or_leaves_it(NO_STATE) {
    gx_context *cpu;
    assert_ok(gx_context_create(NULL, &cpu));
    const char list[] =
        "\xef\xbb\xbf# calls\r\n" SMALL " algorithm=" SLOW "\r\n\r\n" SMALL "\r\n" POOL;
    write_file("list", list, sizeof list - 1);
    write_tuning(cpu, SMALL " algorithm=gone\n");
    assert_string_equal(
        run_command(0, "GEMMEX_TUNING=absent gemmex tune list -o tuning --json | wc -l"), "2\n");
    const file_text tuned = read_file("tuning");
    assert_contains(tuned.text, "hardware another, sm_90\n" SMALL " algorithm=cuda.kept\n");
    assert_contains(tuned.text, POOL " algorithm=cpu.");
    assert_contains(tuned.text, chosen_under_tuning(false));
    assert_null(strstr(tuned.text, "gone"));
    assert_rejects("printf '" SMALL "\\ngemm a=i8:2\\n' | gemmex tune - -o tuning", "-: line 2: ");
    assert_string_equal(read_file("tuning").text, tuned.text);
    assert_rejects("gemmex tune list -o list", "list: line 2: a tuning file starts with");
    assert_string_equal(read_file("list").text, list);
    gx_context_destroy(cpu);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_line_reads_back_as_it_was_written),
        cmocka_unit_test(a_bad_line_is_refused),
        command_test(every_kind_of_call_is_profiled_on_the_cpu),
        command_test(every_kind_of_call_is_profiled_on_a_gpu),
        cmocka_unit_test(algorithms_are_listed_and_profiled_without_writing),
        command_test(each_call_is_logged_but_not_while_it_is_timed),
        command_test(a_tuning_file_chooses_where_it_can),
        command_test(tune_adds_to_a_file_or_leaves_it)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
