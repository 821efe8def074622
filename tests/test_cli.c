/* The command's front door, gemmex info and gemmex profile. */
#include "common/device.h"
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

static void assert_names_every_algorithm(const char *text, const char *format) {
    gx_context *context = device_open((gx_context_desc){.device = GX_CPU});
    for (int i = 0; i < algorithm_count(context); i++) {
        char part[128];
        snprintf(part, sizeof part, format, gx_gemm_algorithm(context, i)->name);
        assert_contains(text, part);
    }
    gx_context_destroy(context);
}

static void help_and_version_go_to_standard_output(NO_STATE) {
    assert_contains(run_command(0, "gemmex --version"), gx_version());
    assert_contains(run_command(0, "gemmex --help"), "profile");
    assert_contains(run_command(0, "gemmex info --help"), "--json");
    assert_contains(run_command(0, "gemmex gemm --help"), "--a-zero-point");
    assert_contains(run_command(0, "gemmex profile --help"), "--layout");
}

static void mistakes_are_named(NO_STATE) {
    assert_rejects("gemmex", "usage");
    assert_rejects("gemmex multiply", "'multiply' is not a command");
    assert_rejects("gemmex info --jason", "--jason");
    assert_rejects("gemmex info cpu", "unexpected argument 'cpu'");
    assert_rejects("gemmex info --device tpu", "'tpu' is not cpu, cuda or cuda:N");
    assert_rejects("gemmex info --device cuda:x", "'x' is not an integer");
}

static void lost_output_is_an_error(NO_STATE) {
    assert_contains(run_command(1, "gemmex --version > /dev/full"), "standard output");
}

static void info_lists_the_algorithms(NO_STATE) {
    assert_names_every_algorithm(run_command(0, "gemmex info"), "  %s ");
    assert_names_every_algorithm(run_command(0, "gemmex info --json"),
                                 "{\"name\": \"%s\", \"tile\": [");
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
    assert_names_every_algorithm(table, "\n%s ");
    assert_int_equal(occurrences(table, "(default)"), 1);
    assert_contains(table, "verified (default)");

    const char *json = run_command(0, "gemmex profile gemm -m 5 -n 8 -k 16 --json");
    assert_names_every_algorithm(json, "{\"name\": \"%s\", ");
    assert_int_equal(
        occurrences(json, "\"default\": true, \"result\": \"verified\", \"seconds\": "), 1);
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
    assert_rejects("gemmex profile gemm -m 1 -n 1 -k 1 --type f64", "'f64' is not i8");
    assert_rejects("gemmex profile gemm -m 1 -n 1 -k 1 --layout XX", "'XX' is not NN");
    assert_rejects("gemmex profile gemm -m 1 -n 1 -k 1 --algorithm abacus", "abacus");
    assert_rejects("gemmex profile gemm -m 4000000000 -n 4000000000 -k 1", "GB");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        command_test(help_and_version_go_to_standard_output),
        command_test(mistakes_are_named),
        command_test(lost_output_is_an_error),
        command_test(info_lists_the_algorithms),
        command_test(info_says_why_there_is_no_gpu),
        command_test(profile_verifies_every_algorithm_and_marks_the_default),
        command_test(profile_gives_a_refusal_a_reason_and_no_time),
        command_test(profile_checks_its_arguments)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
