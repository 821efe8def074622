#include "profile/entries.h"

#include "common/device.h"
#include "common/gemm_types.h"

#include "common/util.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void reject_entry(entry *line, outcome why, const char *reason) {
    line->outcome = why;
    snprintf(line->reason, sizeof line->reason, "%s", reason);
}

/* With those that take the types and refuse the rest, whose reasons are worth showing. */
static int list_gemm_names(gx_context *context, const gx_gemm_desc *desc, const char **names) {
    int able, count;
    require_ok(gx_gemm_algorithms_for(context, desc, names, &able));
    count = able;
    for (int row = 0, next = 0; row < algorithm_count(context) && desc->b; row++) {
        const char *name = gx_gemm_algorithm(context, row)->name;
        const gemm_types types = {"", desc->a->dtype, desc->b->dtype, desc->d->dtype, desc->math};
        if (next < able && names[next] == name)
            next++;
        else if (algorithm_takes(context, name, &types))
            names[count++] = name;
    }
    return count;
}

static int list_names(const subject *problem, const char **names) {
    const gx_call *call = &problem->call;
    if (call->kind == GX_CALL_GEMM)
        return list_gemm_names(problem->context, &call->gemm, names);
    names[0] = "default"; /* a quantization has no others */
    if (call->kind >= GX_CALL_QUANTIZE)
        return 1;
    const gx_pool_pass pass = (gx_pool_pass)(call->kind - GX_CALL_MAX_POOL);
    for (int row = 0; row < pool_algorithm_count(problem->context, pass); row++)
        names[row] = gx_pool_algorithm(problem->context, pass, row)->name;
    return pool_algorithm_count(problem->context, pass);
}

/* In parallel, because a GPU compiles a kernel for each. */
static void plan_entries(const subject *problem, entry_list list) {
    gx_plan *default_plan = NULL;
    require_ok(problem->plan(problem->work, NULL, &default_plan));
#pragma omp parallel for schedule(dynamic)
    for (int i = 0; i < list.count; i++) {
        entry *line = &list.entries[i];
        line->is_default = strcmp(line->name, gx_plan_algorithm(default_plan)) == 0;
        const gx_status status = problem->plan(problem->work, line->name, &line->plan);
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
    if (one->outcome != VERIFIED || one->seconds == other->seconds)
        return strcmp(one->name, other->name);
    return one->seconds > other->seconds ? 1 : -1;
}

entry_list measure_entries(const subject *problem, const char *named) {
    const char *names[GX_MAX_ALGORITHMS] = {named};
    entry_list list = {
        named && problem->call.kind < GX_CALL_QUANTIZE ? 1 : list_names(problem, names), NULL};
    list.entries = allocate_or_exit((size_t)list.count * sizeof *list.entries);
    for (int i = 0; i < list.count; i++)
        list.entries[i] = (entry){.name = names[i], .error = NAN};
    if (problem->plan)
        plan_entries(problem, list);
    for (int i = 0; i < list.count; i++)
        if (list.entries[i].outcome == VERIFIED)
            problem->measure(problem->work, &list.entries[i]);
    qsort(list.entries, (size_t)list.count, sizeof *list.entries, compare_entries);
    return list;
}

bool have_passed(entry_list list) {
    return list.count > 0 && list.entries[0].outcome == VERIFIED &&
           list.entries[list.count - 1].outcome != WRONG;
}

void free_entries(entry_list list) {
    for (int i = 0; i < list.count; i++)
        gx_plan_destroy(list.entries[i].plan);
    free(list.entries);
}
