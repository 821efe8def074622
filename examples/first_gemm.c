/* A first GEMM: a 2 x 3 matrix times a 3 x 2 one, on the CPU. */
#include <gemmex/gemmex.h>
#include <stdio.h>

int main(void) {
    int8_t a[] = {1, 2, 3, 4, 5, 6}, b[] = {7, 8, 9, 10, 11, 12};
    int32_t d[4];
    const gx_gemm_desc product = {
        .a = &(gx_tensor){.data = a, .dtype = GX_I8, .rank = 2, .shape = {2, 3}},
        .b = &(gx_tensor){.data = b, .dtype = GX_I8, .rank = 2, .shape = {3, 2}},
        .d = &(gx_tensor){.data = d, .dtype = GX_I32, .rank = 2, .shape = {2, 2}}};
    gx_context *cpu = NULL;
    const int failed = gx_context_create(NULL, &cpu) || gx_gemm(cpu, &product, NULL);
    gx_context_destroy(cpu);

    if (failed)
        fprintf(stderr, "%s\n", gx_last_error());
    else
        printf("%d %d\n%d %d\n", d[0], d[1], d[2], d[3]);
    return failed;
}
