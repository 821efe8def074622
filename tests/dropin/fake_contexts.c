/* What the drop-in needs of a driver beyond tests/fake_driver. */
#include "fake_contexts.h"

enum { SUCCESS = 0, INVALID_CONTEXT = 201 };

_Thread_local unsigned long long fake_current_context;

int cuCtxGetId(void *context, unsigned long long *id) {
    *id = fake_current_context;
    return !context && *id != 0 ? SUCCESS : INVALID_CONTEXT;
}

int cuCtxGetDevice(int *device) {
    *device = 0;
    return SUCCESS;
}
