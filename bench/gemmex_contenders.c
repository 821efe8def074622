/* gemmex through a plan and through the one-shot call, and with each of its algorithms. */
#include "common/number.h"
#include "common/util.h"
#include "contender.h"

#include <gemmex/tuning.h>
#include <stdlib.h>

enum { OPERANDS = 3 };

static call_form form;

typedef struct gemmex_state {
    gx_context *context;
    const workload *work;
    gemm_tensors tensors;
    gx_gemm_desc desc;
    gx_packed *packed;
    gx_plan *plan;
    void *workspace;
    size_t workspace_bytes;
    void **arrays; /* on the device: for each set, the addresses of A's matrices, B's and D's */
    gemm_tensors *member_tensors;
    gx_gemm_desc *members;
} gemmex_state;

void gemmex_set_form(call_form chosen) {
    form = chosen;
}

static gx_gemm_buffers matrix_in(const gemm_spec *spec, const gx_gemm_buffers *set, int64_t index) {
    const gemm_types *types = &spec->types;
    return (gx_gemm_buffers){
        .a = (const char *)set->a + (size_t)(index * spec->m * spec->k) * gx_dtype_size(types->a),
        .b = (const char *)set->b + (size_t)(index * spec->k * spec->n) * gx_dtype_size(types->b),
        .d = (char *)set->d + (size_t)(index * spec->m * spec->n) * gx_dtype_size(types->d)};
}

static void make_arrays(gemmex_state *self) {
    const workload *work = self->work;
    const int64_t batch = work->spec.batch;
    const size_t bytes = (size_t)(OPERANDS * batch * work->set_count) * sizeof(void *);
    const void **arrays = allocate_or_exit(bytes);
    for (int64_t i = 0; i < batch * work->set_count; i++) {
        const gx_gemm_buffers matrix = matrix_in(&work->spec, &work->sets[i / batch], i % batch);
        const void **first = arrays + i / batch * OPERANDS * batch + i % batch;
        first[0] = matrix.a;
        first[batch] = matrix.b;
        first[2 * batch] = matrix.d;
    }
    require_ok(gx_malloc(self->context, bytes, (void **)&self->arrays));
    require_ok(gx_copy_to_device(self->context, self->arrays, arrays, bytes));
    free(arrays);
    self->desc.pointer_arrays = GX_POINTERS_A | GX_POINTERS_B | GX_POINTERS_D;
}

static gx_gemm_buffers buffers_of(const gemmex_state *self, const gx_gemm_buffers *set) {
    gx_gemm_buffers buffers = *set;
    buffers.packed_b = self->packed;
    if (!self->arrays)
        return buffers;
    const int64_t batch = self->work->spec.batch;
    void **first = self->arrays + (set - self->work->sets) * OPERANDS * batch;
    buffers.a = first;
    buffers.b = first + batch;
    buffers.d = first + 2 * batch;
    return buffers;
}

/* `spec` is the workload's, or one that fits in its buffers. */
static gemmex_state *describe(const workload *work, const gemm_spec *spec, bool packed_b,
                              gx_stream stream) {
    gemmex_state *self = allocate_or_exit(sizeof *self);
    *self = (gemmex_state){.context = work->pool->context, .work = work};
    self->desc = gemm_spec_describe(spec, &work->sets[0], &self->tensors);
    self->desc.batch_invariant = form == INVARIANT;
    if (packed_b) {
        require_ok(gx_pack_b(self->context, self->desc.b, stream, &self->packed));
        self->desc.b = NULL;
        self->desc.packed_b = self->packed;
    } else if (form == POINTERS) {
        make_arrays(self);
    } else if (form == GROUPED) {
        self->member_tensors = allocate_or_exit((size_t)work->spec.batch * sizeof(gemm_tensors));
        self->members = allocate_or_exit((size_t)work->spec.batch * sizeof(gx_gemm_desc));
    }
    return self;
}

static gemmex_state *with_plan(gemmex_state *self) {
    require_ok(gx_gemm_plan(self->context, &self->desc, &self->plan));
    self->workspace_bytes = gx_plan_workspace_size(self->plan);
    require_ok(gx_malloc(self->context, self->workspace_bytes, &self->workspace));
    return self;
}

static void release(void *state) {
    gemmex_state *self = state;
    gx_free(self->context, self->workspace);
    gx_plan_destroy(self->plan);
    gx_packed_destroy(self->packed);
    gx_free(self->context, self->arrays);
    free(self->member_tensors);
    free(self->members);
    free(self);
}

static void *prepare_one_shot(const workload *work, bool packed_b, int variant, gx_stream stream) {
    return variant > 0 ? NULL : describe(work, &work->spec, packed_b, stream);
}

static void *prepare_plan(const workload *work, bool packed_b, int variant, gx_stream stream) {
    return variant > 0 ? NULL : with_plan(describe(work, &work->spec, packed_b, stream));
}

static bool takes_all(const gemm_spec *spec, bool packed_b) {
    (void)spec, (void)packed_b;
    return true;
}

static void *prepare_named(const workload *work, bool packed_b, int variant, gx_stream stream) {
    gemmex_state *self = describe(work, &work->spec, packed_b, stream);
    const char *names[GX_MAX_ALGORITHMS];
    int count;
    require_ok(gx_gemm_algorithms_for(self->context, &self->desc, names, &count));
    if (variant >= count) {
        release(self);
        return NULL;
    }
    self->desc.algorithm = names[variant];
    return with_plan(self);
}

static bool takes_bare(const gemm_spec *spec, bool packed_b) {
    (void)packed_b;
    return has_epilogue(&spec->epilogue);
}

/* Integer sums are not even converted, where D has room for them. */
static void *prepare_bare(const workload *work, bool packed_b, int variant, gx_stream stream) {
    gemm_spec bare = work->spec;
    bare.epilogue = (gemm_epilogue){0};
    if (is_integer(bare.types.a) && bare.types.d == GX_F32)
        bare.types.d = GX_I32;
    return variant > 0 ? NULL : with_plan(describe(work, &bare, packed_b, stream));
}

static bool run_group(const gemmex_state *self, const gx_gemm_buffers *set, gx_stream stream) {
    const gemm_spec *spec = &self->work->spec;
    gemm_spec single = *spec;
    single.batch = 1;
    for (int64_t i = 0; i < spec->batch; i++) {
        const gx_gemm_buffers matrix = matrix_in(spec, set, i);
        self->members[i] = gemm_spec_describe(&single, &matrix, &self->member_tensors[i]);
    }
    return gx_gemm_grouped(self->context, self->members, spec->batch, stream) == GX_OK;
}

static bool run_plan(void *state, const void *set, gx_stream stream) {
    const gemmex_state *self = state;
    if (self->members)
        return run_group(self, set, stream);
    /* The copy would be a fifth of a tiny product's time. */
    gx_gemm_buffers copy;
    if (self->packed || self->arrays) {
        copy = buffers_of(self, set);
        set = &copy;
    }
    return gx_gemm_run(self->plan, set, self->workspace, self->workspace_bytes, stream) == GX_OK;
}

static bool run_one_shot(void *state, const void *set, gx_stream stream) {
    gemmex_state *self = state;
    if (self->members)
        return run_group(self, set, stream);
    const gx_gemm_buffers buffers = buffers_of(self, set);
    self->tensors.a.data = (void *)buffers.a;
    self->tensors.b.data = (void *)buffers.b;
    self->tensors.d.data = buffers.d;
    return gx_gemm(self->context, &self->desc, stream) == GX_OK;
}

const char *gemmex_plan_algorithm(const void *state) {
    const gemmex_state *self = state;
    return self->members ? "a group" : gx_plan_algorithm(self->plan);
}

const contender gemmex_plan = {.name = "gemmex",
                               .version = gx_version,
                               .prepare = prepare_plan,
                               .run = run_plan,
                               .release = release};
const contender gemmex_one_shot = {.name = "gemmex one-shot",
                                   .version = gx_version,
                                   .prepare = prepare_one_shot,
                                   .run = run_one_shot,
                                   .release = release};
const contender gemmex_best = {.name = "best",
                               .rated = true,
                               .takes = takes_all,
                               .prepare = prepare_named,
                               .run = run_plan,
                               .release = release};
const contender gemmex_bare = {.name = "bare",
                               .takes = takes_bare,
                               .prepare = prepare_bare,
                               .run = run_plan,
                               .release = release,
                               .unverified = true};
