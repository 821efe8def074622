/* A seeded fuzzer: it spoils a few fields of valid calls, and each must then be refused with a
 * sentence and nothing written, or agree with the reference.
 * usage: test_descriptors [CASES [SEED]] */
#include "common/device.h"
#include "common/number.h"
#include "common/shape.h"
#include "common/util.h"
#include "support/block.h"
#include "support/targets.h"
#include "support/testing.h"

#include <gemmex/tuning.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

enum { MOST_TENSORS = 20, MOST_ELEMENTS = 1 << 14, MOST_SPAN = 1 << 16 };

// NOLINTBEGIN(bugprone-suspicious-missing-comma)
static const char *const valid_calls[] = {
    "gemm a=i8:5x9 b=u8:9x7 d=i32:5x7",
    "gemm a=u8:2x5x8 b=i8:8x7 c=i32:7 d=i64:2x5x7 alpha=2 beta=2 a_zero_point=u8:5x1 "
    "b_zero_point=2",
    "gemm a=i8:40x8 b=i8:8x70:1,8 d=i8:40x70 a_scale=f32:40x1 b_scale=2 bias=f16:70 step=mul "
    "operand=bf16:40x70 step=clamp lowest=0 highest=2 out_scale=2 out_zero_point=1",
    "gemm a=f16:3x4x8 b=f16:8x16 d=f16:3x4x16 step=gelu step=layernorm gamma=f32:16 shift=f32:16",
    "gemm a=f32:1x1x33 b=f32:2x33x3 c=f32:2x1x3 d=f32:2x1x3 alpha=f32:1 batch_invariant=1",
    "gemm a=c64:4x8 b=c64:8x2 d=c64:4x2 conjugate_b=1",
    "gemm a=i8x4:3x8:0,4 b=i8:8x2 d=i32:3x2",
    "gemm a=e4m3:3x130 b=e4m3:130x5 d=bf16:3x5 a_scale=f32:3x2 b_scale=f32:2x1 a_scale_block=1,128 "
    "b_scale_block=128,128",
    "max_pool x=i8:2x3x5x6:90,1,18,3 y=i8:2x3x3x2 indices=u8:2x3x3x2 window=3,2 stride=2,3 "
    "dilation=1,2 pad_before=1,0 pad_after=0,1 index_kind=2 ceil_mode=1",
    "max_pool_backward x=f32:1x2x7 y=f32:1x2x3 indices=i64:1x2x3 window=3 stride=2",
    "quantize x=f32:4x20 q=u8:4x20 scale=2 zero_point=2",
    "dequantize x=f16:4x6:1,4 q=e5m2:4x6 scale=f32:4x2 block=1,4",
    "quantize_dynamic x=bf16:4x6 q=u8:4x6 scale=f32:4x1 zero_point=u8:4x1"};
// NOLINTEND(bugprone-suspicious-missing-comma)

static int case_count = 60000;
static uint64_t seed = 1;

typedef struct trial {
    random_source random;
    gx_call call;
    gx_step steps[GX_MAX_STEPS];
    int64_t lists[5][GX_MAX_POOL_AXES];
    int count;
    gx_tensor tensors[MOST_TENSORS];
    const gx_tensor **fields[MOST_TENSORS];
    block blocks[MOST_TENSORS];
} trial;

static bool is_pooling(const gx_call *call) {
    return call->kind == GX_CALL_MAX_POOL || call->kind == GX_CALL_MAX_POOL_BACKWARD;
}

static void own_tensors(trial *self, const gx_tensor **const *fields, int count) {
    for (int i = 0; i < count; i++) {
        if (!*fields[i])
            continue;
        self->tensors[self->count] = **fields[i];
        *fields[i] = &self->tensors[self->count];
        self->fields[self->count++] = fields[i];
    }
}
#define OWN_TENSORS(self, ...)                                                                     \
    own_tensors(self, (const gx_tensor **[]){__VA_ARGS__},                                         \
                COUNT(((const gx_tensor **[]){__VA_ARGS__})))

/* Copies all that the call points to, so that it can be spoiled. */
static void own_call(trial *self) {
    gx_gemm_desc *gemm = &self->call.gemm;
    gx_pool_desc *pool = &self->call.pool;
    gx_quantize_desc *quantize = &self->call.quantize;
    if (self->call.kind == GX_CALL_GEMM) {
        OWN_TENSORS(self, &gemm->a, &gemm->b, &gemm->c, &gemm->d, &gemm->alpha, &gemm->beta,
                    &gemm->a_zero_point, &gemm->b_zero_point, &gemm->a_scale, &gemm->b_scale,
                    &gemm->bias, &gemm->out_scale, &gemm->out_zero_point);
        for (int i = 0; i < gemm->step_count; i++) {
            gx_step *step = &self->steps[i];
            *step = gemm->steps[i];
            OWN_TENSORS(self, &step->operand, &step->lowest, &step->highest, &step->gamma,
                        &step->beta);
        }
        gemm->steps = self->steps;
    } else if (is_pooling(&self->call)) {
        const int64_t **lists[] = {&pool->window, &pool->stride, &pool->dilation, &pool->pad_before,
                                   &pool->pad_after};
        for (int i = 0; i < COUNT(lists); i++)
            if (*lists[i])
                *lists[i] = memcpy(self->lists[i], *lists[i],
                                   (size_t)(pool->x->rank - 2) * sizeof(int64_t));
        OWN_TENSORS(self, &pool->x, &pool->y, &pool->indices);
    } else {
        OWN_TENSORS(self, &quantize->x, &quantize->q, &quantize->scale, &quantize->zero_point);
    }
}

static int64_t draw_number(random_source *random) {
    static const int64_t edges[] = {INT64_MIN, INT64_MIN + 1,    INT32_MIN,        128,
                                    INT32_MAX, INT64_C(1) << 32, INT64_C(1) << 61, INT64_MAX - 1,
                                    INT64_MAX};
    return random_percent(random, 25)
               ? edges[random_between(random, 0, COUNT(edges) - 1)]
               : random_between(random, -2, random_percent(random, 70) ? 4 : 70);
}

static void spoil_tensor(trial *self) {
    random_source *random = &self->random;
    const int which = (int)random_between(random, 0, self->count - 1);
    gx_tensor *tensor = &self->tensors[which];
    const int64_t dim = random_between(random, 0, min64(max64(tensor->rank, 1), GX_MAX_RANK) - 1);
    const int64_t drawn = draw_number(random), old = tensor->shape[dim];
    switch (random_between(random, 0, 8)) {
    case 0:
        tensor->dtype = (gx_dtype)random_between(random, -1, GX_C128 + 1);
        break;
    case 1:
        tensor->layout = (gx_layout)random_between(random, -1, GX_INT8X4 + 1);
        break;
    case 2:
        tensor->rank = (int)random_between(random, -1, GX_MAX_RANK + 1);
        break;
    case 3:
        tensor->shape[dim] = drawn;
        break;
    case 4: /* a size changes everywhere, so that the shapes may still agree */
        for (int i = 0; i < self->count * GX_MAX_RANK; i++)
            if (self->tensors[i / GX_MAX_RANK].shape[i % GX_MAX_RANK] == old)
                self->tensors[i / GX_MAX_RANK].shape[i % GX_MAX_RANK] = drawn;
        break;
    case 5:
        (void)gx_tensor_resolve(&(gx_tensor[]){*tensor}[0], tensor);
        tensor->strides[dim] = drawn;
        break;
    case 6:
        tensor->strides[dim] = drawn;
        break;
    case 7:
        *self->fields[which] = NULL;
        break;
    default:
        tensor->reserved[1] = random_percent(random, 10);
    }
}

static void spoil_option(trial *self) {
    random_source *random = &self->random;
    const int64_t drawn = draw_number(random), place = random_between(random, 0, 14);
    const int small = (int)random_between(random, -1, GX_MAX_STEPS + 1);
    gx_gemm_desc *gemm = &self->call.gemm;
    if (is_pooling(&self->call) && place == 0)
        self->call.pool.index_kind = (gx_index_kind)small;
    else if (is_pooling(&self->call))
        self->lists[place / 3][place % 3] = drawn;
    else if (self->call.kind != GX_CALL_GEMM)
        self->call.quantize.block[place % 3] = drawn;
    else if (place < 4)
        (place < 2 ? gemm->a_scale_block : gemm->b_scale_block)[place % 2] = drawn;
    else if (place < 8)
        self->steps[place % 2].op = (gx_step_op)small;
    else if (place < 12)
        gemm->step_count = drawn;
    else
        gemm->math = (gx_math)small;
}

/* int8x4 has no strided view, so this is a row that is at least as long as its extent. */
static gx_tensor covering_quads(const gx_tensor *tensor) {
    double elements = 4, strides = 1;
    for (int dim = 0; dim < tensor->rank; dim++) {
        elements *= fmax((double)tensor->shape[dim], 1);
        strides += fabs((double)tensor->strides[dim]);
    }
    return (gx_tensor){
        .rank = 1, .shape = {(int64_t)fmin(elements * strides, INT32_MAX)}, .strides = {1}};
}

/* Gives a valid tensor exactly its extent, between guard pages. Fails if that is too large. */
static bool give_memory(trial *self, gx_context *context, int which) {
    static _Alignas(16) char unread[16];
    gx_tensor *tensor = &self->tensors[which], view;
    tensor->data = unread;
    if (tensor->layout == GX_INT8X4 && tensor->rank >= 2 && tensor->rank <= GX_MAX_RANK)
        view = covering_quads(tensor);
    else if (gx_tensor_resolve(tensor, &view) != GX_OK)
        return true;
    double elements = 1, before = 0, after = 0;
    for (int dim = 0; dim < view.rank; dim++) {
        const double reach = ((double)view.shape[dim] - 1) * (double)view.strides[dim];
        elements *= (double)max64(view.shape[dim], 1);
        *(reach < 0 ? &before : &after) += reach < 0 ? -reach : reach;
    }
    if (!gx_dtype_size(tensor->dtype))
        return true;
    if (elements > MOST_ELEMENTS || before + after > MOST_SPAN)
        return false;
    const size_t size = gx_dtype_size(tensor->dtype), span = (size_t)(before + after + 1);
    block *memory = &self->blocks[which];
    *memory = block_create(context, span * size,
                           random_percent(&self->random, 50) ? size : BLOCK_AT_START);
    for (size_t i = 0; i < span; i++)
        number_store(memory->host + i * size, tensor->dtype,
                     (number){(double)random_between(&self->random, 1, 3), 0});
    assert_ok(block_upload(memory));
    tensor->data = memory->device + (size_t)before * size;
    return true;
}

static gx_status run(gx_context *context, const gx_call *call) {
    switch (call->kind) {
    case GX_CALL_GEMM:
        return gx_gemm(context, &call->gemm, NULL);
    case GX_CALL_MAX_POOL:
        return gx_max_pool(context, &call->pool, NULL);
    case GX_CALL_MAX_POOL_BACKWARD:
        return gx_max_pool_backward(context, &call->pool, NULL);
    case GX_CALL_QUANTIZE:
        return gx_quantize(context, &call->quantize, NULL);
    case GX_CALL_DEQUANTIZE:
        return gx_dequantize(context, &call->quantize, NULL);
    default:
        return gx_quantize_dynamic(context, &call->quantize, NULL);
    }
}

static bool is_unchanged(const trial *self) {
    bool same = true;
    for (const block *memory = self->blocks; memory < self->blocks + self->count; memory++)
        same &= !memory->context || memcmp(memory->host, memory->device, memory->bytes) == 0;
    return same;
}

/* The reference runs over the results, and must change none of them. */
static bool is_right(const trial *self) {
    const gx_call *call = &self->call;
    if (call->kind == GX_CALL_GEMM)
        return gx_gemm_verify(&call->gemm) == GX_OK;
    for (const block *memory = self->blocks; memory < self->blocks + self->count; memory++)
        if (memory->context)
            assert_ok(block_download(memory));
    const gx_status status =
        is_pooling(call)
            ? gx_pool_reference((gx_pool_pass)(call->kind - GX_CALL_MAX_POOL), &call->pool)
            : gx_quantize_reference((gx_quantize_op)(call->kind - GX_CALL_QUANTIZE),
                                    &call->quantize);
    return status == GX_OK && is_unchanged(self);
}

/* What is too large to hold is only planned. */
static gx_status plan(gx_context *context, const gx_call *call) {
    const char *names[GX_MAX_ALGORITHMS];
    if (call->kind == GX_CALL_GEMM)
        return gx_gemm_workspace_size(context, &call->gemm, &(size_t){0});
    return is_pooling(call)
               ? gx_pool_algorithms_for(context, (gx_pool_pass)(call->kind - GX_CALL_MAX_POOL),
                                        &call->pool, names, &(int){0})
               : GX_OK;
}

typedef enum outcome { REFUSED, PLANNED, RAN, FAILED, OUTCOME_COUNT } outcome;

static outcome try_case(gx_context *context, const gx_call *valid, int index) {
    trial self = {.random = random_fork((random_source){seed}, (uint64_t)index), .call = *valid};
    own_call(&self);
    for (int64_t left = random_between(&self.random, 1, 3); left > 0; left--)
        (random_percent(&self.random, 80) ? spoil_tensor : spoil_option)(&self);
    bool fits = true;
    for (int i = 0; i < self.count; i++)
        fits &= give_memory(&self, context, i);

    (void)gx_gemm(NULL, NULL, NULL); /* leaves a sentence that no refusal here may repeat */
    char *stale = strdup(gx_last_error());
    outcome result;
    if ((fits ? run : plan)(context, &self.call) != GX_OK)
        result = strcmp(gx_last_error(), stale) != 0 && is_unchanged(&self) ? REFUSED : FAILED;
    else
        result = !fits ? PLANNED : is_right(&self) ? RAN : FAILED;
    free(stale);
    if (result == FAILED)
        print_error("case %d, seed %" PRIu64 ": %s\n", index, seed, gx_last_error());
    for (int i = 0; i < self.count; i++)
        block_destroy(&self.blocks[i]);
    return result;
}

static void each_call_is_refused_or_right(NO_STATE) {
    gx_context *context = device_open((gx_context_desc){.threads = 2});
    gx_call *calls[COUNT(valid_calls)];
    for (int i = 0; i < COUNT(calls); i++)
        assert_ok(gx_call_parse(valid_calls[i], &calls[i]));
    int outcomes[OUTCOME_COUNT] = {0};
    const int count = thinned(case_count);
    for (int i = 0; i < count && outcomes[FAILED] < 10; i++)
        outcomes[try_case(context, calls[i % COUNT(calls)], i)]++;
    print_message("%d refused, %d only planned, %d right\n", outcomes[REFUSED], outcomes[PLANNED],
                  outcomes[RAN]);
    for (int i = 0; i < COUNT(calls); i++)
        gx_call_destroy(calls[i]);
    gx_context_destroy(context);
    assert_int_equal(outcomes[FAILED], 0);
    assert_true(outcomes[REFUSED] > count / 10 && outcomes[RAN] > count / 10);
}

int main(int argc, char **argv) {
    if (argc > 1)
        case_count = (int)parse_integer("CASES", argv[1], 1, INT32_MAX);
    if (argc > 2)
        seed = (uint64_t)parse_integer("SEED", argv[2], 0, INT64_MAX);
    const struct CMUnitTest tests[] = {cmocka_unit_test(each_call_is_refused_or_right)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
