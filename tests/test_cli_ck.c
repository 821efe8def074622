/* gemmex ck, on every device. */
#include "common/util.h"
#include "support/command.h"
#include "support/testing.h"

#define POOL_2D " --length 2 5 9 8 --wsize 3 2 --wstride 2 1 --wdilation 1 2 --pad1 1 0 --pad2 1 1"

#define POOL_3D "max_pool3d_bwd 1 1 2 0 0 --length 1 3 4 5 6 --wsize 2 2 2 --wstride 1 1 2"

// NOLINTBEGIN(bugprone-suspicious-missing-comma)
static const char *const lines[] = {
    "gemm_multiply_add 0 0 1 1 0 1 128 128 128 0 0 0 0 0",
    "gemm_multiply_add 0 1 1 1 0 0 128 128 128 0 0 0 0 0",
    "gemm_multiply_add 0 0 1 1 0 0 128 128 128 -1 -1 -1 -1 -1",
    "gemm_multiply_add 0 0 1 1 0 0 128 128 128 128 128 128 128 128",
    "gemm_multiply_add 0 1 1 1 0 0 128 128 128 130 132 134 136 138",
    "gemm_multiply_add 0 0 1 1 0 0 128 128 128 128 128 128 128 0",
    "gemm_fastgelu 1 2 1 2 0 0 128 128 128 0 0 0",
    "gemm_add_relu 0 3 1 1 0 0 128 128 128 0 0 0 0",
    "gemm_add_relu_add_layernorm 1 0 1 1 0 0 128 128 128 130 132 134 136 138",
    "gemm_blockscale_wp 7 1 1 1 1 0 0 128 128 128 0 0 0",
    "gemm_blockscale_wp 7 2 0 1 2 0 0 130 140 150 0 0 0",
    "gemm 3 1 1 2 0 0 33 20 70 0 0 0 5 50",
    "gemm 4 0 1 1 0 0 33 20 70 0 0 0",
    "batched_gemm 2 3 1 2 0 0 33 20 70 40 0 0 3000 0 700 3",
    "grouped_gemm 0 1 1 2 0 0 33,5 20,64 70,9 0,16 0,0 -1,70",
    "gemm_multiply_add 1 1 1 2 0 0 33 20 70 0 0 0 0 0",
    "gemm_add_multiply 3 0 1 1 0 0 33 20 70 0 0 0 0 0",
    "gemm_fastgelu 3 0 1 1 0 0 33 20 70 0 0 0",
    "max_pool2d_fwd 3 1 1 0 0 1" POOL_2D,
    "max_pool2d_bwd 5 1 2 0 0" POOL_2D,
    POOL_3D " --wdilation 1 1 1 --pad1 0 0 1 --pad2 0 1 1"};
// NOLINTEND(bugprone-suspicious-missing-comma)

static void run_every_line(const char *device) {
    for (int i = 0; i < COUNT(lines); i++) {
        const char *output = run_command(0, "gemmex ck %s --device %s", lines[i], device);
        assert_memory_equal(output, "Perf: ", 6);
        assert_contains(output, " GB/s, ");
        const char *best = strstr(output, "\nBest Perf: ");
        assert_non_null(best);
        assert_string_equal(strchr(best + 1, '\n'), "\n");
        assert_int_equal(strstr(best, ": 0 ms") == NULL, i == 0);
    }
}

static void every_operation_passes_on_the_cpu(NO_STATE) {
    run_every_line("cpu");
}

static void every_operation_passes_on_a_gpu(NO_STATE) {
    if (gx_device_count(GX_CUDA, &(int){0}) != GX_OK)
        skip();
    run_every_line("cuda");
}

static void the_log_shows_the_operands(NO_STATE) {
    assert_contains(run_command(0, "gemmex ck gemm 0 0 1 0 1 0 1 2 1 0 0 0"),
                    "a: 0\nb: 0,0\nd: 0,0\n");
}

static void mistakes_exit_with_1(NO_STATE) {
    static const char *const mistakes[][2] = {
        {"gemm_multiply_add 0 0 1 1 0 1 128 128 128 0 0 0 0 64",
         "E: row stride 64 is less than the row length 128"},
        {"gemm 0 2 1 1 0 0 8 8 8 7 0 0", "A: column stride 7"},
        {"gemm 0 0 1 1 0 0 8 8 8 0 0", "StrideC is missing"},
        {"gemm_fastgelu 0 0 1 1 0 0 8 8 8 0 0 0 0", "unexpected argument"},
        {"gemm_add_relu 2 0 1 1 0 0 8 8 8 0 0 0 0", "has no 2"},
        {"gemm 0 4", "layout: '4'"},
        {"grouped_gemm 0 0 1 1 0 0 8,8 8", "Ns has 1 numbers"},
        {"max_pool2d_bwd 0 1 1 0 0 --length 1 1 4 4", "--wsize is missing"},
        {"gemm_fast_gelu", "did you mean 'gemm_fastgelu'"}};
    for (int i = 0; i < COUNT(mistakes); i++)
        assert_contains(run_command(1, "gemmex ck %s", mistakes[i][0]), mistakes[i][1]);
}

int main(void) {
    const struct CMUnitTest tests[] = {command_test(every_operation_passes_on_the_cpu),
                                       command_test(every_operation_passes_on_a_gpu),
                                       command_test(the_log_shows_the_operands),
                                       command_test(mistakes_exit_with_1)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
