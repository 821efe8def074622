/* Matrices in text files, which `gemm` and `explain` read alike. */
#include "common/util.h"
#include "support/command.h"
#include "support/testing.h"

#define GEMM "gemmex gemm a.txt b.txt -o d.npy"

static void write_text(const char *path, const char *text) {
    write_file(path, text, strlen(text));
}

static void write_a(const char *text) {
    write_text("a.txt", text);
    write_text("b.txt", "1 0 0\n0 1 0\n0 0 1\n");
}

static void assert_a_is_read(const char *text, const char *options) {
    static const int32_t right[] = {1, -2, 3, 40, 50, -128};
    write_a(text);
    assert_contains(run_command(0, GEMM " %s", options), "i32 (2, 3)");
    const file_text d = read_file("d.npy");
    assert_memory_equal(d.text + d.bytes - sizeof right, right, sizeof right);
}

static void every_way_of_saving_gives_the_same(NO_STATE) {
    static const char *const texts[] = {
        "1,-2,3\n40,50,-128",
        "1;-2;3;\r\n;;;\r\n40;50;-128;\r\n",
        "\xef\xbb\xbf"
        "1\t-2\t3\r40\t50\t-128\r",
        "Weights of layer 3 [int8]\nx,y,z\n\n\"1\",\"-2\",\"3\"\n\n40, 50, -128\n\n",
        "# 2 3\n  +1  \xe2\x88\x92"
        "2   3.0 # first\n 4e1  50 -128\n",
        "[[   1   -2\n     3]\n [  40   50\n  -128]]\n",
        "array([[1, -2, 3], [40, 50, -128]], dtype=int8)",
        "tensor([[1, -2, 3],\n        [40, 50, -128]], device='cuda:0',\n       "
        "dtype=torch.int8)\n",
        "int8_t a[2][3] = {{1, -2, 3}, {40, 50, -128}};",
        "A = [1 -2 3; 40 50 -128];",
        "```text\n[1, -2, 3],\n[40, 50, -128]\n```\n"};
    for (int i = 0; i < COUNT(texts); i++)
        assert_a_is_read(texts[i], "");
}

static void a_flat_list_takes_its_sizes_and_order(NO_STATE) {
    assert_a_is_read("1 -2 3 40 50 -128", "-m 2 -n 3 -k 3");
    assert_a_is_read("{1, -2, 3, 40,\n 50, -128}", "-m 2 -n 3 -k 3");
    assert_a_is_read("1\n40\n-2\n50\n3\n-128\n", "-m 2 -n 3 -k 3 --order column");
}

static void types_come_from_the_numbers_or_the_options(NO_STATE) {
    write_a("0.5 1 200");
    assert_contains(run_command(0, GEMM), "f32 (1, 3)");
    assert_contains(run_command(0, GEMM " --type float64"), "f64 (1, 3)");
    write_a("0 1 200");
    write_text("zeros.txt", "1\n2\n3\n");
    write_text("c.txt", "5 6 7");
    run_command(0, GEMM " --a-type u8 --b-zero-point zeros.txt -c c.txt");
    const file_text d = read_file("d.npy");
    assert_memory_equal(d.text + d.bytes - 24, ((int64_t[]){-196, -395, -396}), 24);
    write_npy("wide.npy", 1, NPY("<i8", "(1, 3)"), (int64_t[]){1, 2, 300}, 24);
    assert_rejects("gemmex gemm wide.npy b.txt -o d.npy --type i8", "element 2: out of range: 300");
}

static void bad_text_names_its_line_and_keeps_the_output(NO_STATE) {
    static const char *const mistakes[][3] = {
        {"1 2 3\n\n4 5\n", "", "line 3: ragged"},
        {"1 2 3\n4 x 6\n", "", "line 2: 'x' is not a number"},
        {"l,2,3\n4,5,6\n", "", "line 1: ambiguous"},
        {"#DIV/0!,2,3\n4,5,6\n", "", "line 1: ambiguous"},
        {"about 1,2,3\n4,5,6\n", "", "line 1: ambiguous"},
        {"1,5;2,5;3\n", "", "line 1: ambiguous: both commas and semicolons"},
        {"1 2 3\n1,000\t2\n", "", "line 2: ambiguous"},
        {"\"1,000\",2,3\n", "", "line 1: ambiguous"},
        {"1,,3,4\n", "", "line 1: a cell is empty"},
        {",0,1\n0,5,6\n", "", "line 1: its first cell is empty"},
        {"[[1 2 3]\n [4 5", "", "line 2: truncated"},
        {"[[1 ... 3]]", "", "line 1: truncated"},
        {"[[[1 2 3]]]", "", "line 1: it holds more than one matrix"},
        {"1 2 3 4 5\n", "-m 2 -n 3 -k 3", "line 1: truncated"},
        {"1 2\n3 4\n5 6\n", "-m 2 -n 3 -k 3", "line 3: it has 6 numbers in shape (3, 2)"},
        {"1 2 3\n4 128 6\n", "", "line 2: out of range: 128 is no i8"},
        {"1 2.5 3\n", "--type i8", "line 1: out of range: 2.5"},
        {"1 2 1e6\n", "--type f16", "line 1: out of range"},
        {"a title\n", "", "it holds no numbers"}};
    write_text("d.npy", "kept");
    for (int i = 0; i < COUNT(mistakes); i++) {
        write_a(mistakes[i][0]);
        const char *message = run_command(2, GEMM " %s", mistakes[i][1]);
        assert_contains(message, "a.txt: ");
        assert_contains(message, mistakes[i][2]);
    }
    write_file("a.txt",
               "\xff\xfe"
               "1\0",
               4);
    assert_rejects(GEMM, "UTF-8");
    assert_string_equal(read_file("d.npy").text, "kept");
}

static void a_terabyte_is_refused_from_a_pipe_too(NO_STATE) {
    write_a("");
    write_npy("huge.npy", 1, NPY("|i1", "(10000000, 10000000)"), "", 0);
    assert_rejects("cat huge.npy | gemmex gemm /dev/stdin b.txt -o d.npy",
                   "more than this machine's");
}

int main(void) {
    const struct CMUnitTest tests[] = {command_test(every_way_of_saving_gives_the_same),
                                       command_test(a_flat_list_takes_its_sizes_and_order),
                                       command_test(types_come_from_the_numbers_or_the_options),
                                       command_test(bad_text_names_its_line_and_keeps_the_output),
                                       command_test(a_terabyte_is_refused_from_a_pipe_too)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
