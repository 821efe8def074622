/* The Antares benchmark's inputs and digest, which let results be compared across libraries. */
#ifndef CLI_PROFILE_DIGEST_H
#define CLI_PROFILE_DIGEST_H

#include "common/workload.h"

typedef struct fill {
    const char *name;
    input_pattern pattern; /* NULL for random data */
} fill;

/* Exits with the valid names if `text` is not one. */
const fill *fill_parse(const char *text);
const fill *default_fill(bool with_digest, gx_dtype d);

/* The sum of ((i + 1) mod 83) D[i] over the first set's D; of its real parts, if it is complex. */
long double digest_of(const workload *work);

#endif
