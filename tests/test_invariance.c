/* Under the batch-invariant flag, a row has the same bits however it is computed. */
#include "common/device.h"
#include "common/shape.h"
#include "common/util.h"
#include "support/problem.h"
#include "support/testing.h"

#include <stdio.h>
#include <stdlib.h>

enum { ROWS = 150 };

/* Some rows of A, as `batch` matrices of `m`. Every other row keeps a batch from being folded. */
typedef struct selection {
    int64_t first, batch, m, batch_rows;
    bool column_major_d, packed_b;
} selection;

static const selection all_rows = {0, 1, ROWS, 0, false, false};

typedef struct subject {
    const target *on;
    workload work;
    unsigned char *right; /* D, with all rows at once */
} subject;

/* The rows, one after another, to be released with free; NULL if a named algorithm refuses. */
static unsigned char *compute(const subject *self, selection rows, const char *algorithm) {
    gx_context *context = self->on->context;
    gemm_tensors given;
    gx_gemm_desc desc = gemm_spec_describe(&self->work.spec, &self->work.sets[0], &given);
    desc.algorithm = algorithm;
    desc.batch_invariant = true;
    gx_tensor *a = &given.a, *d = &given.d;
    require_ok(gx_tensor_resolve(a, a));
    a->data = (char *)a->data + rows.first * a->strides[1] * (int64_t)gx_dtype_size(a->dtype);
    a->strides[0] = rows.batch_rows * a->strides[1];
    a->shape[0] = d->shape[0] = rows.batch;
    a->shape[1] = d->shape[1] = rows.m;
    d->layout = rows.column_major_d ? GX_COLUMN_MAJOR : GX_ROW_MAJOR;
    const size_t bytes = dense_bytes(d), size = gx_dtype_size(d->dtype);
    require_ok(gx_malloc(context, bytes, &d->data));
    gx_packed *packed = NULL;
    if (rows.packed_b) {
        require_ok(gx_pack_b(context, desc.b, NULL, &packed));
        desc.b = NULL;
        desc.packed_b = packed;
    }
    const gx_status status = gx_gemm(context, &desc, NULL);
    unsigned char *ordered = NULL;
    if (status != GX_ERROR_UNSUPPORTED || !algorithm) {
        require_ok(status);
        gx_tensor host;
        require_ok(gx_tensor_resolve(d, &host));
        host.data = allocate_or_exit(bytes);
        require_ok(gx_copy_to_host(context, host.data, d->data, bytes));
        ordered = allocate_or_exit(bytes);
        for (size_t i = 0; i < bytes / size; i++)
            memcpy(ordered + i * size, element_at(&host, (int64_t)i), size);
        free(host.data);
    }
    gx_packed_destroy(packed);
    gx_free(context, d->data);
    return ordered;
}

static bool agrees(const subject *self, selection rows, const char *algorithm) {
    const gemm_spec *spec = &self->work.spec;
    const size_t row_bytes = (size_t)spec->n * gx_dtype_size(spec->types.d);
    unsigned char *found = compute(self, rows, algorithm);
    bool same = true;
    for (int64_t i = 0; found && i < rows.batch * rows.m; i++) {
        const int64_t row = rows.first + i / rows.m * rows.batch_rows + i % rows.m;
        same &= !memcmp(found + (size_t)i * row_bytes, self->right + (size_t)row * row_bytes,
                        row_bytes);
    }
    free(found);
    if (!same)
        print_error("%s on %s gives other bits for %s %s %s, from row %d\n",
                    algorithm ? algorithm : "the default", self->on->label, spec->types.name,
                    tuple_text_of((int64_t[]){rows.batch, rows.m, spec->n, spec->k}, 4).text,
                    spec->layout.name, (int)rows.first);
    return same;
}

static bool is_right(const subject *self) {
    const gemm_spec *spec = &self->work.spec;
    require_ok(gx_copy_to_device(self->on->context, self->work.sets[0].d, self->right,
                                 (size_t)(ROWS * spec->n) * gx_dtype_size(spec->types.d)));
    const workload_verdict verdict = workload_verify(&self->work);
    if (!verdict.right)
        print_error("%s on %s: %s\n", spec->types.name, self->on->label, verdict.why);
    return verdict.right;
}

static int count_disagreements(const target *on, gemm_spec spec, bool every_algorithm) {
    static const selection parts[] = {{7, 1, 1, 0, false, false},
                                      {3, 1, 5, 0, false, true},
                                      {16, 1, 33, 0, true, false},
                                      {1, 40, 1, 2, false, false},
                                      {0, 12, 8, 12, false, false}};
    workload_pool pool = {.context = on->context, .untimed = true};
    subject *self = allocate_or_exit(sizeof *self);
    self->on = on;
    workload_init_alone(&self->work, &pool, &spec);
    self->right = compute(self, all_rows, NULL);
    int failures = !is_right(self);
    for (int i = 0; i < COUNT(parts); i++)
        failures += !agrees(self, parts[i], NULL);
    for (int i = 0; every_algorithm && i < algorithm_count(on->context); i++)
        failures += !agrees(self, (selection){8, 1, 24, 0, false, false},
                            gx_gemm_algorithm(on->context, i)->name);
    free(self->right);
    free(self);
    workload_pool_free(&pool);
    return failures;
}

static void check_device(gx_device device) {
    /* A narrow D would round most differences away. */
    const gemm_type_list types =
        gemm_type_list_parse("f32,f64,c64,c128,f16:f32,bf16:f32,f16i8:f32,bf16e4m3:f32,e4m3:f32");
    const gemm_spec specs[] = {spec_of(1, ROWS, 80, 4400, "NN"), spec_of(1, ROWS, 13, 15, "TN"),
                               spec_of(1, ROWS, 200, 2101, "NT")};
    target_list list = {0};
    targets_open(&list, device, two_threads);
    if (list.count == 0)
        skip();
    int failures = 0;
    /* A GPU compiles for each, on all cores. */
#pragma omp parallel for schedule(dynamic) reduction(+ : failures) if (device != GX_CPU)
    for (int i = 0; i < list.count * COUNT(specs) * types.count; i++) {
        gemm_spec spec = specs[i / types.count % COUNT(specs)];
        spec.types = types.types[i % types.count];
        failures += count_disagreements(&list.targets[i / types.count / COUNT(specs)], spec,
                                        device == GX_CPU || spec.k == specs[0].k);
    }
    targets_close(&list);
    assert_int_equal(failures, 0);
}

static void rows_keep_their_bits_on_the_cpu(NO_STATE) {
    check_device(GX_CPU);
}

static void rows_keep_their_bits_on_a_gpu(NO_STATE) {
    check_device(GX_CUDA);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(rows_keep_their_bits_on_the_cpu),
                                       cmocka_unit_test(rows_keep_their_bits_on_a_gpu)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
