/* What `gemmex profile gemm` prints for one type. */
#ifndef CLI_PROFILE_GEMM_REPORT_H
#define CLI_PROFILE_GEMM_REPORT_H

#include "digest.h"
#include "profile_entries.h"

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
