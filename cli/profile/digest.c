#include "profile/digest.h"

#include "common/number.h"
#include "common/util.h"

#include <string.h>

enum { RAMP_PERIOD = 71, WEIGHT_PERIOD = 83 };

static double ramp(int64_t index, bool is_b) {
    return (double)((index + 1 + is_b) % RAMP_PERIOD);
}

static double ones(int64_t index, bool is_b) {
    (void)index, (void)is_b;
    return 1;
}

const fill *fill_parse(const char *text) {
    static const fill fills[] = {{"random", NULL}, {"ramp", ramp}, {"ones", ones}};
    for (int i = 0; i < COUNT(fills); i++)
        if (strcmp(text, fills[i].name) == 0)
            return &fills[i];
    fatal(EXIT_BAD_INPUT, "--fill: '%s' is not random, ramp or ones", text);
}

const fill *default_fill(bool with_digest, gx_dtype d) {
    if (!with_digest)
        return fill_parse("random");
    /* The ramp's sums overflow an f16, and a bf16 rounds them. */
    return fill_parse(gx_dtype_size(d) < sizeof(float) ? "ones" : "ramp");
}

long double digest_of(const workload *work) {
    const gemm_spec *spec = &work->spec;
    const size_t size = gx_dtype_size(spec->types.d);
    const unsigned char *d = workload_fetch(work);
    long double digest = 0;
    for (int64_t i = 0; i < spec->batch * spec->m * spec->n; i++)
        digest += (long double)((i + 1) % WEIGHT_PERIOD) *
                  number_load(d + (size_t)i * size, spec->types.d).real;
    return digest;
}
