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

gx_gemm_desc gemm_spec_describe(const gemm_spec *spec, const gx_gemm_buffers *buffers,
                                gemm_tensors *tensors) {
    const int64_t batch = spec->batch, m = spec->m, n = spec->n, k = spec->k;
    tensors->a = matrices(buffers->a, spec->types.a, spec->layout.a_transposed, batch, m, k);
    tensors->b = matrices(buffers->b, spec->types.b, spec->layout.b_transposed, batch, k, n);
    tensors->d = matrices(buffers->d, spec->types.d, false, batch, m, n);
    return (gx_gemm_desc){
        .a = &tensors->a, .b = &tensors->b, .d = &tensors->d, .math = spec->types.math};
}

double gemm_spec_operations(const gemm_spec *spec) {
    return (is_complex(spec->types.a) ? 8 : 2) * (double)spec->batch * (double)spec->m *
           (double)spec->n * (double)spec->k;
}

double gemm_spec_bytes(const gemm_spec *spec) {
    const double m = (double)spec->m, n = (double)spec->n, k = (double)spec->k;
    return (double)spec->batch * (m * k * (double)gx_dtype_size(spec->types.a) +
                                  k * n * (double)gx_dtype_size(spec->types.b) +
                                  m * n * (double)gx_dtype_size(spec->types.d));
}
