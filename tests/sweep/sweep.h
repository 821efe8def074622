/* Runs drawn cases through every algorithm of one target, and through its default choice. */
#ifndef SWEEP_SWEEP_H
#define SWEEP_SWEEP_H

#include "support/targets.h"

#include <stdbool.h>

typedef struct sweep_options {
    uint64_t seed;
    const char *algorithm; /* only names that contain this */
    const char *types;     /* as given to --type, or NULL for all */
    int kinds, cases;      /* for each algorithm, and for each kind; 0 lets the device decide */
    int jobs;              /* host threads; 0 lets the device decide */
    unsigned timeout_seconds;
    bool reduced; /* fewer and smaller cases, for slow checkers */
    bool replay;  /* only the case below, of the algorithm with exactly that name */
    bool replay_floats;
    int replay_kind, replay_case;
    int first_kind;
} sweep_options;

typedef struct sweep_totals {
    int algorithms, bad_algorithms; /* a bad one failed a case, or ran too few */
} sweep_totals;

/* Prints a line for each algorithm, and its first failures in full. */
sweep_totals sweep(const target *on, const sweep_options *options);

#endif
