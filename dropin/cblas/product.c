#include "cblas/product.h"

#include "cblas/interface.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

/* Its context is never destroyed, since exit handlers and other threads may call to the end. */
static gx_blas_call cpu;
static char why_no_context[1024];

static void open_cpu(void) {
    if (gx_context_create(NULL, &cpu.context) != GX_OK)
        (void)snprintf(why_no_context, sizeof why_no_context, "%s", gx_last_error());
}

static bool equals(gx_dtype dtype, const void *scalar, float value) {
    const float *floats = scalar;
    const double *doubles = scalar;
    if (dtype == GX_F32 || dtype == GX_C64)
        return floats[0] == value && (dtype == GX_F32 || floats[1] == 0);
    return doubles[0] == value && (dtype == GX_F64 || doubles[1] == 0);
}

/* The BLAS has no way to report a failure, so without another to turn to, the process must end. */
__attribute__((cold)) static void leave_to_next_blas(const blas_product *x, const char *reason) {
    static atomic_flag has_warned = ATOMIC_FLAG_INIT;
    static const char letters[] = {[GX_OP_N] = 'N', [GX_OP_T] = 'T', [GX_OP_C] = 'C'};
    const char *symbol = x->type->fortran_symbol;
    void (*next)(FORTRAN_GEMM_PARAMETERS, size_t, size_t);
    if (!(*(void **)&next = dlsym(RTLD_NEXT, symbol))) {
        (void)fprintf(stderr, "gemmex: %s failed, and no other BLAS is loaded: %s\n", symbol,
                      reason);
        abort();
    }
    if (!atomic_flag_test_and_set(&has_warned))
        (void)fprintf(stderr, "gemmex: %s is left to the next BLAS: %s\n", symbol, reason);
    next(&letters[x->a.operation], &letters[x->b.operation], &x->m, &x->n, &x->k, x->alpha,
         x->a.data, &x->a.leading, x->b.data, &x->b.leading, x->beta, x->c, &x->ldc, 1, 1);
}

void blas_multiply(const blas_product *x) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    static const double zero[2];
    const gx_dtype dtype = x->type->dtype;
    if (x->m == 0 || x->n == 0)
        return;
    /* With no terms, not even an alpha of NaN reaches C. */
    const void *alpha = x->k == 0 ? zero : x->alpha;
    if (equals(dtype, alpha, 0) && equals(dtype, x->beta, 1))
        return;
    (void)pthread_once(&once, open_cpu);
    if (!cpu.context)
        leave_to_next_blas(x, why_no_context);
    else if (gx_gemm_ex(&cpu, x->a.operation, x->b.operation, x->m, x->n, x->k, alpha, x->a.data,
                        dtype, x->a.leading, x->b.data, dtype, x->b.leading, x->beta, x->c, dtype,
                        x->ldc, x->c, dtype, x->ldc, dtype, NULL, 0) != GX_OK)
        leave_to_next_blas(x, gx_last_error());
}
