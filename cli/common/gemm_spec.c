#include "common/gemm_spec.h"

#include "common/number.h"
#include "common/util.h"

#include <strings.h>

const gemm_layout gemm_layouts[GEMM_LAYOUT_COUNT] = {
    {"NN", false, false}, {"NT", false, true}, {"TN", true, false}, {"TT", true, true}};

gemm_layout gemm_layout_parse(const char *text) {
    for (int i = 0; i < GEMM_LAYOUT_COUNT; i++)
        if (strcasecmp(text, gemm_layouts[i].name) == 0)
            return gemm_layouts[i];
    fatal(EXIT_BAD_INPUT, "--layout: '%s' is not NN, NT, TN or TT", text);
}

static gx_tensor matrices(const void *data, gx_dtype dtype, bool transposed, int64_t batch,
                          int64_t rows, int64_t cols) {
    return (gx_tensor){.data = (void *)data,
                       .dtype = dtype,
                       .layout = transposed ? GX_COLUMN_MAJOR : GX_ROW_MAJOR,
                       .rank = 3,
                       .shape = {batch, rows, cols}};
}

static void describe_scales(const gemm_spec *spec, const gx_gemm_buffers *buffers,
                            gemm_tensors *tensors, gx_gemm_desc *desc) {
    const int64_t block = spec->epilogue.blocks ? SCALE_BLOCK : 1;
    const int64_t along_k = spec->epilogue.blocks ? round_up(spec->k, block) / block : 1;
    /* Block scales lie as cuBLASLt requires. */
    tensors->a_scale = matrices(buffers->a_scale, GX_F32, true, 1, spec->m, along_k);
    tensors->b_scale =
        matrices(buffers->b_scale, GX_F32, true, 1, along_k, round_up(spec->n, block) / block);
    desc->a_scale = &tensors->a_scale;
    desc->b_scale = &tensors->b_scale;
    if (spec->epilogue.blocks) {
        desc->a_scale_block[0] = 1;
        desc->a_scale_block[1] = desc->b_scale_block[0] = desc->b_scale_block[1] = block;
    }
}

static void describe_epilogue(const gemm_spec *spec, const gx_gemm_buffers *buffers,
                              gemm_tensors *tensors, gx_gemm_desc *desc) {
    const gemm_epilogue *epilogue = &spec->epilogue;
    const gx_dtype dtype = epilogue_input_dtype(&spec->types);
    static const int32_t three = 3;
    static const gx_tensor zero_point = {.data = (void *)&three, .dtype = GX_I32};
    desc->a_zero_point = epilogue->a_zero ? &zero_point : NULL;
    desc->b_zero_point = epilogue->b_zero ? &zero_point : NULL;
    if (epilogue->scales || epilogue->blocks)
        describe_scales(spec, buffers, tensors, desc);
    tensors->bias = matrices(buffers->bias, dtype, false, 1, 1, spec->n);
    tensors->gamma = matrices(buffers->layernorm_gamma, dtype, false, 1, 1, spec->n);
    tensors->beta = matrices(buffers->layernorm_beta, dtype, false, 1, 1, spec->n);
    desc->bias = epilogue->bias ? &tensors->bias : NULL;
    desc->steps = tensors->steps;
    desc->step_count = epilogue->step_count;
    for (int i = 0; i < epilogue->step_count; i++) {
        const gx_step_op op = epilogue->steps[i];
        tensors->operands[i] =
            matrices(buffers->steps[i], dtype, false, spec->batch, spec->m, spec->n);
        tensors->steps[i] = (gx_step){.op = op,
                                      .operand = takes_matrix(op) ? &tensors->operands[i] : NULL,
                                      .gamma = op == GX_STEP_LAYERNORM ? &tensors->gamma : NULL,
                                      .beta = op == GX_STEP_LAYERNORM ? &tensors->beta : NULL};
    }
}

gx_gemm_desc gemm_spec_describe(const gemm_spec *spec, const gx_gemm_buffers *buffers,
                                gemm_tensors *tensors) {
    const int64_t batch = spec->batch, m = spec->m, n = spec->n, k = spec->k;
    tensors->a = matrices(buffers->a, spec->types.a, spec->layout.a_transposed, batch, m, k);
    tensors->b = matrices(buffers->b, spec->types.b, spec->layout.b_transposed, batch, k, n);
    tensors->d = matrices(buffers->d, spec->types.d, false, batch, m, n);
    gx_gemm_desc desc = {
        .a = &tensors->a, .b = &tensors->b, .d = &tensors->d, .math = spec->types.math};
    if (has_epilogue(&spec->epilogue))
        describe_epilogue(spec, buffers, tensors, &desc);
    return desc;
}

/* The reference validates an empty product as any call would, and needs no context. */
gx_status validate_empty(const gemm_spec *spec) {
    gemm_tensors tensors;
    const gx_gemm_desc desc = gemm_spec_describe(spec, &(gx_gemm_buffers){0}, &tensors);
    return gx_gemm_reference(&desc);
}

double gemm_spec_operations(const gemm_spec *spec) {
    return (is_complex(spec->types.a) ? 8 : 2) * (double)spec->batch * (double)spec->m *
           (double)spec->n * (double)spec->k;
}

bool has_error_in_norm(const gemm_spec *spec) {
    return !is_integer(spec->types.d) && !has_epilogue(&spec->epilogue);
}

int gemm_spec_matrices(const gemm_spec *spec) {
    int count = 0;
    for (int i = 0; i < spec->epilogue.step_count; i++)
        count += takes_matrix(spec->epilogue.steps[i]);
    return count;
}

double gemm_spec_bytes(const gemm_spec *spec) {
    const double m = (double)spec->m, n = (double)spec->n, k = (double)spec->k;
    const size_t inputs =
        (size_t)gemm_spec_matrices(spec) * gx_dtype_size(epilogue_input_dtype(&spec->types));
    return (double)spec->batch * (m * k * (double)gx_dtype_size(spec->types.a) +
                                  k * n * (double)gx_dtype_size(spec->types.b) +
                                  m * n * (double)(gx_dtype_size(spec->types.d) + inputs));
}
