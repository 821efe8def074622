/* A program that links the drop-in as its only BLAS: what netlib's testers leave out. */
#include "cblas/interface.h"
#include "common/util.h"
#include "support/command.h"
#include "support/testing.h"

#include <complex.h>
#include <dlfcn.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { ROWS = CBLAS_ROW_MAJOR, COLUMNS = CBLAS_COLUMN_MAJOR, N = CBLAS_NO_TRANS };

static char reported[64];

void xerbla_(const char *routine, const int *position, size_t routine_length) {
    snprintf(reported, sizeof reported, "%.*s %d", (int)routine_length, routine, *position);
}

void cblas_xerbla(int position, const char *routine, const char *format, ...) {
    (void)format;
    snprintf(reported, sizeof reported, "%s %d", routine, position);
}

static void the_programs_handler_gets_the_first_bad_position(NO_STATE) {
    const struct {
        int order, trans_a, trans_b, m, n, k, lda, ldb, ldc;
        const char *report;
    } cases[] = {{0, 0, 0, -1, 3, 4, 4, 4, 4, "cblas_sgemm 1"},
                 {ROWS, 0, 0, 2, 3, 4, 4, 3, 3, "cblas_sgemm 2"},
                 {ROWS, N, 0, -1, 3, 4, 4, 3, 3, "cblas_sgemm 3"},
                 {ROWS, N, N, -1, 3, -1, 4, 3, 3, "cblas_sgemm 4"},
                 {ROWS, N, N, -1, -1, 4, 4, 3, 3, "cblas_sgemm 5"},
                 {COLUMNS, N, N, -1, -1, 4, 2, 4, 2, "cblas_sgemm 4"},
                 {ROWS, N, N, 2, 3, -1, 0, 3, 3, "cblas_sgemm 6"},
                 {ROWS, N, N, 2, 3, 4, 3, 3, 0, "cblas_sgemm 9"},
                 {ROWS, N, N, 2, 3, 4, 3, 2, 3, "cblas_sgemm 11"},
                 {COLUMNS, N, N, 2, 3, 4, 1, 3, 2, "cblas_sgemm 9"},
                 {ROWS, N, N, 2, 3, 4, 4, 3, 2, "cblas_sgemm 14"},
                 {COLUMNS, N, N, 0, 0, 0, 1, 1, 0, "cblas_sgemm 14"}};
    for (int i = 0; i < COUNT(cases); i++) {
        reported[0] = '\0';
        cblas_sgemm(cases[i].order, cases[i].trans_a, cases[i].trans_b, cases[i].m, cases[i].n,
                    cases[i].k, 1, NULL, cases[i].lda, NULL, cases[i].ldb, 0, NULL, cases[i].ldc);
        assert_string_equal(reported, cases[i].report);
    }
    const int two = 2, one = 1;
    zgemm_("n", "c", &two, &two, &one, NULL, NULL, &two, NULL, &one, NULL, NULL, &two);
    assert_string_equal(reported, "ZGEMM  10");
}

static void what_is_not_needed_is_not_touched(NO_STATE) {
    void *forbidden = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    cblas_dgemm(COLUMNS, N, N, 0, 2, 2, 1, NULL, 1, NULL, 2, 0, NULL, 1);
    cblas_dgemm(COLUMNS, N, N, 2, 2, 2, 0, forbidden, 2, forbidden, 2, 1, forbidden, 2);
    cblas_dgemm(COLUMNS, N, N, 2, 2, 0, 5, forbidden, 2, forbidden, 1, 1, forbidden, 2);
    double c[] = {1, 2};
    cblas_dgemm(COLUMNS, N, N, 2, 1, 2, 0, forbidden, 2, NULL, 2, 3, c, 2);
    cblas_dgemm(COLUMNS, N, N, 2, 1, 0, NAN, NULL, 2, NULL, 1, 2, c, 2);
    assert_true(c[0] == 6 && c[1] == 12);

    const double a[] = {2, 3}, b = 4;
    c[0] = c[1] = NAN;
    cblas_dgemm(COLUMNS, N, N, 2, 1, 1, 1, a, 2, &b, 1, 0, c, 2);
    assert_true(c[0] == 8 && c[1] == 12);
    c[0] = INFINITY;
    cblas_dgemm(COLUMNS, N, N, 2, 1, 1, 0, forbidden, 2, forbidden, 1, 0, c, 2);
    assert_true(c[0] == 0 && c[1] == 0);
}

static void imaginary_parts_prevent_a_quick_return(NO_STATE) {
    const float complex a = 2, zero = 0, one = 1, i = I, one_and_i = 1 + I;
    float complex c = 1;
    cblas_cgemm(ROWS, N, N, 1, 1, 1, &i, &a, 1, &a, 1, &one, &c, 1);
    assert_true(c == 1 + 4 * I);
    cblas_cgemm(ROWS, N, N, 1, 1, 1, &zero, &a, 1, &a, 1, &one_and_i, &c, 1);
    assert_true(c == -3 + 5 * I);
}

/* A22 -= A21 A12 within one array, large enough for threads. */
static bool updates_a_block(int seed) {
    enum { SIZE = 300, SPLIT = 100, REST = SIZE - SPLIT };
    double(*x)[SIZE] = allocate_or_exit(SIZE * sizeof *x);
    for (int row = 0; row < SIZE; row++)
        for (int col = 0; col < SIZE; col++)
            x[row][col] = row < SPLIT ? col : col < SPLIT ? row + seed : 1;
    cblas_dgemm(ROWS, N, N, REST, REST, SPLIT, -1, &x[SPLIT][0], SIZE, &x[0][SPLIT], SIZE, 1,
                &x[SPLIT][SPLIT], SIZE);
    bool right = true;
    for (int row = SPLIT; row < SIZE; row++)
        for (int col = 0; col < SIZE; col++)
            right &= x[row][col] == (col < SPLIT ? row + seed : 1 - SPLIT * (row + seed) * col);
    free(x);
    return right;
}

static void threads_and_forked_children_update_interleaved_blocks(NO_STATE) {
    int failures = 0;
#pragma omp parallel for num_threads(4) reduction(+ : failures)
    for (int seed = 0; seed < 16; seed++)
        failures += !updates_a_block(seed);
    assert_int_equal(failures, 0);
    assert_true(updates_a_block(1));
    const pid_t child = fork();
    if (child == 0) {
        alarm(30);
        _exit(!updates_a_block(2));
    }
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
    assert_true(updates_a_block(3));
}

static void with_no_other_blas_a_failure_ends_the_process(NO_STATE) {
    const char *output =
        run_command(1, "ulimit -c 0; GEMMEX_TUNING=absent test_cblas product || exit 1");
    assert_contains(output, "dgemm_ failed, and no other BLAS is loaded: GEMMEX_TUNING");
    assert_null(strstr(output, "returned"));
}

static void with_no_other_handler_errors_are_printed(NO_STATE) {
    assert_string_equal(run_command(0, "test_cblas errors 2>&1"),
                        "DGEMM: parameter 8 is not valid\n"
                        "cblas_dgemm: parameter 2 is not valid\nIt is 7\n");
}

static void call_the_dropins_handlers(void) {
    __typeof__(xerbla_) *fortran;
    __typeof__(cblas_xerbla) *c;
    *(void **)&fortran = dlsym(RTLD_NEXT, "xerbla_");
    *(void **)&c = dlsym(RTLD_NEXT, "cblas_xerbla");
    fortran("DGEMM and beyond", &(int){8}, 6);
    c(2, "cblas_dgemm", "It is %d\n", 7);
}

int main(int argc, char **argv) {
    if (argc > 1) {
        if (strcmp(argv[1], "errors") == 0)
            call_the_dropins_handlers();
        else
            printf("returned %d\n", updates_a_block(0));
        return 0;
    }
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_programs_handler_gets_the_first_bad_position),
        cmocka_unit_test(what_is_not_needed_is_not_touched),
        cmocka_unit_test(imaginary_parts_prevent_a_quick_return),
        cmocka_unit_test(threads_and_forked_children_update_interleaved_blocks),
        command_test(with_no_other_blas_a_failure_ends_the_process),
        command_test(with_no_other_handler_errors_are_printed)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
