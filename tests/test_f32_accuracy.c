/* An f32 product may leave plain FMA only where it is as good. These tests take each algorithm that
 * GX_MATH_FMA rules out, and hold it to that. */
#include "common/number.h"
#include "common/util.h"
#include "support/small_gemm.h"
#include "support/targets.h"
#include "support/testing.h"

#include <math.h>
#include <stdlib.h>

enum { SIDE = 96, TERMS = 2048 };

typedef enum distribution { NORMAL, POSITIVE, CANCELLING, WIDE, DISTRIBUTION_COUNT } distribution;

/* Both factors have k contiguous. */
typedef struct matrices {
    float a[SIDE][TERMS], b[SIDE][TERMS], d[SIDE][SIDE];
} matrices;

static float draw(random_source *random, distribution from) {
    double value = 0;
    for (int i = 0; i < 4; i++)
        value += number_draw(random, GX_F64).real;
    if (from == WIDE)
        return (float)ldexp(value, (int)random_between(random, -12, 12));
    return (float)(from == NORMAL ? value : 4 + value);
}

static void fill(matrices *self, distribution from) {
    random_source random = {from};
    for (int row = 0; row < SIDE; row++)
        for (int p = 0; p < TERMS; p++) {
            self->a[row][p] = draw(&random, from) * (from == CANCELLING && p >= TERMS / 2 ? -1 : 1);
            self->b[row][p] = draw(&random, from);
        }
}

static gx_status multiply(gx_context *context, const char *algorithm, gx_math math,
                          matrices *self) {
    matrices *device;
    assert_ok(gx_malloc(context, sizeof *self, (void **)&device));
    assert_ok(gx_copy_to_device(context, device, self, sizeof *self));
    const gx_tensor a = matrix_of(device->a, GX_F32, SIDE, TERMS),
                    d = matrix_of(device->d, GX_F32, SIDE, SIDE);
    gx_tensor b = matrix_of(device->b, GX_F32, TERMS, SIDE);
    b.layout = GX_COLUMN_MAJOR;
    const gx_status status = gx_gemm(
        context, &(gx_gemm_desc){.a = &a, .b = &b, .d = &d, .algorithm = algorithm, .math = math},
        NULL);
    assert_ok(gx_copy_to_host(context, self->d, device->d, sizeof self->d));
    gx_free(context, device);
    return status;
}

/* Against a chain of FMAs, as SGEMM makes, with each error relative to the sum of |a||b|. */
static void assert_no_worse_than_fma(const matrices *self) {
    double found = 0, by_fma = 0;
    for (int i = 0; i < SIDE * SIDE; i++) {
        const float *a = self->a[i / SIDE], *b = self->b[i % SIDE];
        double exact = 0, size = 0;
        float chain = 0;
        for (int p = 0; p < TERMS; p++) {
            exact += (double)a[p] * b[p];
            size += fabs((double)a[p] * b[p]);
            chain = fmaf(a[p], b[p], chain);
        }
        found += pow((self->d[i / SIDE][i % SIDE] - exact) / size, 2);
        by_fma += pow((chain - exact) / size, 2);
    }
    print_message("  error %.2e; by FMA %.2e\n", sqrt(found) / SIDE, sqrt(by_fma) / SIDE);
    assert_true(found <= by_fma);
}

/* With `odd` in A, the whole product must fall back on plain FMA. */
static void assert_identity_is_exact(gx_context *context, const char *algorithm, matrices *self,
                                     float odd) {
    fill(self, WIDE);
    self->a[5][7] = odd;
    for (int i = 0; i < SIDE * TERMS; i++)
        self->b[i / TERMS][i % TERMS] = i / TERMS == i % TERMS;
    assert_ok(multiply(context, algorithm, GX_MATH_DEFAULT, self));
    for (int row = 0; row < SIDE; row++)
        assert_memory_equal(self->d[row], self->a[row], sizeof self->d[row]);
}

static void check_algorithm(gx_context *context, const char *algorithm, matrices *self) {
    print_message("%s\n", algorithm);
    for (distribution from = 0; from < DISTRIBUTION_COUNT; from++) {
        fill(self, from);
        assert_ok(multiply(context, algorithm, GX_MATH_DEFAULT, self));
        assert_no_worse_than_fma(self);
    }
    const float ordinary = 0x1.fffffep0F, largest = 0x1.fffffep127F, subnormal = 0x1.234p-135F;
    assert_identity_is_exact(context, algorithm, self, ordinary);
    assert_identity_is_exact(context, algorithm, self, largest);
    assert_identity_is_exact(context, algorithm, self, subnormal);
}

static bool is_ruled_out_by_fma(gx_context *context, const char *algorithm) {
    const gx_tensor square = matrix_of(NULL, GX_F32, SIDE, SIDE);
    const gx_gemm_desc desc = {
        .a = &square, .b = &square, .d = &square, .algorithm = algorithm, .math = GX_MATH_FMA};
    size_t bytes;
    gx_gemm_desc by_default = desc;
    by_default.math = GX_MATH_DEFAULT;
    return gx_gemm_workspace_size(context, &by_default, &bytes) == GX_OK &&
           gx_gemm_workspace_size(context, &desc, &bytes) == GX_ERROR_UNSUPPORTED;
}

static void tensor_cores_are_as_good_as_fma(NO_STATE) {
    target_list list = {0};
    targets_open(&list, GX_CUDA, NULL);
    matrices *self = allocate_or_exit(sizeof *self);
    int checked = 0;
    for (const target *on = list.targets; on < list.targets + list.count; on++) {
        const gx_algorithm_info *row;
        for (int i = 0; (row = gx_gemm_algorithm(on->context, i)); i++) {
            if (!is_ruled_out_by_fma(on->context, row->name))
                continue;
            check_algorithm(on->context, row->name, self);
            checked++;
        }
    }
    free(self);
    targets_close(&list);
    if (checked == 0)
        skip();
}

static void an_unknown_math_mode_is_named(void **state) {
    small_gemm *gemm = *state;
    gemm->desc.math = GX_MATH_FMA;
    assert_ok(small_gemm_run(gemm));
    gemm->desc.math = (gx_math)9;
    assert_invalid(small_gemm_run(gemm), "math: 9");
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(tensor_cores_are_as_good_as_fma),
                                       small_gemm_test(an_unknown_math_mode_is_named)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
