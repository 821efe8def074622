#include "support/targets.h"

#include "common/device.h"
#include "common/util.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const int two_threads[] = {2, 0};

/* NULL leaves the environment as the user set it. */
static const char *const isa_caps[] = {NULL,   "avx512vnni", "avx512", "avxvnni",
                                       "avx2", "dotprod",    "neon",   "portable"};
static const char *const sm_caps[] = {NULL, "80"};

int thinned(int count) {
    const char *text = getenv("GEMMEX_TEST_THINNING");
    const int divisor = text ? (int)parse_integer("GEMMEX_TEST_THINNING", text, 1, INT16_MAX) : 1;
    return (count + divisor - 1) / divisor;
}

static bool same_table(const gx_context *one, const gx_context *other) {
    const int count = algorithm_count(one);
    if (count != algorithm_count(other))
        return false;
    for (int i = 0; i < count; i++)
        if (strcmp(gx_gemm_algorithm(one, i)->name, gx_gemm_algorithm(other, i)->name) != 0)
            return false;
    return true;
}

static gx_context *open_capped(const gx_context_desc *desc, const char *cap) {
    const char *variable = desc->device == GX_CPU ? "GEMMEX_MAX_ISA" : "GEMMEX_MAX_SM";
    /* A cap that the user set, say for an emulator, stands in for all of ours. */
    const bool ours = cap && !getenv(variable);
    if (ours)
        setenv(variable, cap, 1);
    gx_context *context = device_open(*desc);
    if (ours)
        unsetenv(variable);
    return context;
}

static void append(target_list *list, gx_context *context, int threads, int fuller) {
    if (list->count == MAX_TARGETS)
        fatal(EXIT_FAILURE, "there are more than %d targets", MAX_TARGETS);
    target *added = &list->targets[list->count++];
    const gx_device_info *info = gx_context_info(context);
    added->context = context;
    added->fuller = info->device == GX_CPU ? fuller : 0;
    if (info->device == GX_CPU)
        snprintf(added->label, sizeof added->label, "cpu/%s/%d-thread", info->isa, threads);
    else
        snprintf(added->label, sizeof added->label, "%s/%s", device_name_of(info).text, info->isa);
}

static void open_each_table(target_list *list, gx_context_desc desc, const char *const *caps,
                            int cap_count) {
    const int first = list->count;
    for (int cap = 0; cap < cap_count; cap++) {
        gx_context *context = open_capped(&desc, caps[cap]);
        bool seen = false;
        for (int i = first; i < list->count; i++)
            seen |= same_table(context, list->targets[i].context);
        if (seen)
            gx_context_destroy(context);
        else
            append(list, context, desc.threads, list->count - first);
    }
}

void targets_open(target_list *list, gx_device device, const int *thread_counts) {
    if (device == GX_CPU) {
        for (const int *threads = thread_counts; *threads; threads++)
            open_each_table(list, (gx_context_desc){.threads = *threads}, isa_caps,
                            COUNT(isa_caps));
        return;
    }
    int count = 0;
    if (gx_device_count(device, &count) != GX_OK)
        return;
    for (int ordinal = 0; ordinal < count; ordinal++)
        open_each_table(list, (gx_context_desc){.device = device, .ordinal = ordinal}, sm_caps,
                        COUNT(sm_caps));
}

void targets_close(target_list *list) {
    while (list->count > 0)
        gx_context_destroy(list->targets[--list->count].context);
}

static const char *name_at(const target *on, int index) {
    const gx_algorithm_info *algorithm = gx_gemm_algorithm(on->context, index);
    return algorithm ? algorithm->name : NULL;
}

bool repeats_row(const target *on, const char *name) {
    bool found = false;
    for (const target *other = on - on->fuller; name && other < on; other++) {
        for (int i = 0; name_at(other, i); i++)
            found |= strcmp(name_at(other, i), name) == 0;
        for (gx_pool_pass pass = GX_POOL_FORWARD; pass <= GX_POOL_BACKWARD; pass++)
            for (int i = 0; gx_pool_algorithm(other->context, pass, i); i++)
                found |= strcmp(gx_pool_algorithm(other->context, pass, i)->name, name) == 0;
    }
    return found;
}

int count_failures(const target_list *list, algorithm_check check, const void *closure) {
    int failures = 0;
    for (const target *on = list->targets; on < list->targets + list->count; on++) {
        const bool compiles = gx_context_info(on->context)->device != GX_CPU;
        const int count = algorithm_count(on->context);
        /* Two loops, because even an inactive region would make the CPU's own a nested one. */
        if (compiles) {
#pragma omp parallel for schedule(dynamic) reduction(+ : failures)
            for (int i = 0; i <= count; i++)
                failures += !check(on, name_at(on, i), closure);
        } else {
            for (int i = 0; i <= count; i++)
                failures += !repeats_row(on, name_at(on, i)) && !check(on, name_at(on, i), closure);
        }
    }
    return failures;
}
