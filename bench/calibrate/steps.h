#ifndef CALIBRATE_STEPS_H
#define CALIBRATE_STEPS_H

#include "timings.h"

/* Times `count` drawn problems on the first GPU, or the benchmark's list if that is 0. The
 * problems take turns at the types. */
void time_problems(const gemm_type_list *types, const gemm_epilogue *epilogue, int count,
                   uint64_t seed, FILE *output);

/* Adjusts `weights` until the estimates rank each problem's ways as their timings do. */
void fit_weights(const timed_problem *problems, int count, gxi_cuda_weights *weights);

#endif
