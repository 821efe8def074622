/* Grouped GEMM: every member is planned and checked before the back end runs any. */
#include "core/arithmetic.h"
#include "core/dtype.h"
#include "core/host_memory.h"
#include "core/overlap.h"
#include "core/status.h"
#include "ops/gemm_run.h"
#include "ops/plan_cache.h"
#include "tuning/log.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define MAX_MEMBERS (1 << 16)
/* Blocks of one array meet in range with all the others. The search among them is bounded. */
#define MEETINGS_PER_MEMBER 32

/* The address range of one operand of one member. */
typedef struct span {
    uintptr_t begin, end;
    int member, used;
} span;

typedef struct group {
    gx_context *context;
    const gx_gemm_desc *descs;
    int count;
    gxi_gemm_plan *plans;
    gxi_gemm_member *members;
    span *spans;
} group;

static gx_status blame(int member, gx_status status) {
    if (status == GX_OK)
        return GX_OK;
    char sentence[1024];
    (void)snprintf(sentence, sizeof sentence, "%s", gx_last_error());
    return GXI_FAIL(status, "descs[%d]: %s", member, sentence);
}

static double work_of(const gxi_gemm_plan *plan) {
    const gxi_gemm_problem *problem = &plan->problem;
    return plan->empty ? 0
                       : (double)problem->batch * (double)problem->m * (double)problem->n *
                             (double)(problem->k + 1);
}

/* A batch with the work of the whole group, of the member whose own is nearest the mean. */
static gxi_gemm_problem stand_in(const group *self) {
    double total = 0, busy = 0;
    for (int i = 0; i < self->count; i++) {
        total += work_of(&self->plans[i]);
        busy += !self->plans[i].empty;
    }
    const gxi_gemm_plan *typical = self->plans;
    for (const gxi_gemm_plan *plan = self->plans; plan < self->plans + self->count; plan++)
        if (typical->empty || (!plan->empty && fabs(work_of(plan) - total / busy) <
                                                   fabs(work_of(typical) - total / busy)))
            typical = plan;
    gxi_gemm_problem problem = typical->problem;
    const int64_t times = (int64_t)fmin(round(total / work_of(typical)), busy);
    if (times < 2 || problem.batch_rank > 0)
        return problem;
    for (gxi_operand operand = GXI_A; operand <= GXI_D; operand++) {
        const gxi_extent extent = gxi_gemm_extent(&problem, operand);
        problem.operand[operand].batch_stride[0] =
            gxi_round_up(extent.end - extent.begin, GXI_WORKSPACE_ALIGNMENT) /
            gxi_max(gxi_dtype(problem.operand[operand].dtype)->size, 1);
    }
    problem.batch_rank = 1;
    problem.batch = problem.batch_shape[0] = times;
    return problem;
}

static gx_status follow(const group *self, int index, const gxi_gemm_schedule *leader) {
    gxi_gemm_plan *plan = &self->plans[index];
    const char *named = self->descs[index].algorithm;
    plan->problem.grouped = !gxi_plan_has_passes(plan);
    if (named || !leader->algorithm || plan->problem.chain.layernorm ||
        self->context->backend->schedule_like(self->context, &plan->problem, leader,
                                              &plan->schedule))
        GXI_TRY(gxi_gemm_choose(self->context, named, &plan->problem, &plan->schedule));
    return gxi_gemm_prepare(plan);
}

/* Members follow the choice that suits them all together, so that they need the same kernels. */
static gx_status plan_alike(const group *self) {
    bool empty = true;
    for (int i = 0; i < self->count; i++) {
        GXI_TRY(
            blame(i, gxi_gemm_describe(self->context, &self->descs[i], false, &self->plans[i])));
        empty &= self->plans[i].empty;
    }
    if (empty)
        return GX_OK;
    const gxi_gemm_problem whole = stand_in(self);
    gxi_gemm_schedule leader;
    (void)gxi_gemm_choose(self->context, NULL, &whole, &leader); /* else each chooses its own */
    for (int i = 0; i < self->count; i++)
        if (!self->plans[i].empty)
            GXI_TRY(blame(i, follow(self, i, &leader)));
    return GX_OK;
}

static gx_status copy_cached_plans(const group *self, gxi_plan_cache *cache) {
    for (int i = 0; i < self->count; i++) {
        const gxi_gemm_plan *cached;
        GXI_TRY(blame(i, gxi_cached_gemm_plan(self->context, cache, &self->descs[i], &cached)));
        self->plans[i] = *cached;
    }
    return GX_OK;
}

static gx_status plan_apart(const group *self) {
    gxi_plan_cache *cache;
    GXI_TRY(gxi_borrow_plan_cache(self->context, &cache));
    const gx_status status = copy_cached_plans(self, cache);
    gxi_return_plan_cache(self->context, cache);
    return status;
}

static gx_status bind(const group *self, int index, gx_stream stream) {
    gxi_gemm_plan *plan = &self->plans[index];
    gxi_gemm_member *member = &self->members[index];
    *member = (gxi_gemm_member){&plan->problem, &plan->schedule, {.stream = stream}};
    return plan->empty ? GX_OK : gxi_gemm_bind(plan, &self->descs[index], &member->args);
}

static gx_status read_ahead(const group *self, int index) {
    gxi_gemm_plan *plan = &self->plans[index];
    return plan->empty || plan->is_plain
               ? GX_OK
               : gxi_gemm_read_ahead(plan, &self->members[index].args, &plan->problem);
}

static int compare_spans(const void *first, const void *second) {
    const span *one = first, *other = second;
    return (one->begin > other->begin) - (one->begin < other->begin);
}

/* Sorted by their start. */
static int list_spans(const group *self, bool outputs, span *spans) {
    int count = 0;
    for (int i = 0; i < self->count; i++) {
        const gxi_gemm_plan *plan = &self->plans[i];
        for (int u = !outputs; u < gxi_min(plan->used_count, outputs ? 1 : INT32_MAX); u++) {
            const struct gxi_used_operand *used = &plan->used[u];
            const uintptr_t address = (uintptr_t)self->members[i].args.data[used->operand];
            if (used->extent.end != 0)
                spans[count++] = (span){address + (uintptr_t)used->extent.begin,
                                        address + (uintptr_t)used->extent.end, i, u};
        }
    }
    qsort(spans, (size_t)count, sizeof *spans, compare_spans);
    return count;
}

static gx_tensor view_of(const group *self, const span *of) {
    const gxi_gemm_plan *plan = &self->plans[of->member];
    return gxi_gemm_used_view(plan, &plan->used[of->used], &self->members[of->member].args);
}

static gx_status check_pair(const group *self, const span *one, const span *other) {
    const gx_tensor first = view_of(self, one), second = view_of(self, other);
    if (one->member == other->member || !gxi_tensors_overlap(&first, &second))
        return GX_OK;
    const span *d = one->used == 0 ? one : other, *rest = one->used == 0 ? other : one;
    return GXI_INVALID(
        "descs[%d]: D overlaps %s of descs[%d]; members run in any order, so none may "
        "touch another's D",
        d->member, gxi_operand_name(self->plans[rest->member].used[rest->used].given),
        rest->member);
}

/* Checks each of `spans` against those of `others` that start within it. */
static gx_status check_meetings(const group *self, const span *spans, int count, const span *others,
                                int other_count) {
    int64_t budget = (int64_t)MEETINGS_PER_MEMBER * self->count;
    for (int i = 0, first = 0; i < count; i++) {
        while (first < other_count && others[first].begin < spans[i].begin)
            first++;
        for (int j = first; j < other_count && others[j].begin < spans[i].end && budget-- > 0; j++)
            if (&spans[i] != &others[j])
                GXI_TRY(check_pair(self, &spans[i], &others[j]));
    }
    return GX_OK;
}

static gx_status check_independent(const group *self) {
    span *outputs = self->spans;
    const int output_count = list_spans(self, true, outputs);
    span *inputs = outputs + output_count;
    const int input_count = list_spans(self, false, inputs);
    GXI_TRY(check_meetings(self, outputs, output_count, outputs, output_count));
    GXI_TRY(check_meetings(self, outputs, output_count, inputs, input_count));
    return check_meetings(self, inputs, input_count, outputs, output_count);
}

static gx_status run(const group *self, gx_stream stream) {
    const gxi_backend *backend = self->context->backend;
    GXI_TRY(backend->schedule_like ? plan_alike(self) : plan_apart(self));
    for (int i = 0; i < self->count; i++)
        GXI_TRY(blame(i, bind(self, i, stream)));
    GXI_TRY(check_independent(self));
    for (int i = 0; i < self->count; i++)
        GXI_TRY(blame(i, read_ahead(self, i)));
    for (int i = 0; i < self->count && self->context->log; i++)
        if (!self->plans[i].empty)
            gxi_log_gemm(self->context, &self->descs[i], &self->plans[i].head);
    int together = 0;
    for (int i = 0; i < self->count; i++) {
        const gxi_gemm_plan *plan = &self->plans[i];
        if (!plan->empty && gxi_plan_has_passes(plan))
            GXI_TRY(blame(i, gxi_gemm_run_once(plan, &self->members[i].args)));
        else if (!plan->empty)
            self->members[together++] = self->members[i];
    }
    return together == 0 ? GX_OK
                         : backend->run_group(self->context, self->members, together, stream);
}

gx_status gx_gemm_grouped(gx_context *context, const gx_gemm_desc *descs, int64_t count,
                          gx_stream stream) {
    GXI_REQUIRE(context);
    if (count < 0 || count > MAX_MEMBERS)
        return GXI_INVALID("count: %" PRId64 " is not between 0 and %d", count, MAX_MEMBERS);
    if (count == 0)
        return GX_OK;
    GXI_REQUIRE(descs);
    if (count == 1)
        return blame(0, gx_gemm(context, descs, stream));
    group self = {.context = context, .descs = descs, .count = (int)count};
    const size_t member_bytes =
        sizeof *self.plans + sizeof *self.members + GXI_OPERAND_COUNT * sizeof *self.spans;
    GXI_TRY(gxi_allocate(&context->allocator, (size_t)count * member_bytes, "a group",
                         (void **)&self.plans));
    self.members = (gxi_gemm_member *)(self.plans + count);
    self.spans = (span *)(self.members + count);
    const gx_status status = run(&self, stream);
    gxi_release(&context->allocator, self.plans);
    return status;
}
