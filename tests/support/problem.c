#include "support/problem.h"

#include "common/shape.h"
#include "common/util.h"

#include <stdio.h>
#include <stdlib.h>

gemm_spec spec_of(int64_t batch, int64_t m, int64_t n, int64_t k, const char *layout) {
    return (gemm_spec){batch, m, n, k, gemm_types_parse("i8"), .layout = gemm_layout_parse(layout)};
}

size_t workspace_bound(const gx_tensor *a, const gx_tensor *b) {
    const size_t factors = (size_t)(element_count(a) + element_count(b)) * gx_dtype_size(a->dtype);
    const bool splits_in_three = a->dtype == GX_F32 || a->dtype == GX_C64;
    return factors + (splits_in_three ? factors / 2 : 0) + ((size_t)64 << 20);
}

problem *problem_create(const target *on, gemm_spec spec, const char *algorithm) {
    problem *self = allocate_or_exit(sizeof *self);
    *self = (problem){.on = on, .pool = {.context = on->context, .untimed = true}};
    workload_init_alone(&self->work, &self->pool, &spec);
    self->desc = gemm_spec_describe(&spec, &self->work.sets[0], &self->tensors);
    self->desc.algorithm = algorithm;
    const gx_status status = gx_gemm_plan(on->context, &self->desc, &self->plan);
    if (status == GX_ERROR_UNSUPPORTED && algorithm) {
        problem_destroy(self);
        return NULL;
    }
    require_ok(status);
    require_ok(gx_malloc(on->context, gx_plan_workspace_size(self->plan), &self->workspace));
    workload_spoil(&self->work);
    return self;
}

void problem_destroy(problem *self) {
    gx_free(self->on->context, self->workspace);
    gx_plan_destroy(self->plan);
    workload_pool_free(&self->pool);
    free(self);
}

gx_status problem_run_plan(const problem *self, gx_stream stream) {
    return gx_gemm_run(self->plan, &self->work.sets[0], self->workspace,
                       gx_plan_workspace_size(self->plan), stream);
}

bool problem_is_solved(const problem *self, gx_status status, gx_stream stream) {
    workload_verdict verdict = {0};
    if (status == GX_OK && gx_synchronize(self->on->context, stream) == GX_OK)
        verdict = workload_verify(&self->work);
    else
        snprintf(verdict.why, sizeof verdict.why, "%s", gx_last_error());
    if (verdict.right)
        workload_spoil(&self->work);
    else
        fprintf(stderr, "FAILED %s on %s, %s: %s\n", gx_plan_algorithm(self->plan), self->on->label,
                self->work.spec.types.name, verdict.why);
    return verdict.right;
}

gemm_spec in_first_types(const target *on, const char *algorithm, gemm_spec spec) {
    const gemm_type_list all = all_gemm_types();
    for (int i = 0; i < all.count; i++) {
        spec.types = all.types[i];
        if (algorithm_takes(on->context, algorithm, &spec.types))
            break;
    }
    spec.k = max64(spec.k / (int64_t)gx_dtype_size(spec.types.a), 1);
    return spec;
}

bool solves_spec(const target *on, const char *algorithm, const void *spec) {
    problem *self =
        problem_create(on, in_first_types(on, algorithm, *(const gemm_spec *)spec), algorithm);
    if (!self)
        return true;
    const bool solved = problem_is_solved(self, problem_run_plan(self, NULL), NULL);
    problem_destroy(self);
    return solved;
}
