#include "pool.h"

#include "common/util.h"
#include "pool_cases.h"
#include "ratios.h"
#include "timing.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct planned {
    gx_context *context;
    gx_plan *plan;
    void *workspace;
} planned;

static void *prepare_plan(const pool_workload *work) {
    planned *self = allocate_or_exit(sizeof *self);
    self->context = work->context;
    require_ok(pool_workload_plan(work, NULL, &self->plan));
    require_ok(gx_malloc(self->context, gx_plan_workspace_size(self->plan), &self->workspace));
    return self;
}

static bool run_plan(void *state, const void *set, gx_stream stream) {
    const planned *self = state;
    return gx_pool_run(self->plan, set, self->workspace, gx_plan_workspace_size(self->plan),
                       stream) == GX_OK;
}

static void release_plan(void *state) {
    planned *self = state;
    gx_free(self->context, self->workspace);
    gx_plan_destroy(self->plan);
    free(self);
}

static const pool_contender gemmex_pool = {"gemmex", prepare_plan, run_plan, release_plan, NULL};

/* One in another process checks itself. */
static bool is_right(const bench_device *device, const pool_workload *work,
                     const pool_contender *who, void *state) {
    if (!who->run)
        return true;
    char why[200];
    pool_workload_spoil(work);
    who->run(state, work->sets, device->stream);
    device->platform->wait(device->stream);
    const bool right = pool_workload_verify(work, who == &gemmex_pool, why, sizeof why);
    if (!right)
        printf("%s is WRONG in the next case: %s\n", who->name, why);
    return right;
}

/* `sides` has gemmex, then each peer. */
static void report(const bench_device *device, const pool_spec *spec, const racer *sides, int count,
                   ratios *all) {
    const double floor =
        device->floors.launch_seconds + moving_seconds(&device->floors, pool_spec_bytes(spec));
    char name[200];
    snprintf(name, sizeof name, "%-4s %-17s %-5s %2d %2d %2d %-7s %-8s", gx_dtype_name(spec->dtype),
             list_text_of(spec->shape, spec->rank).text, spec->channels_last ? "last" : "first",
             (int)spec->window[0], (int)spec->stride[0], (int)spec->before[0], spec->indices.name,
             pool_pass_name(spec->pass));
    printf("%s %9.1f %5.0f%%", name, 1e6 * sides[0].seconds, 100 * floor / sides[0].seconds);
    double best = INFINITY;
    for (const racer *peer = sides + 1; peer < sides + count; peer++) {
        if (peer->seconds > 0)
            printf(" %10.1f", 1e6 * peer->seconds);
        else
            printf(" %10s", "refused");
        best = peer->seconds > 0 ? fmin(best, peer->seconds) : best;
    }
    if (best < INFINITY) {
        printf(" %7.2fx", best / sides[0].seconds);
        ratios_add(all, best / sides[0].seconds, name);
    } else {
        printf(" %8s", "-");
    }
    printf("  %s\n", gx_plan_algorithm(((const planned *)sides[0].calls.state)->plan));
}

static bool time_pass(const bench_device *device, const pool_spec *spec, ratios *all) {
    pool_workload work;
    pool_workload_init(&work, device->pool.context, spec);
    const pool_contender *who[1 + MAX_PEERS] = {&gemmex_pool};
    racer sides[1 + MAX_PEERS], *field[1 + MAX_PEERS];
    int count = 1, racing = 0;
    for (; count <= MAX_PEERS && device->platform->pool_peers[count - 1]; count++)
        who[count] = device->platform->pool_peers[count - 1];
    for (int i = 0; i < count; i++) {
        sides[i] = (racer){
            {who[i]->run, who[i]->prepare(&work), work.sets, sizeof *work.sets, work.set_count, 1},
            who[i]->time_itself,
            INFINITY,
            0};
        if (sides[i].calls.state)
            sides[i].estimate = estimate_seconds(device->platform, sides[i], device->stream);
        if (sides[i].estimate < INFINITY)
            field[racing++] = &sides[i];
        else if (i == 0)
            fatal(EXIT_FAILURE, "%s", gx_last_error());
    }
    race(device->platform, field, racing, device->stream);
    const bool right = is_right(device, &work, who[0], sides[0].calls.state);
    for (int i = 1; i < count; i++)
        if (sides[i].seconds > 0)
            is_right(device, &work, who[i], sides[i].calls.state);
    report(device, spec, sides, count, all);
    for (int i = 0; i < count; i++)
        if (sides[i].calls.state && who[i]->release)
            who[i]->release(sides[i].calls.state);
    pool_workload_free(&work);
    return right;
}

int run_pooling(const bench_device *device, int most_cases, const case_choice *choice) {
    printf("\nMax pooling, with window k, stride s and padding p. Times in us; the floor is that "
           "of its "
           "bytes.\n");
    printf("%-4s %-17s %-5s %2s %2s %2s %-7s %-8s %9s %6s", "type", "N,C,...", "C", "k", "s", "p",
           "indices", "pass", "gemmex", "floor");
    for (int i = 0; i < MAX_PEERS && device->platform->pool_peers[i]; i++)
        printf(" %10s", device->platform->pool_peers[i]->name);
    printf(" %8s  algorithm\n", "ratio");
    const bool on_cpu = device->info->device == GX_CPU;
    const int count = choice->random_count > 0 ? choice->random_count : listed_pool_count;
    random_source random = {choice->seed};
    ratios forward = {0}, backward = {0};
    int wrong = 0;
    for (int i = 0; i < count && i < most_cases; i++) {
        pool_spec spec =
            choice->random_count > 0 ? drawn_pool(&random, on_cpu) : listed_pool(i, on_cpu);
        wrong += !time_pass(device, &spec, &forward);
        spec.pass = GX_POOL_BACKWARD;
        if (spec.indices.dtype != GX_NO_DTYPE)
            wrong += !time_pass(device, &spec, &backward);
    }
    ratios_print(&forward, "forward, ");
    ratios_print(&backward, "backward, ");
    return wrong;
}
