/* Two libraries with the CBLAS interface: OpenBLAS, and gemmex's drop-in. */
#include "common/number.h"
#include "common/util.h"
#include "contender.h"

#include <cblas.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct blas_library {
    __typeof__(cblas_sgemm) *cblas_sgemm;
    __typeof__(cblas_dgemm) *cblas_dgemm;
    __typeof__(cblas_cgemm) *cblas_cgemm;
    __typeof__(cblas_zgemm) *cblas_zgemm;
} blas_library;

static struct {
    __typeof__(openblas_get_config) *openblas_get_config;
    __typeof__(openblas_get_corename) *openblas_get_corename;
    __typeof__(openblas_get_parallel) *openblas_get_parallel;
    __typeof__(openblas_set_num_threads) *openblas_set_num_threads;
} blas;

typedef struct blas_state {
    gemm_spec spec;
    blas_library library;
    bool threads_take_matrices;
} blas_state;

#define FIND(table, function)                                                                      \
    if (!(*(void **)&(table).function = dlsym(handle, #function)))                                 \
    fatal(EXIT_FAILURE, "%s", dlerror())

static void *open_library(const char *path, blas_library *library) {
    void *handle = dlopen(path, RTLD_NOW);
    if (!handle)
        fatal(EXIT_FAILURE, "%s", dlerror());
    FIND(*library, cblas_sgemm);
    FIND(*library, cblas_dgemm);
    FIND(*library, cblas_cgemm);
    FIND(*library, cblas_zgemm);
    return handle;
}

/* It reads its environment as it loads, and variables set for other programs can hold it to older
 * kernels. */
static blas_library open_openblas(void) {
    unsetenv("OPENBLAS_CORETYPE");
    unsetenv("OPENBLAS_L2_SIZE");
    blas_library library;
    void *handle = open_library(OPENBLAS_PATH, &library);
    FIND(blas, openblas_get_config);
    FIND(blas, openblas_get_corename);
    FIND(blas, openblas_get_parallel);
    FIND(blas, openblas_set_num_threads);
    return library;
}

static const char *version(void) {
    static char text[80];
    char release[32] = "";
    open_openblas();
    sscanf(blas.openblas_get_config(), "OpenBLAS %31s", release);
    snprintf(text, sizeof text, "%s (%s kernels)", release, blas.openblas_get_corename());
    return text;
}

static bool takes_any(const gemm_spec *spec, bool packed_b) {
    const gemm_types *types = &spec->types;
    return !packed_b && !has_epilogue(&spec->epilogue) && types->b == types->a &&
           types->d == types->a &&
           (types->a == GX_F32 || types->a == GX_F64 || is_complex(types->a));
}

static bool takes_what_onednn_lacks(const gemm_spec *spec, bool packed_b) {
    return takes_any(spec, packed_b) && spec->types.a != GX_F32;
}

static blas_state *new_state(blas_state state) {
    blas_state *self = allocate_or_exit(sizeof *self);
    *self = state;
    return self;
}

/* Its threads share each product. In the second variant, ours take whole matrices of the batch. */
static void *prepare_openblas(const workload *work, bool packed_b, int variant, gx_stream stream) {
    (void)packed_b, (void)stream;
    const blas_library library = open_openblas();
    const int threads = gx_context_info(work->pool->context)->processors;
    const bool can_share_batch =
        threads > 1 && work->spec.batch > 1 && blas.openblas_get_parallel() == OPENBLAS_OPENMP;
    if (variant > (can_share_batch ? 1 : 0))
        return NULL;
    blas.openblas_set_num_threads(threads);
    return new_state((blas_state){work->spec, library, variant == 1});
}

/* Its one context takes OpenMP's number of threads at the first call. */
static void *prepare_drop_in(const workload *work, bool packed_b, int variant, gx_stream stream) {
    (void)stream;
    if (!takes_any(&work->spec, packed_b))
        fatal(EXIT_BAD_INPUT, "--cblas: the BLAS has no %s", work->spec.types.name);
    blas_library library;
    open_library(DROP_IN_PATH, &library);
    return variant > 0 ? NULL : new_state((blas_state){work->spec, library, false});
}

static void multiply(const blas_state *self, const gx_gemm_buffers *set, int64_t matrix) {
    const gemm_spec *spec = &self->spec;
    const blas_library *library = &self->library;
    const int m = (int)spec->m, n = (int)spec->n, k = (int)spec->k;
    const int64_t step = matrix * (int64_t)gx_dtype_size(spec->types.a);
    const void *a = (const char *)set->a + step * m * k, *b = (const char *)set->b + step * k * n;
    void *d = (char *)set->d + step * m * n;
    const CBLAS_TRANSPOSE a_form = spec->layout.a_transposed ? CblasTrans : CblasNoTrans;
    const CBLAS_TRANSPOSE b_form = spec->layout.b_transposed ? CblasTrans : CblasNoTrans;
    const int lda = spec->layout.a_transposed ? m : k, ldb = spec->layout.b_transposed ? k : n;
    if (spec->types.a == GX_F32)
        library->cblas_sgemm(CblasRowMajor, a_form, b_form, m, n, k, 1, a, lda, b, ldb, 0, d, n);
    else if (spec->types.a == GX_F64)
        library->cblas_dgemm(CblasRowMajor, a_form, b_form, m, n, k, 1, a, lda, b, ldb, 0, d, n);
    else if (spec->types.a == GX_C64)
        library->cblas_cgemm(CblasRowMajor, a_form, b_form, m, n, k, (float[]){1, 0}, a, lda, b,
                             ldb, (float[]){0, 0}, d, n);
    else
        library->cblas_zgemm(CblasRowMajor, a_form, b_form, m, n, k, (double[]){1, 0}, a, lda, b,
                             ldb, (double[]){0, 0}, d, n);
}

static bool run(void *state, const void *set, gx_stream stream) {
    (void)stream;
    const blas_state *self = state;
    /* Two loops, because even an inactive region would make its own a nested one. */
    if (self->threads_take_matrices) {
#pragma omp parallel for schedule(static)
        for (int64_t matrix = 0; matrix < self->spec.batch; matrix++)
            multiply(self, set, matrix);
    } else {
        for (int64_t matrix = 0; matrix < self->spec.batch; matrix++)
            multiply(self, set, matrix);
    }
    return true;
}

#define OPENBLAS(types)                                                                            \
    {                                                                                              \
        .name = "OpenBLAS", .rated = true, .version = version, .takes = (types),                   \
        .prepare = prepare_openblas, .run = run, .release = free                                   \
    }
const contender openblas_peer = OPENBLAS(takes_what_onednn_lacks);
const contender openblas_only_peer = OPENBLAS(takes_any);
const contender gemmex_drop_in = {
    .name = "gemmex", .prepare = prepare_drop_in, .run = run, .release = free};
