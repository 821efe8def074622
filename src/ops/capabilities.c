/* What a context can do. It is read off the tables, so a new row needs no edit here. */
#include "ops/capabilities.h"

#include "core/status.h"

#include <string.h>

/* Large enough that no row for skinny or tiny products takes it. */
#define PROBE_SIDE 512

/* The second part of an algorithm's name. */
static gxi_feature family_of(const char *algorithm) {
    const char *start = algorithm + strcspn(algorithm, ".") + 1;
    gxi_feature family;
    (void)snprintf(family.name, sizeof family.name, "%.*s", (int)strcspn(start, "."), start);
    return family;
}

static void add_feature(gx_context *context, const char *name) {
    if (gx_context_has_feature(context, name) || context->feature_count == GXI_MAX_FEATURES)
        return;
    gxi_feature *added = &context->features[context->feature_count++];
    (void)snprintf(added->name, sizeof added->name, "%s", name);
}

void gxi_list_features(gx_context *context) {
    const gxi_backend *backend = context->backend;
    for (int i = 0; backend->instruction_set && backend->instruction_set(context, i); i++)
        add_feature(context, backend->instruction_set(context, i));
    add_feature(context, context->info.isa);
    for (int i = 0; i < context->algorithm_count; i++)
        add_feature(context, family_of(context->algorithms[i]->info.name).name);
}

const char *gx_context_feature(const gx_context *context, int index) {
    if (!context || index < 0 || index >= context->feature_count)
        return NULL;
    return context->features[index].name;
}

int gx_context_has_feature(const gx_context *context, const char *name) {
    for (int i = 0; context && name && i < context->feature_count; i++)
        if (strcmp(context->features[i].name, name) == 0)
            return 1;
    return 0;
}

static gx_tensor probe_of(gx_dtype dtype) {
    return (gx_tensor){.dtype = dtype, .rank = 2, .shape = {PROBE_SIDE, PROBE_SIDE}};
}

gx_support gx_gemm_support(gx_context *context, gx_dtype a, gx_dtype b, gx_dtype d) {
    if (!context) {
        gxi_set_error("gx_gemm_support: context is NULL");
        return GX_SUPPORT_NONE;
    }
    const gx_tensor tensors[] = {probe_of(a), probe_of(b), probe_of(d)};
    const gx_gemm_desc product = {.a = &tensors[0], .b = &tensors[1], .d = &tensors[2]};
    const char *names[GX_MAX_ALGORITHMS];
    int count;
    if (gx_gemm_algorithms_for(context, &product, names, &count) != GX_OK || count == 0)
        return GX_SUPPORT_NONE;
    for (int i = 0; i < count; i++)
        if (strcmp(family_of(names[i]).name, "portable") != 0)
            return GX_SUPPORT_ACCELERATED;
    return GX_SUPPORT_PORTABLE;
}
