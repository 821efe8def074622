/* The table on stdout, and the same figures as CSV. */
#ifndef BENCH_REPORT_H
#define BENCH_REPORT_H

#include "measure.h"

#include <stdio.h>

/* The hardware, the libraries' versions and the floors. */
void report_device(const bench_device *device);

/* A group is a run of cases with the same types and form of B. */
void report_group_start(const bench_device *device, const bench_case *first);
void report_case(const bench_device *device, const case_result *result);
void report_group_end(const bench_device *device, const case_result *results, int count);

void csv_header(FILE *csv);
/* A row for gemmex, and one for each peer. */
void csv_case(FILE *csv, const bench_device *device, const case_result *result);

#endif
