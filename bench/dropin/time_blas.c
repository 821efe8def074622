/* An ordinary program on reference BLAS and LAPACK, to run with one BLAS or another preloaded. */
#include "cblas/interface.h"
#include "common/number.h"
#include "common/util.h"
#include "timing.h"

#include <stdio.h>
#include <string.h>

void dgetrf_(const int *m, const int *n, double *a, const int *lda, int *pivots, int *info);

enum { LARGEST = 2048, SHAPES = 4096, FEWEST_SAMPLES = 5, MOST_SAMPLES = 101 };

#define CASE_SECONDS 0.1

static double a[LARGEST * LARGEST], b[LARGEST * LARGEST], c[LARGEST * LARGEST];
static struct shape { int m, n, k; } shapes[SHAPES];

static void multiply_doubles(struct shape s) {
    cblas_dgemm(CBLAS_COLUMN_MAJOR, CBLAS_NO_TRANS, CBLAS_NO_TRANS, s.m, s.n, s.k, 1, a, s.m, b,
                s.k, 0, c, s.m);
}

static void multiply_floats(struct shape s) {
    cblas_sgemm(CBLAS_COLUMN_MAJOR, CBLAS_NO_TRANS, CBLAS_NO_TRANS, s.m, s.n, s.k, 1, a, s.m, b,
                s.k, 0, c, s.m);
}

static void factorise(struct shape s) {
    int pivots[LARGEST], info;
    memcpy(c, a, (size_t)s.m * s.m * sizeof *c);
    dgetrf_(&s.m, &s.m, c, &s.m, pivots, &info);
}

static double seconds_each(void (*call)(struct shape), int64_t count) {
    const double start = seconds_now();
    for (int64_t i = 0; i < count; i++)
        call(shapes[i % SHAPES]);
    return (seconds_now() - start) / (double)count;
}

/* Each call's sizes are drawn from `least` to `most`. */
static void report(const char *name, void (*call)(struct shape), int least, int most) {
    random_source random = {1};
    for (int i = 0; i < SHAPES; i++)
        shapes[i] = (struct shape){(int)random_between(&random, least, most),
                                   (int)random_between(&random, least, most),
                                   (int)random_between(&random, least, most)};
    (void)seconds_each(call, 1);
    const int64_t count =
        least < most ? SHAPES : times_within(SAMPLE_SECONDS, seconds_each(call, 1), 1, SHAPES);
    const int samples = (int)times_within(CASE_SECONDS, seconds_each(call, count) * (double)count,
                                          FEWEST_SAMPLES, MOST_SAMPLES);
    double seconds[MOST_SAMPLES];
    for (int i = 0; i < samples; i++)
        seconds[i] = seconds_each(call, count);
    printf("%-6s %4d to %4d %12.3f us\n", name, least, most, 1e6 * median(seconds, samples));
}

static void fill(gx_dtype dtype) {
    random_source random = {2};
    for (size_t at = 0; at < sizeof a; at += gx_dtype_size(dtype)) {
        number_store((char *)a + at, dtype, number_draw(&random, dtype));
        number_store((char *)b + at, dtype, number_draw(&random, dtype));
    }
}

static void report_products(const char *name, void (*call)(struct shape)) {
    const int sizes[] = {2, 4, 8, 16, 32, 64, 256, 1024};
    for (int i = 0; i < COUNT(sizes); i++)
        report(name, call, sizes[i], sizes[i]);
    report(name, call, 2, 32);
}

int main(void) {
    fill(GX_F32);
    report_products("sgemm", multiply_floats);
    fill(GX_F64);
    report_products("dgemm", multiply_doubles);
    report("dgetrf", factorise, 100, 100);
    report("dgetrf", factorise, LARGEST, LARGEST);
    return 0;
}
