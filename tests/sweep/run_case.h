#ifndef SWEEP_RUN_CASE_H
#define SWEEP_RUN_CASE_H

#include "sweep/gemm_case.h"

typedef enum verdict { PASSED, REFUSED, FAILED, VERDICT_COUNT } verdict;

typedef struct case_result {
    verdict verdict;
    char why[1024]; /* unless it passed */
} case_result;

/* Runs a case and judges every byte of D's block. `description` is printed if the case crashes,
 * hangs or leaves the device unusable, each of which ends the process. */
case_result run_case(gx_context *context, const gemm_case *test, const char *description,
                     unsigned timeout_seconds);

#endif
