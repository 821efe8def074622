/* A line for each algorithm, as `profile`, `tune` and `ck` make for any operation. */
#ifndef CLI_PROFILE_ENTRIES_H
#define CLI_PROFILE_ENTRIES_H

#include "formats/json.h"

#include <gemmex/tuning.h>

typedef enum outcome { VERIFIED, INVALID, WRONG } outcome;

typedef struct entry {
    const char *name;
    gx_plan *plan;         /* NULL for an operation that has none */
    double seconds, error; /* the latter is in norm, and NaN where it is not measured */
    outcome outcome;
    bool is_default;
    char digest[43];  /* empty unless it was asked for */
    char reason[512]; /* if it is not verified */
} entry;

/* One problem, with its data on a device. */
typedef struct subject {
    gx_context *context;
    void *work;
    gx_call call; /* it, or the first of its group; its tensors need no data */
    double operations, bytes;
    /* NULL if the operation has no plans. A NULL name is the default. */
    gx_status (*plan)(void *work, const char *name, gx_plan **plan);
    /* Times an entry that was not refused, and checks what it wrote. */
    void (*measure)(void *work, entry *line);
} subject;

typedef struct entry_list {
    int count;
    entry *entries;
} entry_list;

void reject_entry(entry *line, outcome why, const char *reason);

/* Those for the types, or the one that is named. The fastest come
 * first, and those with no time last. */
entry_list measure_entries(const subject *problem, const char *named);
/* Whether some algorithm was verified and none was wrong. */
bool have_passed(entry_list list);
void free_entries(entry_list list);

#endif
