#include "pool_cases.h"

#include "common/util.h"

enum { MOST_DRAWN_ELEMENTS = 1 << 25 };

/* The shape is a GPU's; the CPU takes a quarter of the batch. Every axis has the same window. */
static const struct pool_case {
    gx_dtype on_gpu, on_cpu;
    bool channels_last;
    const char *shape;
    int64_t window, stride, padding;
    const char *indices;
} cases[] = {{GX_F16, GX_F32, true, "128,64,112,112", 3, 2, 1, "plane"},
             {GX_F16, GX_F32, true, "64,512,20,20", 5, 1, 2, "plane"},
             {GX_F16, GX_F32, true, "128,64,112,112", 3, 2, 1, "window"},
             {GX_F16, GX_F32, false, "128,64,112,112", 3, 2, 1, "plane"},
             {GX_F32, GX_BF16, true, "128,64,112,112", 3, 2, 1, "plane"},
             {GX_F16, GX_F32, true, "64,128,112,112", 2, 2, 0, "plane"},
             {GX_F16, GX_F32, true, "512,3,224,224", 3, 2, 1, "plane"},
             {GX_F16, GX_F32, true, "128,65,112,112", 3, 2, 1, "plane"},
             {GX_F16, GX_F32, false, "256,96,55,55", 3, 2, 0, "plane"},
             {GX_I8, GX_I8, true, "128,64,112,112", 3, 2, 1, "none"},
             {GX_F16, GX_F32, true, "64,512,20,20", 13, 1, 6, "plane"},
             {GX_F32, GX_F32, false, "16,8,256,256", 31, 1, 15, "plane"},
             {GX_F16, GX_F32, true, "16,64,16,56,56", 3, 2, 1, "plane"},
             {GX_F32, GX_F32, false, "64,128,4096", 4, 4, 0, "plane"},
             {GX_F16, GX_F32, true, "4,64,56,56", 3, 2, 1, "none"}};

const int listed_pool_count = COUNT(cases);

static void set_windows(pool_spec *spec, int64_t window, int64_t stride, int64_t padding) {
    for (int axis = 0; axis < GX_MAX_POOL_AXES; axis++) {
        spec->window[axis] = window;
        spec->stride[axis] = stride;
        spec->dilation[axis] = 1;
        spec->before[axis] = spec->after[axis] = padding;
    }
}

pool_spec listed_pool(int index, bool on_cpu) {
    const struct pool_case *listed = &cases[index];
    pool_spec spec = {.dtype = on_cpu ? listed->on_cpu : listed->on_gpu,
                      .channels_last = listed->channels_last,
                      .indices = pool_indices_parse(listed->indices)};
    spec.rank = parse_integers("shape", listed->shape, 1, INT32_MAX, spec.shape, COUNT(spec.shape));
    spec.shape[0] /= on_cpu ? 4 : 1;
    set_windows(&spec, listed->window, listed->stride, listed->padding);
    return spec;
}

static int64_t draw_shape(random_source *random, pool_spec *spec) {
    static const int64_t longest[] = {[3] = 16384, [4] = 512, [5] = 96};
    int64_t elements = 1;
    for (int dim = 0; dim < spec->rank; dim++) {
        spec->shape[dim] = dim < 2
                               ? random_log_between(random, 1, dim == 0 ? 64 : 1024)
                               : random_log_between(random, spec->window[0], longest[spec->rank]);
        elements *= spec->shape[dim];
    }
    return elements;
}

pool_spec drawn_pool(random_source *random, bool on_cpu) {
    static const char *const indices[] = {"plane", "window", "none"};
    static const int ranks[] = {3, 4, 4, 4, 5};
    pool_spec spec = {.dtype = random_percent(random, 50) ? GX_F32 : on_cpu ? GX_BF16 : GX_F16};
    spec.channels_last = random_percent(random, 50);
    spec.indices = pool_indices_parse(indices[random_between(random, 0, COUNT(indices) - 1)]);
    spec.rank = ranks[random_between(random, 0, COUNT(ranks) - 1)];
    const int64_t window = random_log_between(random, 2, spec.rank == 5 ? 4 : 9);
    const int64_t stride = random_between(random, 1, window);
    set_windows(&spec, window, stride, random_percent(random, 50) ? window / 2 : 0);
    while (draw_shape(random, &spec) > MOST_DRAWN_ELEMENTS)
        ;
    return spec;
}
