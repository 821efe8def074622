/* A user's program, in what C99 and C++ share. Its product is large enough for two threads. */
#include <gemmex/gemmex.h>
#include <stdio.h>
#include <string.h>

#ifdef _OPENMP
#error "gemmex's flags have reached its user"
#endif

enum { SIDE = 256 };

static int8_t threes[SIDE * SIDE];
static int32_t sums[SIDE * SIDE];
static gx_tensor factor, result;
static gx_gemm_desc product;
static gx_context_desc device;

int main(void) {
    memset(threes, 3, sizeof threes);
    factor.rank = 2;
    factor.shape[0] = factor.shape[1] = SIDE;
    result = factor;
    factor.data = threes;
    factor.dtype = GX_I8;
    result.data = sums;
    result.dtype = GX_I32;
    product.a = product.b = &factor;
    product.d = &result;
    device.threads = 2;

    gx_context *cpu = NULL;
    int wrong = gx_context_create(&device, &cpu) || gx_gemm(cpu, &product, NULL);
    gx_context_destroy(cpu);
    for (int i = 0; i < SIDE * SIDE; i++)
        wrong |= sums[i] != 9 * SIDE;
    if (wrong)
        fprintf(stderr, "the product is wrong. %s\n", gx_last_error());
    return wrong;
}
