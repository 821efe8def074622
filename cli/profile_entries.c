#include "profile_entries.h"

#include "common/util.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *const outcome_names[] = {"verified", "invalid", "wrong"};

void reject_entry(entry *line, outcome why, const char *reason) {
    line->outcome = why;
    snprintf(line->reason, sizeof line->reason, "%s", reason);
}

/* In parallel, because a GPU compiles a kernel for each. */
void plan_entries(entry *entries, int count, entry_planner plan, const void *work) {
    gx_plan *default_plan = NULL;
    require_ok(plan(work, NULL, &default_plan));
#pragma omp parallel for schedule(dynamic)
    for (int i = 0; i < count; i++) {
        entry *line = &entries[i];
        line->is_default = strcmp(line->name, gx_plan_algorithm(default_plan)) == 0;
        const gx_status status = plan(work, line->name, &line->plan);
        if (status == GX_ERROR_INVALID_ARGUMENT) /* there is no algorithm of that name */
            require_ok(status);
        if (status != GX_OK)
            reject_entry(line, INVALID, gx_last_error());
    }
    gx_plan_destroy(default_plan);
}

static int compare_entries(const void *first, const void *second) {
    const entry *one = first, *other = second;
    if (one->outcome != other->outcome)
        return (int)one->outcome - (int)other->outcome;
    if (one->outcome != VERIFIED)
        return strcmp(one->name, other->name);
    return (one->seconds > other->seconds) - (one->seconds < other->seconds);
}

bool rank_entries(entry *entries, int count) {
    qsort(entries, (size_t)count, sizeof *entries, compare_entries);
    return count > 0 && entries[0].outcome == VERIFIED && entries[count - 1].outcome != WRONG;
}

void free_entries(entry *entries, int count) {
    for (int i = 0; i < count; i++)
        gx_plan_destroy(entries[i].plan);
    free(entries);
}

void print_outcome(const entry *line) {
    printf("%s%s%s", outcome_names[line->outcome], line->outcome == VERIFIED ? "" : ": ",
           line->reason);
}

void open_entry(json_writer *json, const entry *line, double bytes) {
    json_open(json, NULL, '{');
    json_string(json, "name", line->name);
    json_boolean(json, "default", line->is_default);
    json_string(json, "result", outcome_names[line->outcome]);
    if (line->outcome != VERIFIED) {
        json_string(json, "reason", line->reason);
        return;
    }
    json_number(json, "seconds", line->seconds);
    json_number(json, "bytes_per_second", bytes / line->seconds);
    json_integer(json, "workspace_bytes", (int64_t)gx_plan_workspace_size(line->plan));
}
