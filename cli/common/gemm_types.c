#include "common/gemm_types.h"

#include "common/gemm_spec.h"
#include "common/number.h"
#include "common/util.h"

#include <stdio.h>
#include <string.h>

static const gemm_types rounded[] = {{"tf32", GX_F32, GX_F32, GX_F32, GX_MATH_TF32},
                                     {"ctf32", GX_C64, GX_C64, GX_C64, GX_MATH_TF32}};

gx_dtype usual_output_dtype(gx_dtype a) {
    if (is_integer(a))
        return GX_I32;
    return gx_dtype_size(a) == 1 ? GX_BF16 : a;
}

gemm_types gemm_types_of(gx_dtype a, gx_dtype b, gx_dtype d) {
    gemm_types types = {.a = a, .b = b, .d = d};
    const bool usual = d == usual_output_dtype(a);
    snprintf(types.name, sizeof types.name, "%s%s%s%s", gx_dtype_name(a),
             a == b ? "" : gx_dtype_name(b), usual ? "" : ":", usual ? "" : gx_dtype_name(d));
    return types;
}

static gx_status validate(gemm_types types) {
    return validate_empty(&(gemm_spec){.types = types});
}

static bool converts_integers(gx_dtype a, gx_dtype d) {
    return is_integer(a) && d != GX_I32 && d != GX_I64;
}

gemm_type_list all_gemm_types(void) {
    gemm_type_list list = {0};
    for (int a = GX_I8; a < DTYPE_COUNT; a++)
        for (int b = GX_I8; b < DTYPE_COUNT; b++)
            for (int d = GX_I8; d < DTYPE_COUNT; d++)
                if (validate((gemm_types){.a = a, .b = b, .d = d}) == GX_OK &&
                    !converts_integers(a, d) && list.count < MAX_GEMM_TYPES - COUNT(rounded))
                    list.types[list.count++] = gemm_types_of(a, b, d);
    for (int i = 0; i < COUNT(rounded); i++)
        list.types[list.count++] = rounded[i];
    return list;
}

/* Steps past the dtype's name that `text` starts with, if there is one. None begins another. */
static gx_dtype take_dtype(const char **text) {
    for (int dtype = GX_I8; dtype < DTYPE_COUNT; dtype++) {
        const size_t length = strlen(gx_dtype_name(dtype));
        if (strncasecmp(*text, gx_dtype_name(dtype), length) == 0) {
            *text += length;
            return dtype;
        }
    }
    return GX_NO_DTYPE;
}

gx_dtype dtype_parse(const char *option, const char *text) {
    const char *rest = text;
    const gx_dtype dtype = take_dtype(&rest);
    if (dtype == GX_NO_DTYPE || *rest != '\0')
        fatal(EXIT_BAD_INPUT,
              "%s: '%s' is not i8, u8, i32, i64, e4m3, e5m2, f16, bf16, f32, f64, c64 or c128",
              option, text);
    return dtype;
}

gemm_types gemm_types_parse(const char *text) {
    for (int i = 0; i < COUNT(rounded); i++)
        if (strcasecmp(text, rounded[i].name) == 0)
            return rounded[i];
    const char *rest = text;
    const gx_dtype a = take_dtype(&rest), b = take_dtype(&rest);
    if (a == GX_NO_DTYPE || (*rest != '\0' && *rest != ':'))
        fatal(EXIT_BAD_INPUT,
              "--type: '%s' is not i8, u8, e4m3, e5m2, f16, bf16, tf32, f32, f64, ctf32, c64 or "
              "c128, nor a pair such as u8i8 or f16i8",
              text);
    const gemm_types types =
        gemm_types_of(a, b == GX_NO_DTYPE ? a : b,
                      *rest == ':' ? dtype_parse("--type", rest + 1) : usual_output_dtype(a));
    if (validate(types) != GX_OK)
        fatal(EXIT_BAD_INPUT, "--type: '%s': %s", text, gx_last_error());
    return types;
}

gemm_type_list gemm_type_list_parse(const char *text) {
    gemm_type_list list = {0};
    do {
        if (list.count == MAX_GEMM_TYPES)
            fatal(EXIT_BAD_INPUT, "--type: at most %d may be given", MAX_GEMM_TYPES);
        const size_t length = strcspn(text, ",");
        char name[64];
        snprintf(name, sizeof name, "%.*s", (int)length, text);
        list.types[list.count++] = gemm_types_parse(name);
        text += length;
    } while (*text++ == ',');
    return list;
}

bool algorithm_takes(gx_context *context, const char *algorithm, const gemm_types *types) {
    /* Large, tiny and batched, few rows, and deep: a row refuses most shapes if it is for one. */
    static const int64_t shapes[][4] = {
        {1, 512, 512, 512}, {64, 8, 8, 16}, {1, 1, 512, 512}, {1, 16, 16, 65536}};
    for (int i = 0; i < COUNT(shapes) * GEMM_LAYOUT_COUNT; i++) {
        const int64_t *shape = shapes[i / GEMM_LAYOUT_COUNT];
        const gemm_spec spec = {.batch = shape[0],
                                .m = shape[1],
                                .n = shape[2],
                                .k = shape[3],
                                .types = *types,
                                .layout = gemm_layouts[i % GEMM_LAYOUT_COUNT]};
        gemm_tensors tensors;
        gx_gemm_desc desc = gemm_spec_describe(&spec, &(gx_gemm_buffers){0}, &tensors);
        desc.algorithm = algorithm;
        size_t bytes;
        if (gx_gemm_workspace_size(context, &desc, &bytes) != GX_ERROR_UNSUPPORTED)
            return true;
    }
    return false;
}
