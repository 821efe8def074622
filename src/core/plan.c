#include "core/plan.h"

#include "core/host_memory.h"

#include <stdio.h>
#include <string.h>

gx_status gxi_keep_plan(const gx_context *context, const gx_plan *head, size_t bytes,
                        gx_plan **kept) {
    const gx_status status = gxi_allocate(&context->allocator, bytes, "a plan", (void **)kept);
    if (status != GX_OK) {
        gxi_release(&context->allocator, head->log_line);
        return status;
    }
    memcpy(*kept, head, bytes);
    (*kept)->allocator = context->allocator;
    return GX_OK;
}

gx_status gxi_find_row(const gx_algorithm_info *const *rows, int count, const char *name,
                       int *index) {
    for (*index = 0; *index < count; ++*index)
        if (strcmp(rows[*index]->name, name) == 0)
            return GX_OK;
    char names[800] = "";
    size_t used = 0;
    for (int i = 0; i < count && used < sizeof names; i++)
        used += (size_t)snprintf(names + used, sizeof names - used, "%s%s", i ? ", " : "",
                                 rows[i]->name);
    return GXI_INVALID("algorithm: this device has none named \"%.100s\"; it has %s", name, names);
}

void gx_plan_destroy(gx_plan *plan) {
    if (!plan)
        return;
    gxi_release(&plan->allocator, plan->log_line);
    gxi_release(&plan->allocator, plan);
}

const char *gx_plan_algorithm(const gx_plan *plan) {
    return plan && plan->algorithm ? plan->algorithm->name : "none";
}

size_t gx_plan_workspace_size(const gx_plan *plan) {
    return plan ? gxi_with_room_to_align(plan->workspace_bytes) : 0;
}
