#include "common/device.h"

#include "common/util.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

enum {
    MOST_THREADS = 1024,
    CACHES_TO_ROTATE = 3 /* replacement is not strictly by age, so one cache's worth is too few */
};

void device_parse(const char *text, gx_context_desc *desc) {
    static const char numbered[] = "cuda:";
    desc->device = strcmp(text, "cpu") == 0 ? GX_CPU : GX_CUDA;
    desc->ordinal = 0;
    if (strncmp(text, numbered, strlen(numbered)) == 0)
        desc->ordinal = (int)parse_integer("--device cuda:N", text + strlen(numbered), 0, INT_MAX);
    else if (desc->device == GX_CUDA && strcmp(text, "cuda") != 0)
        fatal(EXIT_BAD_INPUT, "--device: '%s' is not cpu, cuda or cuda:N", text);
}

void threads_parse(const char *text, gx_context_desc *desc) {
    desc->threads = (int)parse_integer("--threads", text, 1, MOST_THREADS);
}

device_name device_name_of(const gx_device_info *info) {
    device_name name = {"cpu"};
    if (info->device == GX_CUDA)
        snprintf(name.text, sizeof name.text, "cuda:%d", info->ordinal);
    return name;
}

gx_context *device_open(gx_context_desc desc) {
    gx_context *context = NULL;
    require_ok(gx_context_create(&desc, &context));
    return context;
}

int sets_to_rotate(const gx_device_info *device, int64_t set_bytes, int most) {
    if (device->device == GX_CPU)
        return 1;
    return 1 + (int)min64(CACHES_TO_ROTATE * device->cache_bytes / set_bytes, most - 1);
}

int algorithm_count(const gx_context *context) {
    int count = 0;
    while (gx_gemm_algorithm(context, count))
        count++;
    return count;
}

int pool_algorithm_count(const gx_context *context, gx_pool_pass pass) {
    int count = 0;
    while (gx_pool_algorithm(context, pass, count))
        count++;
    return count;
}
