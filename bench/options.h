#ifndef BENCH_OPTIONS_H
#define BENCH_OPTIONS_H

#include "cases.h"

typedef struct bench_options {
    bool one_device;        /* the one below, and not every kind found */
    gx_context_desc device; /* with 0 threads for one and then two */
    case_choice cases;
    call_form form;
    int64_t quantized[2];  /* the rows and columns to quantize in place of any GEMM; else 0 */
    int pool_cases;        /* how many of pooling's, in place of all else */
    bool algorithms;       /* gemmex's fastest algorithm is the only peer */
    bool cblas;            /* gemmex is called through its drop-in, beside OpenBLAS */
    int race_milliseconds; /* 0 for the platform's */
    const char *csv_path;
} bench_options;

/* Exits on bad arguments, and after --help. */
bench_options parse_options(int argc, char **argv);

#endif
