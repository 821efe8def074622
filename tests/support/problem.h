/* A dense random GEMM on one target, for tests of how calls are made and not of their shapes. */
#ifndef SUPPORT_PROBLEM_H
#define SUPPORT_PROBLEM_H

#include "common/workload.h"
#include "support/targets.h"

/* It points into itself, so it cannot be copied. */
typedef struct problem {
    const target *on;
    workload_pool pool;
    workload work;
    gemm_tensors tensors;
    gx_gemm_desc desc;
    gx_plan *plan;
    void *workspace;
} problem;

/* Of i8. */
gemm_spec spec_of(int64_t batch, int64_t m, int64_t n, int64_t k, const char *layout);

/* The most workspace that the library may ask for: A plus B in A's dtype, half as much again where
 * they may become three bf16 parts, and 64 MiB. */
size_t workspace_bound(const gx_tensor *a, const gx_tensor *b);

/* NULL if an algorithm that was named refuses the problem. Any other failure exits. */
problem *problem_create(const target *on, gemm_spec spec, const char *algorithm);
void problem_destroy(problem *self);

gx_status problem_run_plan(const problem *self, gx_stream stream);

/* Whether `status` is GX_OK and D is right; it prints why if not. It then spoils D again. */
bool problem_is_solved(const problem *self, gx_status status, gx_stream stream);

/* `spec` in the first types that the algorithm takes, so that a test of each leaves none out. Its
 * k counts bytes, which keeps the work about the same. */
gemm_spec in_first_types(const target *on, const char *algorithm, gemm_spec spec);

/* An algorithm_check that runs the gemm_spec in `spec` once, in those types, through a plan. */
bool solves_spec(const target *on, const char *algorithm, const void *spec);

#endif
