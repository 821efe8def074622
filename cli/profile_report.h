/* What `gemmex profile` prints for one type. */
#ifndef CLI_PROFILE_REPORT_H
#define CLI_PROFILE_REPORT_H

#include "digest.h"

typedef enum outcome { VERIFIED, INVALID, WRONG } outcome;

/* One algorithm's line. */
typedef struct entry {
    long double digest; /* this, the time and the error only if it is verified */
    double seconds, error;
    const char *name;
    gx_plan *plan;
    bool is_default;
    outcome outcome;
    char reason[512]; /* if it is not */
} entry;

typedef struct profile_report {
    const gemm_spec *spec;
    const gx_device_info *device;
    const fill *fill;
    bool with_digest;
    const entry *entries;
    int count;
} profile_report;

void print_profile_table(const profile_report *report);
void print_profile_json(const profile_report *report);

#endif
