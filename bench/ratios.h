/* A summary of how many times faster than its peer gemmex was, over some cases. */
#ifndef BENCH_RATIOS_H
#define BENCH_RATIOS_H

/* It starts as zeros. */
typedef struct ratios {
    int count, losses, cliffs;
    double log_sum, worst;
    char worst_case[200];
} ratios;

void ratios_add(ratios *all, double ratio, const char *case_name);

/* One line, unless there were no cases. */
void ratios_print(const ratios *all, const char *prefix);

#endif
