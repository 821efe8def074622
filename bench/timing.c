#include "timing.h"

#include "common/util.h"

#include <math.h>
#include <stdlib.h>
#include <time.h>

/* Slow cases get fewer samples. */
enum { FEWEST_SAMPLES = 5, MOST_SAMPLES = 301, SCREENING_CALLS = 64 };

int64_t times_within(double total, double each, int64_t least, int64_t most) {
    return (int64_t)fmax((double)least, fmin(total / each, (double)most));
}

double seconds_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

bool issue_calls(const timed_work *work, gx_stream stream) {
    int set = 0;
    for (int64_t call = 0; call < work->calls; call++) {
        if (!work->run(work->state, (const char *)work->sets + set * work->set_bytes, stream))
            return false;
        set = set + 1 == work->set_count ? 0 : set + 1;
    }
    return true;
}

double time_alone(const platform *on, const timed_work *work, int samples, gx_stream stream) {
    double *seconds = allocate_or_exit((size_t)samples * sizeof *seconds);
    void *recording = on->record(work, stream);
    on->replay(recording, stream);
    for (int i = 0; i < samples; i++)
        seconds[i] = on->replay(recording, stream);
    on->discard(recording);
    const double middle = median(seconds, samples);
    free(seconds);
    return middle;
}

double estimate_seconds(const platform *on, racer entry, gx_stream stream) {
    if (entry.time_itself)
        return entry.time_itself(entry.calls.state);
    entry.calls.calls = 1;
    if (!issue_calls(&entry.calls, stream))
        return INFINITY;
    on->wait(stream);

    const double start = seconds_now();
    issue_calls(&entry.calls, stream);
    on->wait(stream);
    const double seconds = seconds_now() - start;
    if (seconds >= SAMPLE_SECONDS)
        return seconds;
    /* It is short enough for the launch to have blurred it. */
    entry.calls.calls = times_within(SAMPLE_SECONDS, seconds, 1, SCREENING_CALLS);
    return time_alone(on, &entry.calls, 3, stream);
}

void race(const platform *on, racer *const *field, int count, gx_stream stream) {
    void *recordings[1 + MAX_PEERS];
    double round_seconds = 0;
    for (int i = 0; i < count; i++) {
        timed_work *calls = &field[i]->calls;
        const double rotation_seconds = field[i]->estimate * calls->set_count;
        calls->calls = calls->set_count * (int64_t)ceil(SAMPLE_SECONDS / rotation_seconds);
        round_seconds += field[i]->estimate * (double)calls->calls;
        recordings[i] = field[i]->time_itself ? NULL : on->record(calls, stream);
    }
    const int samples =
        (int)times_within(on->race_seconds, round_seconds, FEWEST_SAMPLES, MOST_SAMPLES);
    double seconds[1 + MAX_PEERS][MOST_SAMPLES];
    for (int sample = 0; sample < samples; sample++)
        for (int i = 0; i < count; i++)
            seconds[i][sample] = recordings[i] ? on->replay(recordings[i], stream)
                                               : field[i]->time_itself(field[i]->calls.state);
    for (int i = 0; i < count; i++) {
        field[i]->seconds = median(seconds[i], samples);
        if (recordings[i])
            on->discard(recordings[i]);
    }
}
