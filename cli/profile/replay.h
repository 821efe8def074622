/* A parsed call, or a group of GEMMs, as a subject. Failures exit. */
#ifndef CLI_PROFILE_REPLAY_H
#define CLI_PROFILE_REPLAY_H

#include "profile/call_data.h"
#include "profile/entries.h"

typedef struct replay_manner {
    call_values values;
    bool skips_verifying, skips_timing;
} replay_manner;

#define REPLAY_IN_FULL ((replay_manner){.values = CALL_RANDOM})

typedef struct replay {
    replay_manner manner;
    int count;
    call_data *members;
    gx_gemm_desc *group;
    const char *algorithm; /* of the group that is being run */
    gx_plan *plan;
    void *workspace;
} replay;

/* The calls lose the algorithms that they name. The subject points to `self`. */
subject replay_open(replay *self, gx_context *context, gx_call *const *calls, int count,
                    replay_manner manner);
void replay_close(replay *self);

#endif
