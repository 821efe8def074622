/* gemmex info: the devices, their algorithms, and why a device is missing. */
#include "commands.h"
#include "common/device.h"
#include "common/gemm_types.h"
#include "common/pool_spec.h"
#include "common/util.h"
#include "formats/json.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>

static const char usage[] =
    "usage: gemmex info [options]\n"
    "Lists each device with its features, types and algorithms, or says why\n"
    "there is no GPU.\n"
    "  --device cpu|cuda[:N]   only this device; fail if it is missing\n"
    "  --json                  print JSON\n"
    "example: gemmex info --device cuda\n";

static const char *const support_names[] = {
    [GX_SUPPORT_PORTABLE] = "portable", [GX_SUPPORT_ACCELERATED] = "accelerated"};

/* The pairs of factors with this support, each with its usual D. */
static gemm_type_list types_with(gx_context *context, gx_support support) {
    const gemm_type_list all = all_gemm_types();
    gemm_type_list found = {0};
    for (const gemm_types *types = all.types; types < all.types + all.count; types++)
        if (types->d == usual_output_dtype(types->a) && types->math == GX_MATH_DEFAULT &&
            gx_gemm_support(context, types->a, types->b, types->d) == support)
            found.types[found.count++] = *types;
    return found;
}

static void print_capabilities(gx_context *context) {
    printf("  features:");
    for (int i = 0; gx_context_feature(context, i); i++)
        printf(" %s", gx_context_feature(context, i));
    for (gx_support support = GX_SUPPORT_ACCELERATED; support != GX_SUPPORT_NONE; support--) {
        const gemm_type_list list = types_with(context, support);
        if (list.count > 0)
            printf("\n  %s types:", support_names[support]);
        for (int i = 0; i < list.count; i++)
            printf(" %s", list.types[i].name);
    }
    printf("\n");
}

static void write_capabilities(json_writer *json, gx_context *context) {
    json_open(json, "features", '[');
    for (int i = 0; gx_context_feature(context, i); i++)
        json_string(json, NULL, gx_context_feature(context, i));
    json_close(json, ']');
    json_open(json, "types", '{');
    for (gx_support support = GX_SUPPORT_ACCELERATED; support != GX_SUPPORT_NONE; support--) {
        const gemm_type_list list = types_with(context, support);
        json_open(json, support_names[support], '[');
        for (int i = 0; i < list.count; i++)
            json_string(json, NULL, list.types[i].name);
        json_close(json, ']');
    }
    json_close(json, '}');
}

static void print_device(gx_context *context) {
    const gx_device_info *info = gx_context_info(context);
    printf("\n%s: %s\n  %s, %d %s, %.1f GiB of memory, %.1f MiB of cache\n",
           device_name_of(info).text, info->name, info->isa, info->processors,
           info->device == GX_CPU ? "thread(s)" : "multiprocessors",
           (double)info->memory_bytes / (1 << 30), (double)info->cache_bytes / (1 << 20));
    print_capabilities(context);
    for (int i = 0; i < algorithm_count(context); i++) {
        const gx_algorithm_info *algorithm = gx_gemm_algorithm(context, i);
        printf("  %-34s tile %d x %d x %d\n", algorithm->name, algorithm->tile_m, algorithm->tile_n,
               algorithm->tile_k);
    }
    for (gx_pool_pass pass = GX_POOL_FORWARD; pass <= GX_POOL_BACKWARD; pass++)
        for (int i = 0; i < pool_algorithm_count(context, pass); i++)
            printf("  %-34s max pooling, %s\n", gx_pool_algorithm(context, pass, i)->name,
                   pool_pass_name(pass));
}

static void write_device(json_writer *json, gx_context *context) {
    const gx_device_info *info = gx_context_info(context);
    json_open(json, NULL, '{');
    json_string(json, "device", device_name_of(info).text);
    json_string(json, "name", info->name);
    json_string(json, "isa", info->isa);
    json_integer(json, "processors", info->processors);
    json_integer(json, "memory_bytes", info->memory_bytes);
    json_integer(json, "cache_bytes", info->cache_bytes);
    write_capabilities(json, context);
    json_open(json, "algorithms", '[');
    for (int i = 0; i < algorithm_count(context); i++) {
        const gx_algorithm_info *algorithm = gx_gemm_algorithm(context, i);
        const int64_t tile[] = {algorithm->tile_m, algorithm->tile_n, algorithm->tile_k};
        json_open(json, NULL, '{');
        json_string(json, "name", algorithm->name);
        json_integers(json, "tile", tile, COUNT(tile));
        json_close(json, '}');
    }
    json_close(json, ']');
    json_open(json, "pool_algorithms", '[');
    for (gx_pool_pass pass = GX_POOL_FORWARD; pass <= GX_POOL_BACKWARD; pass++) {
        for (int i = 0; i < pool_algorithm_count(context, pass); i++) {
            json_open(json, NULL, '{');
            json_string(json, "name", gx_pool_algorithm(context, pass, i)->name);
            json_string(json, "pass", pool_pass_name(pass));
            json_close(json, '}');
        }
    }
    json_close(json, ']');
    json_close(json, '}');
}

/* `json` is NULL for text, here and below. */
static void show_device(json_writer *json, gx_context *context) {
    if (json)
        write_device(json, context);
    else
        print_device(context);
    gx_context_destroy(context);
}

static void show_missing(json_writer *json, device_name name) {
    if (!json) {
        printf("\n%s: not available: %s\n", name.text, gx_last_error());
        return;
    }
    json_open(json, NULL, '{');
    json_string(json, "device", name.text);
    json_string(json, "error", gx_last_error());
    json_close(json, '}');
}

static void show_gpus(json_writer *json) {
    int count = 0;
    if (gx_device_count(GX_CUDA, &count) != GX_OK)
        show_missing(json, (device_name){"cuda"});
    for (int ordinal = 0; ordinal < count; ordinal++) {
        gx_context *context = NULL;
        if (gx_context_create(&(gx_context_desc){.device = GX_CUDA, .ordinal = ordinal},
                              &context) == GX_OK)
            show_device(json, context);
        else
            show_missing(json,
                         device_name_of(&(gx_device_info){.device = GX_CUDA, .ordinal = ordinal}));
    }
}

int info_command(int argc, char **argv) {
    static const struct option known[] = {{"device", required_argument, NULL, 'd'},
                                          {"json", no_argument, NULL, 'j'},
                                          {"help", no_argument, NULL, 'h'},
                                          {0}};
    json_writer writer = {0}, *json = NULL;
    gx_context_desc first = {.device = GX_CPU};
    bool only_first = false;
    for (int option; (option = getopt_long(argc, argv, "h", known, NULL)) != -1;) {
        if (option == 'd') {
            device_parse(optarg, &first);
            only_first = true;
        } else if (option == 'j') {
            json = &writer;
        } else {
            exit_with_usage(usage, option == 'h');
        }
    }
    reject_extra_arguments(argc, argv, optind);

    gx_context *context = device_open(first);
    if (json) {
        json_open(json, NULL, '{');
        json_string(json, "version", gx_version());
        json_open(json, "devices", '[');
    } else {
        printf("gemmex %s\n", gx_version());
    }
    show_device(json, context);
    if (!only_first)
        show_gpus(json);
    if (json) {
        json_close(json, ']');
        json_close(json, '}');
    }
    return EXIT_SUCCESS;
}
