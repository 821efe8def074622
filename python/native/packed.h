/* gemmex.Packed. */
#ifndef PYTHON_PACKED_H
#define PYTHON_PACKED_H

#include "devices.h"

typedef struct packed_object {
    PyObject head;
    gx_packed *packed;
    gx_context *context;
    device place;
    PyObject *shape, *dtype, *device;
} packed_object;

extern PyTypeObject *packed_type;
bool start_packed_type(void);

#endif
