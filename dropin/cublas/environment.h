#ifndef DROPIN_CUBLAS_ENVIRONMENT_H
#define DROPIN_CUBLAS_ENVIRONMENT_H

#include <stdbool.h>

typedef struct nv_environment {
    bool forbids_tf32;
    bool asks_for_emulation, forbids_emulation;
    bool serves_all, serves_only_refused;
} nv_environment;

/* As it was at the first call. */
const nv_environment *nv_read_environment(void);

#endif
