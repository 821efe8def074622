/* Seeded pseudo-random numbers (SplitMix64), the same on every machine. */
#ifndef COMMON_RANDOM_H
#define COMMON_RANDOM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct random_source {
    uint64_t state;
} random_source;

uint64_t random_bits(random_source *random);

/* Uniform from `low` to `high`, both included. */
int64_t random_between(random_source *random, int64_t low, int64_t high);

/* The same range, with every order of magnitude equally likely. `low` is at least 1. */
int64_t random_log_between(random_source *random, int64_t low, int64_t high);

bool random_percent(random_source *random, int percent);

void random_fill(random_source *random, void *memory, size_t bytes);

/* An independent source for each `key`, which leaves `parent` where it was. */
random_source random_fork(random_source parent, uint64_t key);

#endif
