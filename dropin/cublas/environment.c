#include "cublas/environment.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static nv_environment environment;

static bool is(const char *text, const char *value) {
    return text && strcmp(text, value) == 0;
}

static void read_variables(void) {
    const char *emulation = getenv("CUBLAS_EMULATE_SINGLE_PRECISION");
    const char *serves = getenv("GEMMEX_CUBLAS");
    environment = (nv_environment){.forbids_tf32 = is(getenv("NVIDIA_TF32_OVERRIDE"), "0"),
                                   .asks_for_emulation = is(emulation, "1"),
                                   .forbids_emulation = is(emulation, "0"),
                                   .serves_all = is(serves, "all"),
                                   .serves_only_refused = is(serves, "refused")};
    if (serves && serves[0] && !is(serves, "faster") && !environment.serves_all &&
        !environment.serves_only_refused)
        (void)fprintf(stderr, "gemmex: GEMMEX_CUBLAS: \"%s\" is not faster, all or refused\n",
                      serves);
}

const nv_environment *nv_read_environment(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    (void)pthread_once(&once, read_variables);
    return &environment;
}
