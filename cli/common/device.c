#include "common/device.h"

#include "common/util.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

gx_context_desc device_parse(const char *text) {
    static const char numbered[] = "cuda:";
    if (strcmp(text, "cpu") == 0)
        return (gx_context_desc){.device = GX_CPU};
    if (strcmp(text, "cuda") == 0)
        return (gx_context_desc){.device = GX_CUDA};
    if (strncmp(text, numbered, strlen(numbered)) != 0)
        fatal(EXIT_BAD_INPUT, "--device: '%s' is not cpu, cuda or cuda:N", text);
    const int64_t ordinal = parse_integer("--device cuda:N", text + strlen(numbered), 0, INT_MAX);
    return (gx_context_desc){.device = GX_CUDA, .ordinal = (int)ordinal};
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
