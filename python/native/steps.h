/* An epilogue such as [("mul", d0), "relu"], as steps. */
#ifndef PYTHON_STEPS_H
#define PYTHON_STEPS_H

#include "call.h"

/* `steps` has room for GX_MAX_STEPS. */
bool take_steps(call *self, PyObject *epilogue, gx_step *steps, int64_t *count);

#endif
