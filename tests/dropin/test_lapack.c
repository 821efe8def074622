/* A program that links reference LAPACK, and runs itself under the preload. */
#include "common/number.h"
#include "common/util.h"
#include "support/command.h"
#include "support/testing.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

void dgesv_(const int *n, const int *right_sides, double *a, const int *lda, int *pivots, double *b,
            const int *ldb, int *info);

enum { SIZE = 333, LEADING = SIZE + 4 };

/* LAPACK's own tests allow 30. */
#define MOST_RESIDUAL 30

/* |b - A x| / (|A| |x| eps), in the norm of the largest row. */
static double scaled_residual(int leading) {
    static double a[SIZE][LEADING], factors[SIZE][LEADING], b[SIZE], x[SIZE];
    random_source random = {1};
    for (int col = 0; col < SIZE; col++) {
        x[col] = b[col] = number_draw(&random, GX_F64).real;
        for (int row = 0; row < SIZE; row++)
            factors[col][row] = a[col][row] = number_draw(&random, GX_F64).real;
    }
    int pivots[SIZE], info;
    dgesv_(&(int){SIZE}, &(int){1}, factors[0], &leading, pivots, x, &(int){SIZE}, &info);
    double residual = 0, a_norm = 0, x_norm = 0;
    for (int row = 0; row < SIZE; row++) {
        double rest = b[row], size = 0;
        for (int col = 0; col < SIZE; col++) {
            rest -= a[col][row] * x[col];
            size += fabs(a[col][row]);
        }
        residual = isnan(rest) ? INFINITY : fmax(residual, fabs(rest));
        a_norm = fmax(a_norm, size);
        x_norm = fmax(x_norm, fabs(x[row]));
    }
    return info == 0 ? residual / (a_norm * x_norm * DBL_EPSILON) : INFINITY;
}

#define PRELOADED "LD_PRELOAD='" DROPIN "' test_lapack"

static void gemmex_serves_an_lu_solve(NO_STATE) {
    assert_string_equal(run_command(0, "GEMMEX_LOG=calls.log " PRELOADED " solve 2>&1"), "solved");
    /* The recursion makes one product for each column but the first. */
    assert_int_equal(strtol(run_command(0, "grep -c '^gemm a=f64' calls.log"), NULL, 10), SIZE - 1);
}

static void after_a_failure_the_next_blas_does(NO_STATE) {
    const char *output = run_command(0, "GEMMEX_TUNING=absent " PRELOADED " solve 2>&1");
    assert_contains(output, "dgemm_ is left to the next BLAS: GEMMEX_TUNING");
    assert_string_equal(strchr(output, '\n'), "\nsolved");
}

static void lapacks_errors_still_reach_its_own_handler(NO_STATE) {
    run_command(0, "test_lapack misuse >alone 2>&1; " PRELOADED " misuse >preloaded 2>&1; "
                   "grep DGESV alone && cmp alone preloaded");
}

int main(int argc, char **argv) {
    if (argc > 1) {
        const double residual = scaled_residual(strcmp(argv[1], "solve") == 0 ? LEADING : 1);
        fputs(residual < MOST_RESIDUAL ? "solved" : "not solved", stdout);
        return 0;
    }
    const struct CMUnitTest tests[] = {command_test(gemmex_serves_an_lu_solve),
                                       command_test(after_a_failure_the_next_blas_does),
                                       command_test(lapacks_errors_still_reach_its_own_handler)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
