/* OpenBLAS, for the types that oneDNN lacks. It reads its environment as it loads, and variables
 * set for other programs can hold it to older kernels, so it is opened after clearing them. */
#include "common/number.h"
#include "common/util.h"
#include "contender.h"

#include <cblas.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

static struct {
    __typeof__(cblas_dgemm) *cblas_dgemm;
    __typeof__(cblas_cgemm) *cblas_cgemm;
    __typeof__(cblas_zgemm) *cblas_zgemm;
    __typeof__(openblas_get_config) *openblas_get_config;
    __typeof__(openblas_get_corename) *openblas_get_corename;
    __typeof__(openblas_get_parallel) *openblas_get_parallel;
    __typeof__(openblas_set_num_threads) *openblas_set_num_threads;
} blas;

typedef struct openblas_state {
    gemm_spec spec;
    bool threads_take_matrices;
} openblas_state;

#define FIND(function) (*(void **)&blas.function = dlsym(library, #function))

static void load(void) {
    if (blas.cblas_dgemm)
        return;
    unsetenv("OPENBLAS_CORETYPE");
    unsetenv("OPENBLAS_L2_SIZE");
    void *library = dlopen(OPENBLAS_PATH, RTLD_NOW);
    if (!library || !FIND(cblas_dgemm) || !FIND(cblas_cgemm) || !FIND(cblas_zgemm) ||
        !FIND(openblas_get_config) || !FIND(openblas_get_corename) ||
        !FIND(openblas_get_parallel) || !FIND(openblas_set_num_threads))
        fatal(EXIT_FAILURE, "%s", dlerror());
}

static const char *version(void) {
    static char text[80];
    char release[32] = "";
    load();
    sscanf(blas.openblas_get_config(), "OpenBLAS %31s", release);
    snprintf(text, sizeof text, "%s (%s kernels)", release, blas.openblas_get_corename());
    return text;
}

static bool takes(const gemm_spec *spec, bool packed_b) {
    return !packed_b && !has_epilogue(&spec->epilogue) &&
           (spec->types.a == GX_F64 || is_complex(spec->types.a));
}

/* Its threads share each product. In the second variant, ours take whole matrices of the batch. */
static void *prepare(const workload *work, bool packed_b, int variant, gx_stream stream) {
    (void)packed_b, (void)stream;
    load();
    const int threads = gx_context_info(work->pool->context)->processors;
    const bool can_share_batch =
        threads > 1 && work->spec.batch > 1 && blas.openblas_get_parallel() == OPENBLAS_OPENMP;
    if (variant > (can_share_batch ? 1 : 0))
        return NULL;
    blas.openblas_set_num_threads(threads);
    openblas_state *self = allocate_or_exit(sizeof *self);
    *self = (openblas_state){work->spec, variant == 1};
    return self;
}

static void multiply(const gemm_spec *spec, const gx_gemm_buffers *set, int64_t matrix) {
    const int m = (int)spec->m, n = (int)spec->n, k = (int)spec->k;
    const int64_t step = matrix * (int64_t)gx_dtype_size(spec->types.a);
    const void *a = (const char *)set->a + step * m * k, *b = (const char *)set->b + step * k * n;
    void *d = (char *)set->d + step * m * n;
    const CBLAS_TRANSPOSE a_form = spec->layout.a_transposed ? CblasTrans : CblasNoTrans;
    const CBLAS_TRANSPOSE b_form = spec->layout.b_transposed ? CblasTrans : CblasNoTrans;
    const int lda = spec->layout.a_transposed ? m : k, ldb = spec->layout.b_transposed ? k : n;
    if (spec->types.a == GX_F64)
        blas.cblas_dgemm(CblasRowMajor, a_form, b_form, m, n, k, 1, a, lda, b, ldb, 0, d, n);
    else if (spec->types.a == GX_C64)
        blas.cblas_cgemm(CblasRowMajor, a_form, b_form, m, n, k, (float[]){1, 0}, a, lda, b, ldb,
                         (float[]){0, 0}, d, n);
    else
        blas.cblas_zgemm(CblasRowMajor, a_form, b_form, m, n, k, (double[]){1, 0}, a, lda, b, ldb,
                         (double[]){0, 0}, d, n);
}

static bool run(void *state, const void *set, gx_stream stream) {
    (void)stream;
    const openblas_state *self = state;
    /* Two loops, because even an inactive region would make its own a nested one. */
    if (self->threads_take_matrices) {
#pragma omp parallel for schedule(static)
        for (int64_t matrix = 0; matrix < self->spec.batch; matrix++)
            multiply(&self->spec, set, matrix);
    } else {
        for (int64_t matrix = 0; matrix < self->spec.batch; matrix++)
            multiply(&self->spec, set, matrix);
    }
    return true;
}

const contender openblas_peer = {.name = "OpenBLAS",
                                 .rated = true,
                                 .version = version,
                                 .takes = takes,
                                 .prepare = prepare,
                                 .run = run,
                                 .release = free};
