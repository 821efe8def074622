#include "cases.h"
#include "common/device.h"
#include "common/random.h"
#include "common/util.h"
#include "common/workload.h"
#include "core/arithmetic.h"
#include "ops/gemm_plan.h"
#include "steps.h"

#include <math.h>
#include <stdlib.h>

/* A way whose estimate is this many times the lowest is not worth timing. */
#define HOPELESS 2.0
/* For a problem whose sets all fit in the L2, so that taking each would change nothing. */
#define CACHED_CALLS 100
#define MIN_CALLS 4
#define LARGEST_BYTES 5e8

/* A power of two, or a little more, as the layers of networks have. */
static int64_t round_size(random_source *random, int lowest_power, int highest_power) {
    static const int quarters[] = {4, 4, 4, 5, 6, 7};
    const int64_t power = (int64_t)1 << random_between(random, lowest_power, highest_power);
    return power * quarters[random_between(random, 0, COUNT(quarters) - 1)] / 4;
}

static void make_round(gemm_spec *spec, random_source *random) {
    *spec = pad_spec(*spec);
    do {
        const bool batched = random_percent(random, 25), deep = random_percent(random, 10);
        spec->batch = batched ? round_size(random, 1, 16) : 1;
        spec->m = batched || deep ? round_size(random, 4, 9) : round_size(random, 0, 13);
        spec->n = batched || deep ? round_size(random, 4, 9) : round_size(random, 10, 15);
        spec->k = deep ? round_size(random, 12, 18)
                       : round_size(random, batched ? 4 : 6, batched ? 9 : 13);
    } while (gemm_spec_bytes(spec) > LARGEST_BYTES);
}

/* The benchmark's draws are nearly all small and misaligned, so only a third stay as they are. */
static case_list draw_problems(const gemm_type_list *types, int count, uint64_t seed) {
    const case_list list = list_cases(GX_CUDA, &(case_choice){.random_count = count, .seed = seed});
    random_source random = random_fork((random_source){seed}, 1);
    for (int i = 0; i < list.count; i++) {
        gemm_spec *spec = &list.cases[i].spec;
        spec->types = types->types[i / 3 % types->count];
        if (count > 0 && i % 3 == 1)
            *spec = pad_spec(*spec);
        if (count > 0 && i % 3 == 2)
            make_round(spec, &random);
    }
    return list;
}

typedef struct trial {
    workload work;
    gxi_gemm_plan plan;
    void *workspace;
} trial;

static void start_trial(trial *t, const workload_pool *pool, const gemm_spec *spec) {
    workload_init(&t->work, pool, spec);
    gemm_tensors tensors;
    const gx_gemm_desc desc = gemm_spec_describe(spec, &t->work.sets[0], &tensors);
    require_ok(gxi_gemm_make_plan(pool->context, &desc, false, &t->plan));
}

/* Makes the plan take this way, if it can. */
static bool take_way(gxi_gemm_plan *plan, const timed_way *way) {
    plan->schedule = (gxi_gemm_schedule){.algorithm = way->algorithm,
                                         .normalises = plan->problem.chain.layernorm != 0};
    return !gxi_cuda_schedule_as(plan->context, &plan->problem, way->way, &plan->schedule) &&
           plan->schedule.workspace_bytes <= gxi_gemm_workspace_limit(&plan->problem);
}

static void list_and_compile(const workload_pool *pool, timed_problem *timed) {
    trial t;
    start_trial(&t, pool, &timed->spec);
    gx_context *context = pool->context;
    const double lowest = t.plan.schedule.seconds;
    for (int row = 0; row < context->algorithm_count; row++) {
        gxi_cuda_way ways[GXI_CUDA_MAX_WAYS];
        const int count =
            gxi_cuda_list_ways(context, &t.plan.problem, context->algorithms[row], ways);
        for (int i = 0; i < count; i++) {
            const timed_way way = {context->algorithms[row], ways[i], 0};
            if (!take_way(&t.plan, &way) || t.plan.schedule.seconds > HOPELESS * lowest)
                continue;
            require_ok(gxi_gemm_prepare(&t.plan));
            timed->ways[timed->count++] = way;
        }
    }
}

static gx_status run_once(void *closure, int64_t index, gx_stream stream) {
    const trial *t = closure;
    return gx_gemm_run(&t->plan.head, &t->work.sets[index % t->work.set_count], t->workspace,
                       gx_plan_workspace_size(&t->plan.head), stream);
}

/* One short sample each: the fit averages the noise out. */
static void time_ways(const workload_pool *pool, void *workspace, timed_problem *timed) {
    trial t = {.workspace = workspace};
    start_trial(&t, pool, &timed->spec);
    gx_context *context = pool->context;
    const bool cached =
        gemm_spec_bytes(&timed->spec) * t.work.set_count < (double)context->info.cache_bytes / 2;
    const int64_t calls = cached ? CACHED_CALLS : gxi_max(t.work.set_count, MIN_CALLS);
    for (timed_way *way = timed->ways; way < timed->ways + timed->count; way++) {
        take_way(&t.plan, way);
        require_ok(gxi_gemm_prepare(&t.plan));
        require_ok(context->backend->time(context, run_once, &t, calls, 1, &way->seconds));
        way->seconds /= (double)calls;
    }
}

void time_problems(const gemm_type_list *types, const gemm_epilogue *epilogue, int count,
                   uint64_t seed, FILE *output) {
    workload_pool pool = {.context = device_open((gx_context_desc){.device = GX_CUDA})};
    const case_list list = draw_problems(types, count, seed);
    timed_problem *timed = allocate_or_exit((size_t)list.count * sizeof *timed);
    for (int i = 0; i < list.count; i++) {
        timed[i] = (timed_problem){.spec = list.cases[i].spec,
                                   .device = *(gxi_cuda_device *)pool.context->device};
        timed[i].spec.epilogue = *epilogue;
        workload_pool_reserve(&pool, &timed[i].spec);
    }
    workload_pool_allocate(&pool);
    void *workspace;
    require_ok(gx_malloc(pool.context, pool.input_bytes * 3 / 2 + ((size_t)65 << 20), &workspace));

#pragma omp parallel for schedule(dynamic)
    for (int i = 0; i < list.count; i++)
        list_and_compile(&pool, &timed[i]);
    for (int i = 0; i < list.count; i++) {
        time_ways(&pool, workspace, &timed[i]);
        if (timed[i].count > 0) /* no way may be able to fuse a layernorm */
            write_timings(output, &timed[i]);
        fflush(output);
    }

    gx_free(pool.context, workspace);
    workload_pool_free(&pool);
    gx_context_destroy(pool.context);
    free(timed);
    free(list.cases);
}
