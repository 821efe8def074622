/* A line for each algorithm, as `gemmex profile` makes for any operation. */
#ifndef CLI_PROFILE_ENTRIES_H
#define CLI_PROFILE_ENTRIES_H

#include "formats/json.h"

#include <gemmex/gemmex.h>

typedef enum outcome { VERIFIED, INVALID, WRONG } outcome;

typedef struct entry {
    long double digest; /* this, the time and the error only if it is verified */
    double seconds, error;
    const char *name;
    gx_plan *plan;
    bool is_default;
    outcome outcome;
    char reason[512]; /* if it is not */
} entry;

void reject_entry(entry *line, outcome why, const char *reason);

/* A NULL name is the default. */
typedef gx_status (*entry_planner)(const void *work, const char *name, gx_plan **plan);
void plan_entries(entry *entries, int count, entry_planner plan, const void *work);

/* The fastest first, then those with no time, by name. Says whether some algorithm was verified and
 * none was wrong. */
bool rank_entries(entry *entries, int count);
void free_entries(entry *entries, int count);

/* "verified", or another outcome with its reason. */
void print_outcome(const entry *line);
/* Opens the entry's object, with what all operations report. */
void open_entry(json_writer *json, const entry *line, double bytes);

#endif
