/* gemmex gemm, on files written here byte by byte. */
#include "support/command.h"
#include "support/testing.h"

#include <stdio.h>
#include <unistd.h>

#define GEMM "gemmex gemm a.npy b.npy -o d.npy"

static const int8_t a[] = {1, 2, 3, 4, 5, -6}, b[] = {7, 8, 9, 10, 11, 12};

static void write_a_and_b(void) {
    write_npy("a.npy", 1, NPY("|i1", "(2, 3)"), a, sizeof a);
    write_npy("b.npy", 1, NPY("|i1", "(3, 2)"), b, sizeof b);
}

static void assert_d_holds(const char *header, const void *right, size_t bytes) {
    const file_text d = read_file("d.npy");
    const size_t start = 10 + (unsigned char)d.text[8] + 256U * (unsigned char)d.text[9];
    assert_memory_equal(d.text, "\x93NUMPY\x01\x00", 8);
    assert_memory_equal(d.text + 10, header, strlen(header));
    assert_int_equal(start % 64, 0);
    assert_int_equal(d.text[start - 1], '\n');
    assert_int_equal(d.bytes, start + bytes);
    assert_memory_equal(d.text + start, right, bytes);
}

#define assert_d(type, header, ...)                                                                \
    assert_d_holds(header, (const type[]){__VA_ARGS__}, sizeof((const type[]){__VA_ARGS__}))

static void assert_d_is_the_plain_product(void) {
    assert_d(int32_t, NPY("<i4", "(2, 2)"), 58, 64, 7, 10);
}

static void it_multiplies_two_matrices(NO_STATE) {
    write_a_and_b();
    assert_contains(run_command(0, GEMM), "d.npy: i32 (2, 2), on cpu by cpu.");
    assert_d_is_the_plain_product();
}

static void it_runs_on_a_gpu_or_says_why_not(NO_STATE) {
    write_a_and_b();
    int gpus = 0;
    if (gx_device_count(GX_CUDA, &gpus) != GX_OK) {
        assert_contains(run_command(1, GEMM " --device cuda"), gx_last_error());
        assert_int_not_equal(access("d.npy", F_OK), 0);
        return;
    }
    assert_contains(run_command(0, GEMM " --device cuda"), "on cuda:0 by cuda.");
    assert_d_is_the_plain_product();
}

static void it_reads_every_version_and_spelling_of_header(NO_STATE) {
    write_a_and_b();
    write_npy("a.npy", 2, "{\"shape\":(2L,3L),\"fortran_order\":False,\"descr\":\"i1\"}", a,
              sizeof a);
    write_npy("b.npy", 3, NPY("<i1", "(3, 2,)") "   ", b, sizeof b);
    run_command(0, GEMM);
    assert_d_is_the_plain_product();
}

static void it_reads_batches_in_fortran_order(NO_STATE) {
    write_a_and_b();
    /* The second matrix is minus the first, and the batch is the fastest axis. */
    const int8_t both[] = {1, -1, 4, -4, 2, -2, 5, -5, 3, -3, -6, 6};
    write_npy("a.npy", 1, "{'descr': '|i1', 'fortran_order': True, 'shape': (2, 2, 3), }", both,
              sizeof both);
    run_command(0, GEMM);
    assert_d(int32_t, NPY("<i4", "(2, 2, 2)"), 58, 64, 7, 10, -58, -64, -7, -10);
}

static void batches_broadcast_both_ways(NO_STATE) {
    write_npy("a.npy", 1, NPY("|u1", "(2, 1, 1, 3)"), a, sizeof a);
    write_npy("b.npy", 1, NPY("|i1", "(2, 3, 1)"), b, sizeof b);
    run_command(0, GEMM);
    assert_d(int32_t, NPY("<i4", "(2, 2, 1, 1)"), 50, 68, 2318, 3095);
}

static void vectors_lose_their_axis(NO_STATE) {
    write_a_and_b();
    write_npy("v.npy", 1, NPY("|i1", "(3,)"), a, 3);
    write_npy("c.npy", 1, NPY("<i4", "(2,)"), (const int32_t[]){100, 200}, 8);
    run_command(0, "gemmex gemm v.npy b.npy -o d.npy");
    assert_d(int32_t, NPY("<i4", "(2,)"), 58, 64);
    run_command(0, "gemmex gemm a.npy v.npy -c c.npy -o d.npy");
    assert_d(int64_t, NPY("<i8", "(2,)"), 114, 196);
    run_command(0, "gemmex gemm v.npy v.npy -o d.npy");
    assert_d(int32_t, NPY("<i4", "()"), 14);
}

static void empty_arrays_multiply(NO_STATE) {
    write_npy("a.npy", 1, NPY("|i1", "(2, 0)"), a, 0);
    write_npy("b.npy", 1, NPY("|i1", "(0, 1)"), b, 0);
    run_command(0, GEMM);
    assert_d(int32_t, NPY("<i4", "(2, 1)"), 0, 0);
    write_npy("b.npy", 1, NPY("|i1", "(0, 0)"), b, 0);
    run_command(0, GEMM);
    assert_d_holds(NPY("<i4", "(2, 0)"), "", 0);
}

static void it_applies_the_whole_formula(NO_STATE) {
    write_a_and_b();
    write_npy("z.npy", 1, NPY("|i1", "(2,)"), b, 2);
    write_npy("c.npy", 1, NPY(">i4", "(2, 1)"), "\0\0\1\0\0\0\0\1", 8);
    run_command(
        0,
        GEMM " --a-zero-point 1 --b-zero-point z.npy --alpha -2 -c c.npy --beta 3 --out-type i32");
    /* [0 1 2; 3 4 -7] [0 0; 2 2; 4 4] = [10 10; -20 -20], and C is [256; 1] */
    assert_d(int32_t, NPY("<i4", "(2, 2)"), 748, 748, 43, 43);
}

#define write_array(path, type, header, ...)                                                       \
    write_npy(path, 1, header, (const type[]){__VA_ARGS__}, sizeof((const type[]){__VA_ARGS__}))

static void real_floats_keep_their_type(NO_STATE) {
    write_array("a.npy", float, NPY("<f4", "(2, 2)"), 1.5F, 2, -3, 0.25F);
    run_command(0, "gemmex gemm a.npy a.npy -c a.npy --alpha 0.5 --beta -2e0 -o d.npy");
    /* The square is [-3.75 3.5; -5.25 -5.9375] */
    assert_d(float, NPY("<f4", "(2, 2)"), -4.875F, -2.25F, 3.375F, -3.46875F);
    write_array("a.npy", double, NPY("<f8", "(2,)"), 1, 0x1p-20);
    run_command(0, "gemmex gemm a.npy a.npy -o d.npy");
    assert_d(double, NPY("<f8", "()"), 1 + 0x1p-40);
}

static void float16_takes_int8_weights_and_a_wider_output(NO_STATE) {
    write_array("a.npy", uint16_t, NPY("<f2", "(1, 2)"), 0x6800, 0x3800); /* 2048 and 0.5 */
    write_array("b.npy", int8_t, NPY("|i1", "(2, 1)"), 1, 3);
    assert_contains(run_command(0, GEMM), "d.npy: f16 (1, 1)");
    assert_d(uint16_t, NPY("<f2", "(1, 1)"), 0x6801); /* 2050 */
    run_command(0, GEMM " --out-type float32");
    assert_d(float, NPY("<f4", "(1, 1)"), 2049.5F);
}

static void complex_numbers_multiply_in_either_byte_order(NO_STATE) {
    write_array("a.npy", float, NPY("<c8", "(1,)"), 3, 4);
    write_npy("b.npy", 1, NPY(">c8", "(1,)"), "\x3f\x80\0\0\x40\0\0\0", 8); /* 1 + 2i */
    run_command(0, GEMM " --alpha 0.5");
    assert_d(float, NPY("<c8", "()"), -2.5F, 5);
    write_array("a.npy", double, NPY("<c16", "(1, 1)"), 3, 4);
    run_command(0, "gemmex gemm a.npy a.npy -o d.npy");
    assert_d(double, NPY("<c16", "(1, 1)"), -7, 24);
}

static void float_arguments_that_do_not_fit_are_explained(NO_STATE) {
    write_array("a.npy", float, NPY("<f4", "(1,)"), 1);
    write_array("b.npy", float, NPY("<f4", "(1,)"), 1);
    write_array("wide.npy", double, NPY("<f8", "(1,)"), 1);
    assert_rejects("gemmex gemm a.npy wide.npy -o d.npy", "f32 by f64 is not supported");
    assert_rejects(GEMM " --out-type f64", "it may be f32");
    assert_rejects(GEMM " --alpha 1+2j", "--alpha: '1+2j' is not a real number");
    assert_rejects(GEMM " --alpha 1e999", "--alpha: '1e999' is not a real number");
    assert_rejects(GEMM " --a-zero-point 1", "takes zero points");
}

static void multiply_long_vectors(int k, const char *options) {
    static int8_t lowest[131072];
    char header[128];
    memset(lowest, INT8_MIN, sizeof lowest);
    snprintf(header, sizeof header, NPY("|i1", "(%d,)"), k);
    write_npy("a.npy", 1, header, lowest, (size_t)k);
    run_command(0, "gemmex gemm a.npy a.npy -o d.npy %s", options);
}

static void the_default_type_widens_exactly_when_it_must(NO_STATE) {
    multiply_long_vectors(131071, "");
    assert_d(int32_t, NPY("<i4", "()"), 2147467264);
    multiply_long_vectors(131072, "");
    assert_d(int64_t, NPY("<i8", "()"), 2147483648);
    multiply_long_vectors(131072, "--out-type i32");
    assert_d(int32_t, NPY("<i4", "()"), INT32_MIN);
    multiply_long_vectors(65536, "--alpha 2");
    assert_d(int64_t, NPY("<i8", "()"), 2147483648);
    multiply_long_vectors(33026, "--a-zero-point 127 --b-zero-point 127");
    assert_d(int64_t, NPY("<i8", "()"), 2147515650);
}

static void bad_headers_name_the_file_and_the_cause(NO_STATE) {
    static const char *const cases[][2] = {
        {NPY("|i1", "(2, 4)"),
         "a.npy: truncated: its header claims 8 bytes of data, but it holds 6"},
        {NPY("|i1", "(1, 3)"), "a.npy: too long"},
        {NPY("|i1", "(1000000, 1000000)"), "claims 1000000000000 bytes"},
        {NPY("|i1", "(4294967296, 4294967296)"), "overflows"},
        {NPY("|i1", "(99999999999999999999,)"), "too large"},
        {NPY("|i1", "(-2, -3)"), "'shape'"},
        {NPY("|i1", "(2 3)"), "'shape'"},
        {NPY("|i1", "(1, 1, 1, 1, 1, 1, 1, 2, 3)"), "more than 8 dimensions"},
        {NPY("<u2", "(1, 3)"), "a.npy: its type '<u2' is not int8"},
        {NPY("|O", "(2, 3)"), "'|O'"},
        {NPY("|i1", "(2, 3)") " 7", "more text"},
        {"{'descr': [('x', '|i1')], 'fortran_order': False, 'shape': (2, 3)}", "records"},
        {"{'descr': '|i1', 'fortran_order': 1, 'shape': (2, 3)}", "True or False"},
        {"{'descr': '|i1', 'shape': (2, 3)}", "lacks"},
        {"{'shape': (2, 3), 'shape': (3, 2)}", "repeated"},
        {"{'descr': '|i1", "'descr'"},
        {"", "not a Python dictionary"}};
    write_a_and_b();
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        write_npy("a.npy", 1, cases[i][0], a, sizeof a);
        assert_rejects(GEMM, cases[i][1]);
    }
}

static void other_files_are_refused(NO_STATE) {
    write_a_and_b();
    assert_rejects("gemmex gemm a.npy none.npy -o d.npy", "none.npy: No such file");
    assert_rejects("gemmex gemm . b.npy -o d.npy", "Is a directory");
    assert_rejects("head -c 20 a.npy > b.npy; " GEMM, "b.npy: truncated");
    assert_rejects("head -c -1 a.npy | gemmex gemm /dev/stdin a.npy -o d.npy", "truncated");
    write_npy("a.npy", 4, NPY("|i1", "(2, 3)"), a, sizeof a);
    assert_rejects(GEMM, "version 4.0");
    write_file("a.npy", "\x93NUMPY\x02\x00\xff\xff\xff\xff", 12);
    assert_rejects(GEMM, "4294967295 bytes long");
    write_file("a.npy", "PK\3\4....", 8);
    assert_rejects(GEMM, ".npz");
    write_file("a.npy", "", 0);
    assert_rejects(GEMM, "a.npy: not a .npy file");
}

static void arguments_that_do_not_fit_are_explained(NO_STATE) {
    write_a_and_b();
    write_npy("wide.npy", 1, NPY("<i4", "(3,)"), (const int32_t[3]){0}, 12);
    write_npy("two.npy", 1, NPY("|i1", "(2, 1, 3)"), a, sizeof a);
    write_npy("none.npy", 1, NPY("|i1", "(0, 3, 1)"), a, 0);
    assert_rejects("gemmex gemm a.npy a.npy -o d.npy",
                   "B: shape (2, 3) has 2 rows, but A's shape (2, 3) has 3");
    assert_rejects("gemmex gemm two.npy none.npy -o d.npy", "do not broadcast");
    assert_rejects("gemmex gemm wide.npy b.npy -o d.npy", "i32 by i8 is not supported");
    assert_rejects(GEMM " -c wide.npy", "C: shape (3) does not broadcast");
    assert_rejects(GEMM " --beta 2", "no C");
    assert_rejects(GEMM " --alpha 1.5", "--alpha: '1.5' is not an integer");
    assert_rejects(GEMM " --a-zero-point 200", "outside the range of i8");
    assert_rejects(GEMM " --out-type f64", "it may be i8, u8, i32, i64, f16, bf16 or f32");
    assert_rejects(GEMM " --out-type bf16", "cannot hold bf16");
    assert_rejects(GEMM " --algorithm abacus", "abacus");
    assert_rejects("gemmex gemm a.npy b.npy", "-o D.npy");
    assert_rejects("gemmex gemm a.npy -o d.npy", "two files");
}

static void a_failure_leaves_the_old_output_and_nothing_else(NO_STATE) {
    static const int8_t column[64];
    write_npy("a.npy", 1, NPY("|i1", "(64, 1)"), column, sizeof column);
    write_npy("b.npy", 1, NPY("|i1", "(1, 64)"), column, sizeof column);
    write_file("d.npy", "precious", 8);
    assert_contains(run_command(1, "ulimit -f 4; " GEMM), "d.npy: cannot write it: File too large");
    assert_string_equal(read_file("d.npy").text, "precious");
    assert_string_equal(run_command(0, "LC_ALL=C ls -A"), ".err\n.out\na.npy\nb.npy\nd.npy\n");
    assert_contains(run_command(1, "gemmex gemm a.npy b.npy -o no/d.npy"), "no/d.npy");
}

static void an_output_keeps_its_link_and_permissions(NO_STATE) {
    write_a_and_b();
    run_command(0, "touch real; chmod 640 real; ln -s real d.npy; " GEMM);
    assert_d_is_the_plain_product();
    assert_string_equal(run_command(0, "readlink d.npy; stat -c %%a real"), "real\n640\n");
}

static void the_output_may_be_a_pipe(NO_STATE) {
    write_a_and_b();
    run_command(0, "gemmex gemm a.npy b.npy -o /dev/stdout | cat > d.npy");
    assert_d_is_the_plain_product();
}

static void json_escapes_the_name_of_the_output(NO_STATE) {
    write_a_and_b();
    assert_contains(
        run_command(0, "gemmex gemm a.npy b.npy --json -o '\"\\\t\xc3\xa9\xff'"),
        "{\"output\": \"\\\"\\\\\\u0009\xc3\xa9\\ufffd\", \"type\": \"i32\", \"shape\": [2, 2]");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        command_test(it_multiplies_two_matrices),
        command_test(it_runs_on_a_gpu_or_says_why_not),
        command_test(it_reads_every_version_and_spelling_of_header),
        command_test(it_reads_batches_in_fortran_order),
        command_test(batches_broadcast_both_ways),
        command_test(vectors_lose_their_axis),
        command_test(empty_arrays_multiply),
        command_test(it_applies_the_whole_formula),
        command_test(real_floats_keep_their_type),
        command_test(float16_takes_int8_weights_and_a_wider_output),
        command_test(complex_numbers_multiply_in_either_byte_order),
        command_test(float_arguments_that_do_not_fit_are_explained),
        command_test(the_default_type_widens_exactly_when_it_must),
        command_test(bad_headers_name_the_file_and_the_cause),
        command_test(other_files_are_refused),
        command_test(arguments_that_do_not_fit_are_explained),
        command_test(a_failure_leaves_the_old_output_and_nothing_else),
        command_test(an_output_keeps_its_link_and_permissions),
        command_test(the_output_may_be_a_pipe),
        command_test(json_escapes_the_name_of_the_output)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
