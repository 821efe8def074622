#ifndef BENCH_OPTIONS_H
#define BENCH_OPTIONS_H

#include "cases.h"

typedef struct bench_options {
    bool cpu, gpu;
    bool gpu_required; /* it was asked for by name */
    int ordinal;
    int threads; /* 0 for one thread and then two */
    case_choice cases;
    const char *csv_path;
} bench_options;

/* Exits on bad arguments, and after --help. */
bench_options parse_options(int argc, char **argv);

#endif
