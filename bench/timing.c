#include "timing.h"

#include "common/util.h"

#include <stdlib.h>
#include <time.h>

double seconds_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static int compare(const void *first, const void *second) {
    const double a = *(const double *)first, b = *(const double *)second;
    return (a > b) - (a < b);
}

double median(double *values, int count) {
    qsort(values, (size_t)count, sizeof *values, compare);
    return (values[(count - 1) / 2] + values[count / 2]) / 2;
}

bool issue_calls(const timed_work *work, gx_stream stream) {
    int set = 0;
    for (int64_t call = 0; call < work->calls; call++) {
        if (!work->run(work->state, &work->sets[set], stream))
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
