#include "common/gemm_spec.h"
#include "common/number.h"
#include "common/util.h"
#include "profile/ck_calls.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_MEMBERS = 4096, MOST_DTYPES = 8 };
enum { A, B, D0, D1, E, MATRICES };

typedef struct ck_types {
    gx_dtype a, b, operands, e;
} ck_types;

// clang-format off
#define ALL(dtype) {dtype, dtype, dtype, dtype}
#define FLOATS ALL(GX_F32), ALL(GX_F16), ALL(GX_BF16)
#define USUAL FLOATS, {GX_I8, GX_I8, GX_I32, GX_I8}

static const struct {
    ck_types types[MOST_DTYPES];
    gx_step_op steps[4]; /* add and mul take D0, and then D1 */
} operations[] = {
    [CK_GEMM] = {{USUAL, ALL(GX_E4M3)}, {0}},
    [CK_BATCHED] = {{USUAL}, {0}},
    [CK_GROUPED] = {{USUAL}, {0}},
    [CK_MULTIPLY_ADD] = {{ALL(GX_F16), {GX_F16, GX_E4M3, GX_F32, GX_F16}}, {GX_STEP_MUL, GX_STEP_ADD}},
    [CK_ADD_MULTIPLY] = {{USUAL}, {GX_STEP_ADD, GX_STEP_MUL}},
    [CK_FASTGELU] = {{USUAL}, {GX_STEP_GELU_TANH}},
    [CK_ADD_RELU] = {{{GX_F16, GX_I8, GX_F16, GX_F16}, {GX_BF16, GX_I8, GX_BF16, GX_BF16}}, {GX_STEP_ADD, GX_STEP_RELU}},
    [CK_LAYERNORM] = {{FLOATS}, {GX_STEP_ADD, GX_STEP_RELU, GX_STEP_ADD, GX_STEP_LAYERNORM}},
    [CK_BLOCKSCALE] = {{[7] = {GX_E4M3, GX_E4M3, GX_F32, GX_BF16}}, {0}}};
// clang-format on

typedef struct ck_gemm {
    ck_gemm_operation operation;
    ck_types types;
    gemm_layout layout;
    int64_t block_rows; /* of A, that share a scale */
    int64_t batch, m, n, k, strides[MATRICES], batch_strides[MATRICES];
} ck_gemm;

static const char *name_of(const ck_gemm *self, int matrix) {
    static const char *const names[] = {"A", "B", "D0", "D1"};
    return matrix < E                        ? names[matrix]
           : self->operation <= CK_GROUPED   ? "C"
           : self->operation == CK_LAYERNORM ? "H"
                                             : "E";
}

static gx_tensor matrix_of(const ck_gemm *self, int matrix, gx_dtype dtype, int64_t rows,
                           int64_t cols, bool is_transposed) {
    gx_tensor given = {.dtype = dtype,
                       .layout = is_transposed ? GX_COLUMN_MAJOR : GX_ROW_MAJOR,
                       .rank = 3,
                       .shape = {self->batch, rows, cols},
                       .strides = {max64(self->batch_strides[matrix], 0)}},
              resolved;
    given.strides[1 + is_transposed] = max64(self->strides[matrix], 0);
    if (gx_tensor_resolve(&given, &resolved) != GX_OK) /* the sentence calls it "tensor" */
        fatal(EXIT_BAD_INPUT, "%s%s", name_of(self, matrix), strchr(gx_last_error(), ':'));
    return resolved;
}

static gx_tensor scales_of(int64_t rows, int64_t rows_per_scale, int64_t cols) {
    return (gx_tensor){.dtype = GX_F32,
                       .rank = 2,
                       .shape = {round_up(rows, rows_per_scale) / rows_per_scale,
                                 round_up(cols, SCALE_BLOCK) / SCALE_BLOCK}};
}

static void add_call(const ck_gemm *self, ck_request *request) {
    const ck_types types = self->types;
    gx_tensor matrices[MATRICES] = {
        matrix_of(self, A, types.a, self->m, self->k, self->layout.a_transposed),
        matrix_of(self, B, types.b, self->k, self->n, self->layout.b_transposed)};
    for (int matrix = D0; matrix <= E; matrix++)
        matrices[matrix] = matrix_of(self, matrix, matrix == E ? types.e : types.operands, self->m,
                                     self->n, false);
    const gx_tensor vector = {.dtype = types.e, .rank = 1, .shape = {self->n}},
                    one = {.data = &(int32_t){1}, .dtype = GX_I32},
                    a_scales = scales_of(self->m, self->block_rows, self->k),
                    b_scales = scales_of(self->k, SCALE_BLOCK, self->n);
    gx_step steps[COUNT(operations[0].steps)];
    gx_call call = {
        .gemm = {.a = &matrices[A], .b = &matrices[B], .d = &matrices[E], .steps = steps}};
    gx_gemm_desc *desc = &call.gemm;
    for (int i = 0, next = D0; i < COUNT(steps) && operations[self->operation].steps[i]; i++) {
        const gx_step_op op = operations[self->operation].steps[i];
        const gx_tensor *affine = op == GX_STEP_LAYERNORM ? &vector : NULL;
        steps[desc->step_count++] = (gx_step){op, takes_matrix(op) ? &matrices[next++] : NULL,
                                              .gamma = affine, .beta = affine};
    }
    if (self->operation == CK_FASTGELU && is_integer(types.a))
        desc->a_scale = &one; /* which makes the epilogue one of floats */
    if (self->operation == CK_BLOCKSCALE) {
        call.packs_b = true;
        desc->a_scale = &a_scales;
        desc->b_scale = &b_scales;
        desc->a_scale_block[0] = self->block_rows;
        desc->a_scale_block[1] = desc->b_scale_block[0] = desc->b_scale_block[1] = SCALE_BLOCK;
    }
    ck_add_call(request, &call);
}

static void read_group(ck_gemm *self, ck_arguments *given, ck_request *request) {
    static const char *const names[] = {"Ms", "Ns", "Ks", "StrideAs", "StrideBs", "StrideCs"};
    int64_t *const fields[] = {&self->m,          &self->n,          &self->k,
                               &self->strides[A], &self->strides[B], &self->strides[E]};
    int64_t(*lists)[MOST_MEMBERS] = allocate_or_exit(COUNT(names) * sizeof *lists);
    int count = 0;
    for (int i = 0; i < COUNT(names); i++) {
        const int own = parse_integers(names[i], ck_text(given, names[i]), i < 3 ? 1 : INT32_MIN,
                                       INT32_MAX, lists[i], MOST_MEMBERS);
        if (i > 0 && own != count)
            fatal(EXIT_BAD_INPUT, "%s has %d numbers, but Ms has %d", names[i], own, count);
        count = own;
    }
    for (int member = 0; member < count; member++) {
        for (int i = 0; i < COUNT(names); i++)
            *fields[i] = lists[i][member];
        add_call(self, request);
    }
    free(lists);
}

static void read_strides(const ck_gemm *self, ck_arguments *given, const char *kind,
                         int64_t *strides) {
    int operands = 0;
    for (int i = 0; i < COUNT(operations[0].steps); i++)
        operands += takes_matrix(operations[self->operation].steps[i]);
    for (int matrix = A; matrix <= E; matrix++) {
        char name[32];
        snprintf(name, sizeof name, "%s%s", kind, name_of(self, matrix));
        if (matrix < D0 + operands || matrix == E)
            strides[matrix] = ck_integer(given, name, INT64_MIN, INT64_MAX);
    }
}

void ck_read_gemm(int operation, ck_arguments *given, ck_request *request) {
    ck_gemm self = {.operation = (ck_gemm_operation)operation, .block_rows = 1, .batch = 1};
    const int64_t dtype = ck_integer(given, "dtype", 0, MOST_DTYPES - 1);
    self.types = operations[operation].types[dtype];
    if (self.types.a == GX_NO_DTYPE)
        fatal(EXIT_BAD_INPUT, "dtype: this operation has no %d; see gemmex ck --help", (int)dtype);
    self.layout = gemm_layouts[ck_integer(given, "layout", 0, GEMM_LAYOUT_COUNT - 1)];
    if (operation == CK_BLOCKSCALE && ck_integer(given, "tile", 0, 1) == 0)
        self.block_rows = SCALE_BLOCK;
    ck_read_manner(given, request);
    if (operation == CK_GROUPED) {
        read_group(&self, given, request);
        return;
    }
    self.m = ck_integer(given, "M", 1, INT32_MAX);
    self.n = ck_integer(given, "N", 1, INT32_MAX);
    self.k = ck_integer(given, "K", 1, INT32_MAX);
    read_strides(&self, given, "Stride", self.strides);
    if (operation == CK_BATCHED) {
        read_strides(&self, given, "BatchStride", self.batch_strides);
        self.batch = ck_integer(given, "BatchCount", 1, INT32_MAX);
    }
    /* The timer finds its own counts. */
    if (operation == CK_GEMM && given->next < given->end) {
        ck_integer(given, "warmup", 0, INT32_MAX);
        ck_integer(given, "iters", 1, INT32_MAX);
    }
    add_call(&self, request);
}
