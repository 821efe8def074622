#include "profile/report.h"

#include "common/device.h"
#include "common/util.h"
#include "profile/floor.h"

#include <math.h>
#include <stdio.h>

static const char *const outcome_names[] = {"verified", "invalid", "wrong"};

typedef struct report {
    const subject *problem;
    const gx_device_info *device;
    const char *call;
    entry_list list;
    double floor_seconds;
    bool is_first;
} report;

static void print_line(const report *self, const entry *line) {
    printf("%-34s ", line->name);
    if (line->outcome != VERIFIED) {
        printf("%12s %10s %8s %6s %11s  %s: %s", "-", "-", "-", "-", "-",
               outcome_names[line->outcome], line->reason);
    } else {
        printf("%12.3f ", line->seconds * 1e6);
        if (self->problem->operations > 0)
            printf("%10.1f ", self->problem->operations / line->seconds / 1e9);
        else
            printf("%10s ", "-");
        printf("%8.1f %5.0f%% %11zu  verified", self->problem->bytes / line->seconds / 1e9,
               100 * self->floor_seconds / line->seconds, gx_plan_workspace_size(line->plan));
        if (!isnan(line->error))
            printf(", error %.1e", line->error);
        if (line->digest[0])
            printf(", digest %s", line->digest);
    }
    puts(line->is_default ? " (default)" : "");
}

static void print_table(const report *self, const char *title) {
    printf("%s%s, on %s (%s)\n", self->is_first ? "" : "\n", title ? title : self->call,
           device_name_of(self->device).text, self->device->name);
    printf("%-34s %12s %10s %8s %6s %11s  %s\n", "algorithm", "us", "GOP/s", "GB/s", "floor",
           "workspace", "result");
    for (int i = 0; i < self->list.count; i++)
        print_line(self, &self->list.entries[i]);
}

static void write_entry(json_writer *json, const report *self, const entry *line) {
    json_string(json, "name", line->name);
    json_boolean(json, "default", line->is_default);
    json_string(json, "result", outcome_names[line->outcome]);
    if (line->outcome != VERIFIED) {
        json_string(json, "reason", line->reason);
        return;
    }
    json_number(json, "seconds", line->seconds);
    json_number(json, "bytes_per_second", self->problem->bytes / line->seconds);
    json_integer(json, "workspace_bytes", (int64_t)gx_plan_workspace_size(line->plan));
    if (self->problem->operations > 0)
        json_number(json, "operations_per_second", self->problem->operations / line->seconds);
    json_number(json, "floor_share", self->floor_seconds / line->seconds);
    if (!isnan(line->error))
        json_number(json, "error", line->error);
    if (line->digest[0]) /* a string, since it may be infinite or exceed 2^53 */
        json_string(json, "digest", line->digest);
}

static void print_json(const report *self, const report_details *details) {
    json_writer json = {0};
    json_open(&json, NULL, '{');
    if (details->write_fields)
        details->write_fields(&json, self->problem->work);
    json_string(&json, "call", self->call);
    json_string(&json, "device", device_name_of(self->device).text);
    json_string(&json, "hardware", self->device->name);
    json_open(&json, "algorithms", '[');
    for (int i = 0; i < self->list.count; i++) {
        json_open(&json, NULL, '{');
        write_entry(&json, self, &self->list.entries[i]);
        json_close(&json, '}');
    }
    json_close(&json, ']');
    json_close(&json, '}');
}

/* As RFC 4180 quotes it. */
static void print_cell(const char *text, char after) {
    putchar('"');
    for (; *text; putchar(*text++))
        if (*text == '"')
            putchar('"');
    printf("\"%c", after);
}

static void print_csv(const report *self) {
    if (self->is_first)
        puts("call,device,hardware,algorithm,default,result,seconds,operations_per_second,"
             "bytes_per_second,floor_share,workspace_bytes,digest,reason");
    for (const entry *line = self->list.entries; line < self->list.entries + self->list.count;
         line++) {
        print_cell(self->call, ',');
        printf("%s,", device_name_of(self->device).text);
        print_cell(self->device->name, ',');
        print_cell(line->name, ',');
        printf("%d,%s,", line->is_default, outcome_names[line->outcome]);
        if (line->outcome == VERIFIED)
            printf("%.6g,%.6g,%.6g,%.4g,%zu,%s,", line->seconds,
                   self->problem->operations / line->seconds, self->problem->bytes / line->seconds,
                   self->floor_seconds / line->seconds, gx_plan_workspace_size(line->plan),
                   line->digest);
        else
            fputs(",,,,,,", stdout);
        print_cell(line->reason, '\n');
    }
}

bool profile_and_report(const subject *problem, const run_options *options,
                        report_details details) {
    static int reports;
    char call[GX_CALL_TEXT_BYTES];
    require_ok(gx_call_text(&problem->call, call));
    const entry_list list = measure_entries(problem, options->algorithm);
    const report self = {
        problem, gx_context_info(problem->context), call, list, floor_of(problem), reports++ == 0};
    if (options->json)
        print_json(&self, &details);
    else if (options->csv)
        print_csv(&self);
    else
        print_table(&self, details.title);
    const bool passed = have_passed(list);
    free_entries(list);
    return passed;
}
