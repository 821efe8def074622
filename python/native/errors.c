#include "binding.h"

bool succeeded(gx_status status) {
    if (status == GX_OK)
        return true;
    const bool is_callers = status == GX_ERROR_INVALID_ARGUMENT || status == GX_ERROR_UNSUPPORTED;
    return FAIL(is_callers                         ? python.argument_error
                : status == GX_ERROR_OUT_OF_MEMORY ? PyExc_MemoryError
                                                   : PyExc_RuntimeError,
                "%s", gx_last_error());
}

void name_the_argument(const char *name) {
    PyObject *raised = PyErr_Occurred();
    if (raised != PyExc_TypeError && raised != PyExc_ValueError && raised != PyExc_OverflowError &&
        raised != PyExc_BufferError)
        return;
    PyObject *type, *value, *traceback;
    PyErr_Fetch(&type, &value, &traceback);
    PyErr_NormalizeException(&type, &value, &traceback);
    PyErr_Format(type == PyExc_TypeError ? type : PyExc_ValueError, "%s: %S", name, value);
    Py_XDECREF(type);
    Py_XDECREF(value);
    Py_XDECREF(traceback);
}
