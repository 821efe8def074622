#include "cases.h"

#include "common/random.h"
#include "common/util.h"
#include "models.h"

enum { LARGEST_DRAWN_SIZE = 8192, LARGEST_DRAWN_BATCH = 256, PEER_ALIGNMENT = 16 };

static const bench_shape cpu_shapes[] = {
    {3, 1024, 4096, 64}, {1, 2048, 2048, 2048}, {1, 1024, 1024, 1024}, {1, 128, 128, 128},
    {1, 5, 8, 16},       {1, 1, 4096, 4096},    {1, 16, 4096, 4096},   {1, 384, 3072, 768},
    {96, 128, 128, 64},  {4096, 16, 16, 16},    {1, 1023, 1025, 1027}, {1, 64, 64, 65536}};

static const bench_shape gpu_shapes[] = {
    {3, 1024, 4096, 64},   {1, 8192, 8192, 8192}, {1, 4096, 4096, 4096}, {1, 1024, 1024, 1024},
    {1, 5, 8, 16},         {1, 1, 4096, 4096},    {1, 16, 14336, 4096},  {1, 128, 4096, 4096},
    {1, 4096, 3072, 768},  {384, 128, 128, 64},   {65536, 16, 16, 16},   {1, 4095, 4097, 4099},
    {1, 4100, 4100, 4100}, {1, 2048, 50257, 768}, {1, 64, 64, 262144}};

/* Weights have k contiguous, and on the CPU they are packed. */
static const struct fused_case {
    gx_device device;
    const char *types, *epilogue;
    bench_shape shape;
} fused_cases[] = {{GX_CUDA, "i8:f16", "scales,bias,gelu", {1, 4096, 3072, 768}},
                   {GX_CUDA, "i8:f16", "scales,bias,gelu", {1, 4096, 4096, 4096}},
                   {GX_CUDA, "i8:f16", "scales,bias,gelu", {1, 32, 14336, 4096}},
                   {GX_CUDA, "f16", "add,relu,add,layernorm", {1, 16384, 768, 768}},
                   {GX_CUDA, "e4m3", "blocks", {1, 4096, 4096, 4096}},
                   {GX_CPU, "i8:f32", "bias,gelu", {3, 1024, 4096, 64}},
                   {GX_CPU, "i8:f32", "bias,gelu", {1, 1024, 1024, 1024}},
                   {GX_CPU, "i8:f32", "scales,bias", {1, 1024, 1024, 1024}},
                   {GX_CPU, "i8:f32", "scales,bias", {1, 2048, 2048, 2048}}};

static gemm_spec draw_spec(random_source *random) {
    gemm_spec spec = {.batch = 1};
    spec.m = random_log_between(random, 1, LARGEST_DRAWN_SIZE);
    spec.n = random_log_between(random, 1, LARGEST_DRAWN_SIZE);
    spec.k = random_log_between(random, 1, LARGEST_DRAWN_SIZE);
    /* A batch takes no more memory than the largest single problem. */
    const int64_t room = LARGEST_DRAWN_SIZE * (int64_t)LARGEST_DRAWN_SIZE /
                         max64(spec.m * spec.n, spec.k * max64(spec.m, spec.n));
    if (random_percent(random, 25))
        spec.batch = random_log_between(random, 1, min64(room, LARGEST_DRAWN_BATCH));
    spec.layout = gemm_layouts[random_between(random, 0, GEMM_LAYOUT_COUNT - 1)];
    if (random_percent(random, 50)) {
        spec.a_offset = (int)random_between(random, 0, PEER_ALIGNMENT - 1);
        spec.b_offset = (int)random_between(random, 0, PEER_ALIGNMENT - 1);
        spec.d_offset = (int)random_between(random, 0, PEER_ALIGNMENT - 1);
    }
    return spec;
}

static void add_case(case_list *list, gemm_spec sizes, const case_choice *choice,
                     bench_case group) {
    sizes.types = group.spec.types;
    sizes.epilogue = group.spec.epilogue;
    if (choice->layout.name)
        sizes.layout = choice->layout;
    list->cases[list->count++] = (bench_case){sizes, group.packed_b};
}

static void add_drawn(case_list *list, const case_choice *choice, bench_case group) {
    random_source random = {choice->seed};
    for (int i = 0; i < choice->random_count; i++)
        add_case(list, draw_spec(&random), choice, group);
}

/* Only weights are packed. */
static void add_models(case_list *list, const case_choice *choice, bench_case group) {
    gemm_spec specs[MOST_MODEL_PRODUCTS];
    const int count = list_model_products(choice->model_tokens, specs);
    for (int i = 0; i < count; i++)
        if (!group.packed_b || specs[i].batch == 1)
            add_case(list, specs[i], choice, group);
}

static void add_listed(case_list *list, const bench_shape *shapes, int shape_count,
                       const case_choice *choice, bench_case group) {
    /* Packing erases B's layout, so one layout stands for all. */
    const int layout_count = choice->layout.name || group.packed_b ? 1 : GEMM_LAYOUT_COUNT;
    for (const bench_shape *shape = shapes; shape < shapes + shape_count; shape++)
        for (int layout = 0; layout < layout_count; layout++)
            add_case(list,
                     (gemm_spec){shape->batch, shape->m, shape->n, shape->k,
                                 .layout = gemm_layouts[layout]},
                     choice, group);
}

static void add_group(case_list *list, gx_device device, const case_choice *choice,
                      bench_case group) {
    require_epilogue_for(&choice->epilogue, group.spec.types);
    group.spec.epilogue = choice->epilogue;
    if (choice->random_count > 0)
        add_drawn(list, choice, group);
    else if (choice->model_tokens > 0)
        add_models(list, choice, group);
    else if (choice->shape_count > 0)
        add_listed(list, choice->shapes, choice->shape_count, choice, group);
    else if (device == GX_CPU)
        add_listed(list, cpu_shapes, COUNT(cpu_shapes), choice, group);
    else
        add_listed(list, gpu_shapes, COUNT(gpu_shapes), choice, group);
}

static case_list list_fused(gx_device device) {
    case_list list = {0, allocate_or_exit(COUNT(fused_cases) * sizeof(bench_case))};
    const case_choice choice = {.layout = gemm_layout_parse("NT")};
    for (const struct fused_case *row = fused_cases; row < fused_cases + COUNT(fused_cases); row++)
        if (row->device == device)
            add_listed(&list, &row->shape, 1, &choice,
                       (bench_case){.spec.types = gemm_types_parse(row->types),
                                    .spec.epilogue = gemm_epilogue_parse(row->epilogue),
                                    .packed_b = device == GX_CPU});
    return list;
}

case_list list_cases(gx_device device, const case_choice *choice) {
    if (choice->fused)
        return list_fused(device);
    /* cuBLAS has no unsigned types and no packed B. */
    const bool on_cpu = device == GX_CPU;
    const gemm_type_list usual = gemm_type_list_parse(on_cpu ? "i8,u8i8" : "i8");
    const gemm_type_list *listed = choice->types.count > 0 ? &choice->types : &usual;
    const gemm_types *types = listed->types;
    const int type_count = listed->count;
    const size_t most_per_group = (size_t)max64(
        choice->random_count, max64(MOST_MODEL_PRODUCTS, (int64_t)MAX_SHAPES * GEMM_LAYOUT_COUNT));
    case_list list = {
        0, allocate_or_exit(2 * (size_t)type_count * most_per_group * sizeof(bench_case))};
    for (int type = 0; type < type_count; type++) {
        if (!on_cpu || !choice->only_packed)
            add_group(&list, device, choice, (bench_case){.spec.types = types[type]});
        if (on_cpu && !choice->only_plain)
            add_group(&list, device, choice,
                      (bench_case){.spec.types = types[type], .packed_b = true});
    }
    return list;
}

gemm_spec peer_spec(gemm_spec spec) {
    const gemm_types types = spec.types;
    if (gx_dtype_size(types.b) < gx_dtype_size(types.a))
        spec.types = gemm_types_of(types.a, types.a, types.d);
    return spec;
}

gemm_spec pad_spec(gemm_spec spec) {
    return (gemm_spec){.batch = spec.batch,
                       .m = round_up(spec.m, PEER_ALIGNMENT),
                       .n = round_up(spec.n, PEER_ALIGNMENT),
                       .k = round_up(spec.k, PEER_ALIGNMENT),
                       .types = spec.types,
                       .layout = spec.layout,
                       .epilogue = spec.epilogue};
}
