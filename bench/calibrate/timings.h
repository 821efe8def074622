/* Timings of every way to run some problems on one GPU, and the text file that holds them. */
#ifndef CALIBRATE_TIMINGS_H
#define CALIBRATE_TIMINGS_H

#include "common/gemm_spec.h"
#include "cuda/gemm_driver.h"

#include <stdio.h>

#define MAX_TIMED_WAYS (GXI_MAX_ALGORITHMS * GXI_CUDA_MAX_WAYS)

typedef struct timed_way {
    const gxi_gemm_algorithm *algorithm;
    gxi_cuda_way way;
    double seconds;
} timed_way;

typedef struct timed_problem {
    gemm_spec spec;
    gxi_gemm_problem problem;
    gxi_cuda_device device; /* only what the cost model reads */
    int count;
    timed_way ways[MAX_TIMED_WAYS];
} timed_problem;

void write_timings(FILE *file, const timed_problem *timed);

/* False at the end of the file. Exits if the text is not what write_timings wrote. */
bool read_timings(FILE *file, timed_problem *timed);

/* The cost model's seconds for each way, under these weights. */
void estimate_ways(const timed_problem *timed, const gxi_cuda_weights *weights, double *seconds);

#endif
