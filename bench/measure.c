#include "measure.h"

#include "cases.h"
#include "common/util.h"
#include "timing.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    HOST_SAMPLES = 5,
    MOST_HOST_CALLS = 100 /* more would fill a GPU's queue, and so time the device */
};

/* A contender that has accepted a case. */
typedef struct entrant {
    const contender *who;
    const workload *work;
    racer racer;
    timing *result;
} entrant;

/* Prepares one variant and gives it a first rough time, which is infinite if it fails to run. */
static entrant try_variant(const bench_device *device, entrant entry, bool packed_b, int variant) {
    const workload *work = entry.work;
    entry.racer =
        (racer){{entry.who->run, entry.who->prepare(work, packed_b, variant, device->stream),
                 work->sets, sizeof *work->sets, work->set_count, 1},
                entry.who->time_itself,
                INFINITY,
                0};
    if (entry.racer.calls.state)
        entry.racer.estimate = estimate_seconds(device->platform, entry.racer, device->stream);
    return entry;
}

/* Keeps the contender's fastest variant. The result has no state if all of them refuse. */
static entrant enter(const bench_device *device, const contender *who, const workload *work,
                     bool packed_b, timing *result) {
    entrant best = {.who = who, .work = work, .racer.estimate = INFINITY, .result = result};
    for (int variant = 0;; variant++) {
        const entrant next = try_variant(device, best, packed_b, variant);
        if (!next.racer.calls.state)
            return best;
        void *loser = next.racer.calls.state;
        if (next.racer.estimate < best.racer.estimate) {
            loser = best.racer.calls.state;
            best = next;
        }
        if (loser)
            who->release(loser);
    }
}

/* Appends the peers that accept `work`, and says whether a rated one refused and none accepted. */
static bool enter_peers(const bench_device *device, const workload *work, case_result *result,
                        entrant *field, int *count) {
    bool refused = false, accepted = false;
    for (int i = 0; i < device->peer_count; i++) {
        const contender *peer = device->peers[i];
        if (result->padded && !peer->rated)
            continue;
        const entrant entry = enter(device, peer, work, result->of.packed_b, &result->peers[i]);
        if (entry.racer.calls.state)
            field[(*count)++] = entry;
        refused |= peer->rated && !entry.racer.calls.state;
        accepted |= peer->rated && entry.racer.calls.state;
    }
    return refused && !accepted;
}

static void race_entrants(const bench_device *device, entrant *field, int count) {
    racer *racers[1 + MAX_PEERS];
    for (int i = 0; i < count; i++)
        racers[i] = &field[i].racer;
    race(device->platform, racers, count, device->stream);
    for (int i = 0; i < count; i++)
        field[i].result->seconds = racers[i]->seconds;
}

static double host_seconds(const bench_device *device, const entrant *entry) {
    timed_work calls = entry->racer.calls;
    calls.calls = times_within(SAMPLE_SECONDS, entry->racer.estimate, 1, MOST_HOST_CALLS);
    double seconds[HOST_SAMPLES];
    for (int sample = 0; sample < HOST_SAMPLES; sample++) {
        const double start = seconds_now();
        issue_calls(&calls, device->stream);
        seconds[sample] = (seconds_now() - start) / (double)calls.calls;
        device->platform->wait(device->stream);
    }
    return median(seconds, HOST_SAMPLES);
}

static workload_verdict check_answer(const bench_device *device, const entrant *entry) {
    workload_spoil(entry->work);
    entry->who->run(entry->racer.calls.state, &entry->work->sets[0], device->stream);
    device->platform->wait(device->stream);
    return workload_verify(entry->work);
}

/* Not through `enter`: nothing here needs a recording, which would hold the call's scratch. */
static double one_shot_host_seconds(const bench_device *device, entrant entry, bool packed_b) {
    entry.racer.calls.run = gemmex_one_shot.run;
    entry.racer.calls.state = gemmex_one_shot.prepare(entry.work, packed_b, 0, device->stream);
    entry.racer.calls.calls = 1;
    if (!issue_calls(&entry.racer.calls, device->stream))
        fatal(EXIT_FAILURE, "%s", gx_last_error());
    device->platform->wait(device->stream);
    const double seconds = host_seconds(device, &entry);
    gemmex_one_shot.release(entry.racer.calls.state);
    return seconds;
}

double moving_seconds(const floors *limits, double bytes) {
    int level = 0;
    while (level + 1 < limits->level_count && limits->levels[level + 1].footprint <= bytes)
        level++;
    return bytes / limits->levels[level].bytes_per_second;
}

/* TF32 runs at half the rate of bf16. The CPU has no use for it. */
double peak_of(const bench_device *device, const gemm_types *types) {
    const double *peaks = device->floors.operations_per_second;
    return types->math == GX_MATH_TF32 && device->info->device != GX_CPU ? peaks[GX_BF16] / 2
                                                                         : peaks[types->a];
}

static double floor_seconds(const bench_device *device, const gemm_spec *spec) {
    const floors *limits = &device->floors;
    const double bytes = gemm_spec_bytes(spec);
    const double peak = peak_of(device, &spec->types);
    if (peak == 0)
        return 0;
    return limits->launch_seconds +
           fmax(moving_seconds(limits, bytes), gemm_spec_operations(spec) / peak);
}

void choose_peers(bench_device *device, const bench_case *first) {
    const gemm_spec spec = peer_spec(first->spec);
    device->peer_count = 0;
    for (int i = 0; i < MAX_PEERS && device->platform->peers[i]; i++)
        if (device->platform->peers[i]->takes(&spec, first->packed_b))
            device->peers[device->peer_count++] = device->platform->peers[i];
    if (gemmex_bare.takes(&spec, first->packed_b))
        device->peers[device->peer_count++] = &gemmex_bare;
}

case_result measure_case(const bench_device *device, const bench_case *of) {
    case_result result = {.of = *of, .floor_seconds = floor_seconds(device, &of->spec)};
    workload work, peer_work, padded_work;
    workload_init(&work, &device->pool, &of->spec);
    entrant field[1 + MAX_PEERS] = {
        enter(device, device->own, &work, of->packed_b, &result.gemmex)};
    if (!field[0].racer.calls.state)
        fatal(EXIT_FAILURE, "%s", gx_last_error());
    int count = 1;
    const bool own_peer = device->peers[0] == &gemmex_best;
    const gemm_spec for_peers = own_peer ? of->spec : peer_spec(of->spec);
    workload_init(&peer_work, &device->pool, &for_peers);
    if (enter_peers(device, &peer_work, &result, field, &count)) {
        const gemm_spec padded = pad_spec(for_peers);
        workload_init(&padded_work, &device->pool, &padded);
        result.padded = true;
        enter_peers(device, &padded_work, &result, field, &count);
    }
    race_entrants(device, field, count);

    snprintf(result.algorithm, sizeof result.algorithm, "%s",
             device->own == &gemmex_plan ? gemmex_plan_algorithm(field[0].racer.calls.state)
                                         : "through CBLAS");
    if (own_peer)
        snprintf(result.best_algorithm, sizeof result.best_algorithm, "%s",
                 gemmex_plan_algorithm(field[1].racer.calls.state));
    result.one_shot_host_seconds = one_shot_host_seconds(device, field[0], of->packed_b);
    for (entrant *entry = field; entry < field + count; entry++) {
        if (entry->who->run)
            entry->result->host_seconds = host_seconds(device, entry);
        const workload_verdict verdict = entry->who->unverified ? (workload_verdict){.right = true}
                                                                : check_answer(device, entry);
        entry->result->wrong = !verdict.right;
        entry->result->error = verdict.error;
        if (entry == field && entry->result->wrong)
            printf("gemmex is WRONG in the next case: %s\n", verdict.why);
        entry->who->release(entry->racer.calls.state);
    }
    return result;
}
