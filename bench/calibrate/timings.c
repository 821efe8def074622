/* A problem is a line of its GPU, types, shape, layout, offsets, epilogue and number of ways; then
 * a line for each way. */
#include "timings.h"

#include "common/util.h"
#include "cuda/gemm_algorithms.h"
#include "ops/gemm_normalise.h"
#include "ops/gemm_plan.h"
#include "validate/gemm_validate.h"

#include <inttypes.h>

void write_timings(FILE *file, const timed_problem *timed) {
    const gxi_cuda_device *device = &timed->device;
    const gemm_spec *spec = &timed->spec;
    fprintf(file,
            "%d %d %d %.0f  %s %" PRId64 " %" PRId64 " %" PRId64 " %" PRId64
            " %s %d %d %d %s  %d\n",
            device->sm, device->processors, device->shared_bytes, device->bytes_per_ns,
            spec->types.name, spec->batch, spec->m, spec->n, spec->k, spec->layout.name,
            spec->a_offset, spec->b_offset, spec->d_offset,
            has_epilogue(&spec->epilogue) ? spec->epilogue.name : "-", timed->count);
    for (const timed_way *way = timed->ways; way < timed->ways + timed->count; way++)
        fprintf(file, "  %s %d %" PRId64 " %d %.0f\n", way->algorithm->info.name,
                way->way.transposed, way->way.splits, way->way.in_launch, 1e9 * way->seconds);
}

typedef struct word {
    char text[64];
} word;

static word read_word(FILE *file) {
    word read;
    if (fscanf(file, "%63s ", read.text) != 1)
        fatal(EXIT_BAD_INPUT, "a file of timings ends early");
    return read;
}

static int read_number(FILE *file, const char *meaning, int highest) {
    return (int)parse_integer(meaning, read_word(file).text, 0, highest);
}

static gx_context context_of(gxi_cuda_device *device) {
    gx_context context = {.device = device, .info.processors = device->processors};
    gxi_cuda_list_algorithms(&context);
    return context;
}

static gxi_gemm_problem problem_of(const gemm_spec *spec) {
    static _Alignas(16) char place[16 * (UINT8_MAX + 1)];
    const gx_gemm_buffers buffers = {.a = place + spec->a_offset * gx_dtype_size(spec->types.a),
                                     .b = place + spec->b_offset * gx_dtype_size(spec->types.b),
                                     .d = place + spec->d_offset * gx_dtype_size(spec->types.d)};
    gemm_tensors tensors;
    const gx_gemm_desc desc = gemm_spec_describe(spec, &buffers, &tensors);
    gxi_gemm_problem problem = {0};
    require_ok(gxi_gemm_validate(&desc, &problem));
    gxi_gemm_normalise(&problem);
    return problem;
}

bool read_timings(FILE *file, timed_problem *timed) {
    if (feof(file))
        return false;
    gxi_cuda_device *device = &timed->device;
    device->sm = device->hardware_sm = read_number(file, "sm", INT32_MAX);
    device->processors = read_number(file, "processors", INT32_MAX);
    device->shared_bytes = read_number(file, "shared memory", INT32_MAX);
    device->bytes_per_ns = read_number(file, "bandwidth", INT32_MAX);

    gemm_spec *spec = &timed->spec;
    spec->types = gemm_types_parse(read_word(file).text);
    int64_t *const sizes[] = {&spec->batch, &spec->m, &spec->n, &spec->k};
    for (int i = 0; i < COUNT(sizes); i++)
        *sizes[i] = read_number(file, "size", INT32_MAX);
    spec->layout = gemm_layout_parse(read_word(file).text);
    int *const offsets[] = {&spec->a_offset, &spec->b_offset, &spec->d_offset};
    for (int i = 0; i < COUNT(offsets); i++)
        *offsets[i] = read_number(file, "offset", UINT8_MAX);
    const word epilogue = read_word(file);
    spec->epilogue =
        epilogue.text[0] == '-' ? (gemm_epilogue){0} : gemm_epilogue_parse(epilogue.text);
    timed->problem = problem_of(spec);

    const gx_context context = context_of(device);
    timed->count = read_number(file, "ways", MAX_TIMED_WAYS);
    for (timed_way *way = timed->ways; way < timed->ways + timed->count; way++) {
        int index;
        require_ok(gxi_find_algorithm(&context, read_word(file).text, &index));
        way->algorithm = context.algorithms[index];
        way->way.transposed = read_number(file, "transposed", 1);
        way->way.splits = read_number(file, "splits", INT32_MAX);
        way->way.in_launch = read_number(file, "in its launch", 1);
        way->seconds = 1e-9 * read_number(file, "nanoseconds", INT32_MAX);
    }
    return true;
}

void estimate_ways(const timed_problem *timed, const gxi_cuda_weights *weights, double *seconds) {
    gxi_cuda_device device = timed->device;
    device.weights = weights;
    const gx_context context = context_of(&device);
    for (int i = 0; i < timed->count; i++) {
        gxi_gemm_schedule schedule = {.algorithm = timed->ways[i].algorithm};
        const char *refusal =
            gxi_cuda_schedule_as(&context, &timed->problem, timed->ways[i].way, &schedule);
        if (refusal)
            fatal(EXIT_BAD_INPUT, "the timings are of another version: %s", refusal);
        seconds[i] = schedule.seconds;
    }
}
