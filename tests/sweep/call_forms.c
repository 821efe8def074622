#include "sweep/call_forms.h"

#include "common/shape.h"
#include "common/util.h"

enum { SCALAR_BYTES = 16, MOST_ROW_CUTS = 4, MOST_MEMBERS = 2 * MOST_ROW_CUTS };

static block uploaded(block memory) {
    require_ok(block_upload(&memory));
    return memory;
}

/* With a gap in ld, and a margin that may leave it at an odd address. */
static gx_tensor create_quads(block *memory, gx_context *context, gx_tensor from, bool is_b,
                              random_source *random) {
    const int last = from.rank - 1, along_k = last - is_b, across = last - !is_b;
    const int64_t k = from.shape[along_k], cols = from.shape[last], rows = from.shape[last - 1];
    const int64_t ld = from.shape[across] + random_between(random, 0, 3);
    const int64_t count = element_count(&from), matrices = count ? count / (rows * cols) : 0;
    const int64_t margin = random_percent(random, 50) ? 0 : random_between(random, 1, 15);
    const int64_t gap = matrices ? 4 * (ld - from.shape[across]) : 0;
    const int64_t matrix_bytes = k * ld;
    *memory = block_create(context, (size_t)(margin + matrices * matrix_bytes - gap), 1);
    for (int64_t i = 0; i < count; i++) {
        const int64_t row = i / cols % rows, col = i % cols;
        const int64_t line = is_b ? col : row, p = is_b ? row : col;
        memory->host[margin + i / (rows * cols) * matrix_bytes + p % 4 + 4 * (line + p / 4 * ld)] =
            *(unsigned char *)element_at(&from, i);
    }
    require_ok(block_upload(memory));
    gx_tensor quads = {.data = memory->device + margin,
                       .dtype = from.dtype,
                       .layout = GX_INT8X4,
                       .rank = from.rank};
    for (int dim = 0; dim < from.rank; dim++)
        quads.shape[dim] = from.shape[dim];
    quads.strides[along_k] = ld;
    if (from.rank > 2)
        quads.strides[last - 2] = matrix_bytes;
    return quads;
}

/* `view` is resolved, or is packed int8x4. */
static block create_array(gx_context *context, gx_tensor view) {
    const int64_t quad_stride = view.rank > 2 ? view.strides[view.rank - 3] : 0;
    const bool quads = view.layout == GX_INT8X4;
    view.shape[view.rank - 1] = view.shape[view.rank - 2] = 1;
    const int64_t count = element_count(&view);
    const block array = block_create(context, (size_t)count * sizeof(void *), sizeof(void *));
    for (int64_t i = 0; i < count; i++)
        ((void **)array.host)[i] =
            quads ? (char *)view.data + i * quad_stride : element_at(&view, i);
    return uploaded(array);
}

static gx_dtype scalar_dtype(const gemm_case *test) {
    const gx_dtype a = test->kind.dtypes[OP_A];
    return is_integer(a) ? GX_I64 : gx_dtype_size(a) < sizeof(float) ? GX_F32 : a;
}

static block create_scalars(gx_context *context, const gemm_case *test) {
    const block scalars = block_create(context, (size_t)2 * SCALAR_BYTES, SCALAR_BYTES);
    const factor *const given[] = {&test->alpha, &test->beta};
    for (size_t i = 0; i < 2; i++) {
        void *to = scalars.host + i * SCALAR_BYTES;
        if (gemm_case_is_integer(test))
            *(int64_t *)to = given[i]->integer;
        else
            number_store(to, scalar_dtype(test), given[i]->value);
    }
    return uploaded(scalars);
}

void call_forms_create(call_forms *forms, gx_context *context, const gemm_case *test,
                       const block operands[OPERAND_COUNT]) {
    random_source random = random_fork(test->random, 1);
    for (operand op = OP_A; op <= OP_D; op++) {
        const placed_tensor *placed = &test->operands[op];
        const bool quads = op <= OP_B && test->kind.int8x4[op];
        if (quads)
            forms->quad_tensors[op] =
                create_quads(&forms->quads[op], context, view_in_block(placed, operands[op].host),
                             op == OP_B, &random);
        if (test->kind.pointer_arrays & GX_POINTERS_A << op && placed->tensor.dtype != GX_NO_DTYPE)
            forms->arrays[op] =
                create_array(context, quads ? forms->quad_tensors[op]
                                            : view_in_block(placed, operands[op].device));
    }
    if (test->kind.scalars_on_device)
        forms->scalars = create_scalars(context, test);
}

void call_forms_destroy(call_forms *forms) {
    for (operand op = OP_A; op <= OP_D; op++)
        block_destroy(&forms->arrays[op]);
    block_destroy(&forms->quads[OP_A]);
    block_destroy(&forms->quads[OP_B]);
    block_destroy(&forms->scalars);
}

void call_forms_apply(const call_forms *forms, const gemm_case *test, gemm_binding *binding) {
    for (operand op = OP_A; op <= OP_D; op++) {
        gx_tensor *tensor = &binding->tensors[op];
        if (op <= OP_B && forms->quads[op].context)
            *tensor = forms->quad_tensors[op];
        if (forms->arrays[op].context)
            tensor->data = forms->arrays[op].device;
    }
    gx_gemm_desc *desc = &binding->desc;
    desc->pointer_arrays = test->kind.pointer_arrays;
    if (!forms->scalars.context)
        return;
    binding->alpha = (gx_tensor){
        .data = forms->scalars.device, .dtype = scalar_dtype(test), .rank = 1, .shape = {1}};
    binding->beta = binding->alpha;
    binding->beta.data = forms->scalars.device + SCALAR_BYTES;
    desc->alpha = &binding->alpha;
    desc->beta = desc->c ? &binding->beta : NULL;
}

typedef struct range {
    int64_t first, count;
} range;

static const range whole = {0, -1};

/* A dimension that broadcasts stays as it is, and so does a scalar. */
static const gx_tensor *cut(const gx_tensor *tensor, const gx_tensor *d, range rows, range cols,
                            gx_tensor *part) {
    if (!tensor || tensor->rank == 0)
        return tensor;
    require_ok(gx_tensor_resolve(tensor, part));
    for (int back = 1; back <= 2 && back <= part->rank; back++) {
        const range kept = back == 1 ? cols : rows;
        const int dim = part->rank - back;
        if (kept.count < 0 || part->shape[dim] != d->shape[d->rank - back])
            continue;
        part->data = (char *)part->data +
                     kept.first * part->strides[dim] * (int64_t)gx_dtype_size(part->dtype);
        part->shape[dim] = kept.count;
    }
    return part;
}

/* Most cuts keep the alignment, which the fastest paths need. */
static int64_t draw_length(random_source *random, int64_t left) {
    const int64_t length = random_between(random, 0, left);
    return random_percent(random, 70) ? min64(round_up(length, 16), left) : length;
}

gx_status run_as_group(gx_context *context, const gx_gemm_desc *desc, random_source random) {
    const gx_tensor *d = desc->d;
    const int64_t m = d->shape[d->rank - 2], n = d->shape[d->rank - 1];
    gx_gemm_desc members[MOST_MEMBERS];
    gx_tensor parts[MOST_MEMBERS][OPERAND_COUNT];
    range rows = {0, 0}, cols = {0, 0};
    for (int i = 0; i < MOST_MEMBERS; i++) {
        if (i % 2 == 0) {
            rows.first += rows.count;
            rows.count =
                i + 2 == MOST_MEMBERS ? m - rows.first : draw_length(&random, m - rows.first);
            cols = (range){0, desc->packed_b ? n : draw_length(&random, n)};
        } else {
            cols = (range){cols.count, n - cols.count};
        }
        gx_gemm_desc *member = &members[i];
        *member = *desc;
        const bool idle = desc->packed_b && i % 2 == 1;
        const range own_rows = idle ? (range){0, 0} : rows, own_cols = idle ? whole : cols;
        member->a = cut(desc->a, d, own_rows, whole, &parts[i][OP_A]);
        member->b = cut(desc->b, d, whole, own_cols, &parts[i][OP_B]);
        member->c = cut(desc->c, d, own_rows, own_cols, &parts[i][OP_C]);
        member->d = cut(d, d, own_rows, own_cols, &parts[i][OP_D]);
        member->a_zero_point = cut(desc->a_zero_point, d, own_rows, whole, &parts[i][OP_A_ZERO]);
        member->b_zero_point = cut(desc->b_zero_point, d, whole, own_cols, &parts[i][OP_B_ZERO]);
    }
    return gx_gemm_grouped(context, members, MOST_MEMBERS, NULL);
}
