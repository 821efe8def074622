#include "profile_gemm_report.h"

#include "common/device.h"

#include <inttypes.h>
#include <stdio.h>

typedef struct digest_text {
    char text[40];
} digest_text;

/* Enough digits for any 64-bit integer. */
static digest_text digest_text_of(const entry *line) {
    digest_text digest;
    snprintf(digest.text, sizeof digest.text, "%.20Lg", line->digest);
    return digest;
}

static bool has_error(const profile_report *report) {
    return has_error_in_norm(report->spec) && !report->fill->pattern;
}

static void print_line(const profile_report *report, const entry *line) {
    printf("%-34s ", line->name);
    if (line->outcome != VERIFIED) {
        printf("%12s %10s %8s %11s  ", "-", "-", "-", "-");
        print_outcome(line);
    } else {
        printf("%12.3f %10.1f %8.1f %11zu  ", line->seconds * 1e6,
               gemm_spec_operations(report->spec) / line->seconds / 1e9,
               gemm_spec_bytes(report->spec) / line->seconds / 1e9,
               gx_plan_workspace_size(line->plan));
        print_outcome(line);
        if (has_error(report))
            printf(", error %.1e", line->error);
        if (report->with_digest)
            printf(", digest %s", digest_text_of(line).text);
    }
    puts(line->is_default ? " (default)" : "");
}

void print_profile_table(const profile_report *report) {
    const gemm_spec *spec = report->spec;
    printf("gemm %s, batch %" PRId64 ", m %" PRId64 ", n %" PRId64 ", k %" PRId64 ", %s, ",
           spec->types.name, spec->batch, spec->m, spec->n, spec->k, spec->layout.name);
    if (has_epilogue(&spec->epilogue))
        printf("with %s, ", spec->epilogue.name);
    if (report->fill->pattern)
        printf("%s, ", report->fill->name);
    printf("on %s (%s)\n", device_name_of(report->device).text, report->device->name);
    printf("%-34s %12s %10s %8s %11s  %s\n", "algorithm", "us", "GOP/s", "GB/s", "workspace",
           "result");
    for (int i = 0; i < report->count; i++)
        print_line(report, &report->entries[i]);
}

static void write_entry(json_writer *json, const profile_report *report, const entry *line) {
    open_entry(json, line, gemm_spec_bytes(report->spec));
    if (line->outcome == VERIFIED) {
        json_number(json, "operations_per_second",
                    gemm_spec_operations(report->spec) / line->seconds);
        if (has_error(report))
            json_number(json, "error", line->error);
        if (report->with_digest) /* a string, since it may be infinite or exceed 2^53 */
            json_string(json, "digest", digest_text_of(line).text);
    }
    json_close(json, '}');
}

void print_profile_json(const profile_report *report) {
    const gemm_spec *spec = report->spec;
    json_writer json = {0};
    json_open(&json, NULL, '{');
    json_string(&json, "operation", "gemm");
    json_string(&json, "type", spec->types.name);
    json_integer(&json, "batch", spec->batch);
    json_integer(&json, "m", spec->m);
    json_integer(&json, "n", spec->n);
    json_integer(&json, "k", spec->k);
    json_string(&json, "layout", spec->layout.name);
    json_string(&json, "epilogue", spec->epilogue.name);
    json_string(&json, "device", device_name_of(report->device).text);
    json_string(&json, "hardware", report->device->name);
    json_string(&json, "fill", report->fill->name);
    json_open(&json, "algorithms", '[');
    for (int i = 0; i < report->count; i++)
        write_entry(&json, report, &report->entries[i]);
    json_close(&json, ']');
    json_close(&json, '}');
}
