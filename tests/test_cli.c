/* The command's front door, gemmex info and gemmex profile. */
#include "common/device.h"
#include "common/util.h"
#include "support/command.h"
#include "support/problem.h"
#include "support/testing.h"

#include <stdio.h>

static int occurrences(const char *text, const char *part) {
    int count = 0;
    for (const char *at = strstr(text, part); at; at = strstr(at + 1, part))
        count++;
    return count;
}

/* `text` names the algorithms that take `types` and no others; with NULL, it names them all. */
static void assert_names_algorithms(const char *text, const char *format, const char *types) {
    gx_context *context = device_open((gx_context_desc){.device = GX_CPU});
    for (int i = 0; i < algorithm_count(context); i++) {
        const char *name = gx_gemm_algorithm(context, i)->name;
        char part[128];
        snprintf(part, sizeof part, format, name);
        const gemm_types wanted = gemm_types_parse(types ? types : "i8");
        assert_int_equal(occurrences(text, part),
                         !types || algorithm_takes(context, name, &wanted));
    }
    gx_context_destroy(context);
}

static void help_and_version_go_to_standard_output(NO_STATE) {
    assert_contains(run_command(0, "gemmex --version"), gx_version());
    assert_contains(run_command(0, "gemmex --help"), "profile");
    assert_contains(run_command(0, "gemmex info --help"), "--json");
    assert_contains(run_command(0, "gemmex gemm --help"), "--a-zero-point");
    assert_contains(run_command(0, "gemmex profile --help"), "pool");
    assert_contains(run_command(0, "gemmex profile gemm --help"), "--layout");
    assert_contains(run_command(0, "gemmex profile pool --help"), "--window");
}

static void mistakes_are_named(NO_STATE) {
    assert_rejects("gemmex", "usage");
    assert_rejects("gemmex multiply", "'multiply' is not a command");
    assert_rejects("gemmex proifle", "did you mean 'profile'");
    assert_rejects("gemmex info --jason", "--jason");
    assert_rejects("gemmex info cpu", "unexpected argument 'cpu'");
    assert_rejects("gemmex info --device tpu", "'tpu' is not cpu, cuda or cuda:N");
    assert_rejects("gemmex info --device cuda:x", "'x' is not an integer");
}

static void lost_output_is_an_error(NO_STATE) {
    assert_contains(run_command(1, "gemmex --version > /dev/full"), "standard output");
}

static void info_lists_the_algorithms(NO_STATE) {
    assert_names_algorithms(run_command(0, "gemmex info --device cpu"), "  %s ", NULL);
    assert_names_algorithms(run_command(0, "gemmex info --json"), "{\"name\": \"%s\", \"tile\": [",
                            NULL);
}

static void info_gives_features_and_types(NO_STATE) {
    assert_contains(run_command(0, "GEMMEX_MAX_ISA=portable gemmex info --device cpu"),
                    "\n  features: portable\n  portable types: i8 i8u8 u8i8 u8 e4m3 ");
    assert_contains(run_command(0, "GEMMEX_MAX_ISA=portable gemmex info --json"),
                    "\"features\": [\"portable\"], \"types\": {\"accelerated\": [], "
                    "\"portable\": [\"i8\", ");
}

static void info_says_why_there_is_no_gpu(NO_STATE) {
    assert_contains(run_command(0, "CUDA_VISIBLE_DEVICES= gemmex info"), "cuda: not available: ");
    assert_contains(run_command(0, "CUDA_VISIBLE_DEVICES= gemmex info --json"),
                    "{\"device\": \"cuda\", \"error\": \"");
    assert_contains(run_command(1, "CUDA_VISIBLE_DEVICES= gemmex info --device cuda"), "NVIDIA");
}

static void profile_verifies_every_algorithm_and_marks_the_default(NO_STATE) {

    const char *table =
        run_command(0, "gemmex profile gemm --type u8i8 -b 3 -m 16 -n 70 -k 64 --layout TN");
    assert_names_algorithms(table, "\n%s ", "u8i8");
    assert_int_equal(occurrences(table, "(default)"), 1);
    assert_contains(table, "verified (default)");

    const char *json = run_command(0, "gemmex profile gemm -m 5 -n 8 -k 16 --json");
    assert_names_algorithms(json, "{\"name\": \"%s\", ", "i8");
    assert_int_equal(
        occurrences(json, "\"default\": true, \"result\": \"verified\", \"seconds\": "), 1);
}

static void profile_takes_every_type_and_a_list(NO_STATE) {
    assert_names_algorithms(run_command(0, "gemmex profile gemm --type f64 -m 9 -n 9 -k 9"),
                            "\n%s ", "f64");
    const char *summary =
        run_command(0, "gemmex profile gemm --type e4m3e5m2:f16,f16i8,bf16:f32,f32,c64,c128 -m 9 "
                       "-n 70 -k 33 --json"
                       " | grep -o '\"type\": [^,]*\\|true, \"result\": \"verified\"'");
    assert_int_equal(occurrences(summary, "verified"), 6);
    assert_contains(summary, "\"e4m3e5m2:f16\"");
    assert_contains(summary, "\"c128\"");
}

static void profile_takes_an_epilogue(NO_STATE) {
    static const char *const options[] = {
        "--type u8i8:f16 --epilogue a_zero,b_zero,scales,bias,gelu",
        "--type f16,f64 --epilogue add,relu,mul,layernorm", "--type e4m3 --epilogue blocks,silu"};
    for (int i = 0; i < COUNT(options); i++) {
        const char *table =
            run_command(0, "gemmex profile gemm -b 2 -m 19 -n 140 -k 200 %s", options[i]);
        assert_contains(table, strrchr(options[i], ' ') + 1);
        assert_contains(table, "verified (default)");
    }
    const char *const command = "gemmex profile gemm -m 1 -n 1 -k 1 2>&1 --epilogue";
    assert_contains(run_command(2, "%s bias,tanh", command), "'tanh' is not");
    assert_contains(run_command(2, "%s relu,bias", command), "'bias' is out of place");
    assert_contains(run_command(2, "%s scales", command), "D is i32");
}

/* Every algorithm that runs must give it. */
static void assert_digest(const char *device, const char *options, int types, const char *digest) {
    const char *table =
        run_command(0, "gemmex profile gemm -b 3 -m 1024 -n 4096 -k 64 --digest --device %s %s",
                    device, options);
    char part[64];
    snprintf(part, sizeof part, "digest %s", digest);
    assert_int_equal(occurrences(table, "(default)"), types);
    assert_int_equal(occurrences(table, part), occurrences(table, "verified"));
}

static void assert_antares_digests(const char *device) {
    assert_digest(device, "--type f16", 1, "33017512832");
    assert_digest(device, "--type i8,f32 --layout NN", 2, "40444041325706");
    assert_digest(device, "--type f32 --layout NT", 1, "40444039392482");
    assert_digest(device, "--type f64 --layout TN --fill ramp", 1, "40444095849182");
    assert_digest(device, "--type i8 --layout TT", 1, "40444049234730");
}

static void a_fill_may_be_named(NO_STATE) {
    /* D holds 5, 5 */
    assert_contains(
        run_command(0, "gemmex profile gemm -m 1 -n 2 -k 5 --fill ones --digest --json"),
        "\"digest\": \"15\"");
}

static void the_cpu_gives_the_antares_digests(NO_STATE) {
    assert_antares_digests("cpu");
}

static void a_gpu_gives_the_antares_digests(NO_STATE) {
    if (gx_device_count(GX_CUDA, &(int){0}) != GX_OK)
        skip();
    assert_antares_digests("cuda");
}

/* The name of an algorithm that refuses the problem, or NULL. */
static const char *find_refusal(gx_context *context, const gemm_spec *spec) {
    gemm_tensors tensors;
    gx_gemm_desc desc = gemm_spec_describe(spec, &(gx_gemm_buffers){0}, &tensors);
    for (int i = 0; i < algorithm_count(context); i++) {
        desc.algorithm = gx_gemm_algorithm(context, i)->name;
        if (gx_gemm_workspace_size(context, &desc, &(size_t){0}) == GX_ERROR_UNSUPPORTED)
            return desc.algorithm;
    }
    return NULL;
}

static void profile_gives_a_refusal_a_reason_and_no_time(NO_STATE) {
    gx_context *context = device_open((gx_context_desc){.device = GX_CPU});
    const gemm_spec spec = spec_of(1, 3, 3, 40000, "TT");
    const char *name = find_refusal(context, &spec);
    gx_context_destroy(context);
    if (!name)
        skip();
    const char *json = run_command(
        1, "gemmex profile gemm -m 3 -n 3 -k 40000 --layout TT --json --algorithm %s", name);
    assert_contains(json, "\"result\": \"invalid\", \"reason\": \"");
    assert_contains(json, gx_last_error());
    assert_int_equal(occurrences(json, "seconds"), 0);
}

static void profile_checks_its_arguments(NO_STATE) {
    assert_rejects("gemmex profile -m 1 -n 1 -k 1", "needs an operation");
    assert_rejects("gemmex profile gemm -m 1 -n 1", "-k");
    assert_rejects("gemmex profile gemm -m 0 -n 1 -k 1", "-m: '0'");
    assert_rejects("gemmex profile gemm -m 1 -n 1 -k 1 --type f65", "'f65' is not i8");
    assert_rejects("gemmex profile gemm -m 1 -n 1 -k 1 --type f32,", "'' is not i8");
    assert_rejects("gemmex profile gemm -m 1 -n 1 -k 1 --type f32i8", "f32 by i8 is not supported");
    assert_rejects("gemmex profile gemm -m 1 -n 1 -k 1 --type f16:f64", "it may be f16 or f32");
    assert_rejects("gemmex profile gemm -m 1 -n 1 -k 1 --fill twos", "'twos' is not random");
    assert_rejects("gemmex profile gemm -m 1 -n 1 -k 1 --layout XX", "'XX' is not NN");
    assert_rejects("gemmex profile gemm -m 1 -n 1 -k 1 --algorithm abacus", "abacus");
    assert_rejects("gemmex profile gemm -m 4000000000 -n 4000000000 -k 1", "GB");
}

static void profile_verifies_both_passes_of_pooling(NO_STATE) {
    static const char *const forms[] = {"--type f16,i8 --indices buffer64 --ceil",
                                        "--layout first --indices buffer",
                                        "--indices window --dilation 1,2"};
    for (int i = 0; i < COUNT(forms); i++) {
        const char *table = run_command(
            0, "gemmex profile pool --shape 3,20,9,11 --window 3 --stride 2,1 --pad-before 1 %s",
            forms[i]);
        assert_int_equal(occurrences(table, "verified (default)"), i == 0 ? 4 : 2);
        assert_contains(table, "pool backward");
    }
    const char *json = run_command(
        0, "gemmex profile pool --shape 1,2,50 --window 4 --algorithm cpu.pool.tiles --json");
    assert_int_equal(occurrences(json, "\"pass\""), 1);
    assert_contains(json, "\"stride\": [4]");
    assert_contains(json, "\"result\": \"verified\"");
}

static void pooling_mistakes_are_named(NO_STATE) {
    assert_rejects("gemmex profile pool --window 2", "--shape and --window");
    assert_rejects("gemmex profile pool --shape 8,8 --window 2", "--shape: '8,8'");
    assert_rejects("gemmex profile pool --shape 1,1,8,8 --window 2,2,2",
                   "--window: '2,2,2' has 3 numbers");
    assert_rejects("gemmex profile pool --shape 1,1,8 --window 2 --stride 0", "--stride");
    assert_rejects("gemmex profile pool --shape 1,1,8 --window 2 --padding -1", "padding");
    assert_rejects("gemmex profile pool --shape 1,1,8 --window 9", "window[0]");
    assert_rejects("gemmex profile pool --shape 1,1,8 --window 2 --type f32,e4m3", "'e4m3'");
    assert_rejects("gemmex profile pool --shape 1,1,300 --window 300 --indices window",
                   "too narrow");
    assert_rejects("gemmex profile pool --shape 9999,9999,999,999 --window 2", "GB");
}

int main(void) {
    skip_under_sanitizers("*_digests");
    const struct CMUnitTest tests[] = {
        command_test(help_and_version_go_to_standard_output),
        command_test(mistakes_are_named),
        command_test(profile_verifies_both_passes_of_pooling),
        command_test(pooling_mistakes_are_named),
        command_test(lost_output_is_an_error),
        command_test(info_lists_the_algorithms),
        command_test(info_gives_features_and_types),
        command_test(info_says_why_there_is_no_gpu),
        command_test(profile_verifies_every_algorithm_and_marks_the_default),
        command_test(profile_takes_every_type_and_a_list),
        command_test(profile_takes_an_epilogue),
        command_test(a_fill_may_be_named),
        command_test(the_cpu_gives_the_antares_digests),
        command_test(a_gpu_gives_the_antares_digests),
        command_test(profile_gives_a_refusal_a_reason_and_no_time),
        command_test(profile_checks_its_arguments)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
