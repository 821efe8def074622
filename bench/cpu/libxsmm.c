/* LIBXSMM's JIT, the record for tiny matrices. Version 1 takes only u8 x i8, with A in rows and B
 * already interleaved by fours along k, so it appears beside the packed cases alone. */
#include "common/util.h"
#include "contender.h"

#include <libxsmm.h>
#include <stdlib.h>

enum { LARGEST_SIZE = 128, QUAD = 4 };

typedef struct libxsmm_state {
    libxsmm_subimmfunction kernel;
    gemm_spec spec;
    char *packed;
} libxsmm_state;

static const char *version(void) {
    return LIBXSMM_VERSION;
}

static char *interleave(const gemm_spec *spec, const char *b) {
    const int64_t n = spec->n, k = spec->k;
    char *packed = libxsmm_aligned_malloc((size_t)(spec->batch * k * n), 0);
    if (!packed)
        fatal(EXIT_FAILURE, "cannot allocate LIBXSMM's copy of B");
    for (int64_t start = 0; start < spec->batch * k * n; start += k * n)
        for (int64_t row = 0; row < k; row++)
            for (int64_t col = 0; col < n; col++)
                packed[start + (row / QUAD * n + col) * QUAD + row % QUAD] =
                    b[start + (spec->layout.b_transposed ? col * k + row : row * n + col)];
    return packed;
}

static bool takes(const gemm_spec *spec, bool packed_b) {
    const gemm_types *types = &spec->types;
    return packed_b && !has_epilogue(&spec->epilogue) && types->a == GX_U8 && types->b == GX_I8 &&
           types->d == GX_I32;
}

static void *prepare(const workload *work, bool packed_b, int variant, gx_stream stream) {
    (void)packed_b, (void)stream;
    const gemm_spec *spec = &work->spec;
    if (variant > 0 || spec->layout.a_transposed || spec->k % QUAD != 0 ||
        max64(spec->k, max64(spec->m, spec->n)) > LARGEST_SIZE)
        return NULL;
    /* It is column-major, so it computes D^T = B^T A^T. */
    const int alpha = 1, beta = 0, prefetch = LIBXSMM_GEMM_PREFETCH_NONE;
    const libxsmm_subimmfunction kernel = libxsmm_subimmdispatch(
        (libxsmm_blasint)spec->n, (libxsmm_blasint)spec->m, (libxsmm_blasint)spec->k, NULL, NULL,
        NULL, &alpha, &beta, NULL, &prefetch);
    if (!kernel)
        return NULL;
    libxsmm_state *self = allocate_or_exit(sizeof *self);
    *self = (libxsmm_state){kernel, *spec, interleave(spec, work->sets[0].b)};
    return self;
}

static void multiply(const libxsmm_state *self, const gx_gemm_buffers *set, int64_t matrix) {
    const int64_t m = self->spec.m, n = self->spec.n, k = self->spec.k;
    self->kernel(self->packed + matrix * k * n, (const unsigned char *)set->a + matrix * m * k,
                 (int *)set->d + matrix * m * n);
}

static bool run(void *state, const void *set, gx_stream stream) {
    (void)stream;
    const libxsmm_state *self = state;
    if (self->spec.batch == 1) { /* entering a parallel region takes longer than the product */
        multiply(self, set, 0);
        return true;
    }
#pragma omp parallel for schedule(static)
    for (int64_t matrix = 0; matrix < self->spec.batch; matrix++)
        multiply(self, set, matrix);
    return true;
}

static void release(void *state) {
    libxsmm_state *self = state;
    libxsmm_free(self->packed);
    free(self);
}

const contender libxsmm_peer = {.name = "LIBXSMM",
                                .version = version,
                                .takes = takes,
                                .prepare = prepare,
                                .run = run,
                                .release = release};
