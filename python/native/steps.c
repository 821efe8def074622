#include "steps.h"

#include "values.h"

#include <float.h>

static const int most_arguments[GX_STEP_LAYERNORM + 1] = {
    [GX_STEP_ADD] = 1, [GX_STEP_MUL] = 1, [GX_STEP_CLAMP] = 2, [GX_STEP_LAYERNORM] = 3};

static PyObject *item_or_none(PyObject *tuple, Py_ssize_t index) {
    return index < PyTuple_Size(tuple) ? PyTuple_GetItem(tuple, index) : Py_None;
}

static bool take_epsilon(PyObject *given, gx_step *step) {
    if (given == Py_None)
        return true;
    step->epsilon = PyFloat_AsDouble(given);
    if (step->epsilon == 0)
        step->epsilon = DBL_TRUE_MIN; /* to the library, 0 means its default */
    return !PyErr_Occurred() || FAIL_IN("epilogue");
}

static bool take_step(call *self, PyObject *parts, gx_step *step) {
    const char *names[GX_STEP_LAYERNORM + 1];
    for (int i = 0; i <= GX_STEP_LAYERNORM; i++)
        names[i] = gx_step_name(GX_STEP_ADD + i);
    int choice = -1;
    if (!read_choice("epilogue", item_or_none(parts, 0), names, &choice))
        return false;
    if (choice < 0)
        return FAIL(PyExc_ValueError, "epilogue: a step must start with its name");
    *step = (gx_step){.op = GX_STEP_ADD + choice};
    if (PyTuple_Size(parts) - 1 > most_arguments[step->op])
        return FAIL(PyExc_ValueError, "epilogue: %s takes at most %d arguments, and was given %zd",
                    names[choice], most_arguments[step->op], PyTuple_Size(parts) - 1);
    const gx_tensor *first, *second;
    if (!take_input(self, names[choice], item_or_none(parts, 1), &first) ||
        !take_input(self, names[choice], item_or_none(parts, 2), &second))
        return false;
    if (step->op == GX_STEP_LAYERNORM) {
        step->gamma = first;
        step->beta = second;
    } else if (step->op == GX_STEP_CLAMP) {
        step->lowest = first;
        step->highest = second;
    } else {
        step->operand = first;
    }
    return take_epsilon(item_or_none(parts, 3), step);
}

bool take_steps(call *self, PyObject *epilogue, gx_step *steps, int64_t *count) {
    if (!is_sequence(epilogue))
        return FAIL(PyExc_TypeError, "epilogue: %R is not a list of steps, such as ['relu']",
                    epilogue);
    *count = PySequence_Size(epilogue);
    if (*count > GX_MAX_STEPS)
        return FAIL(PyExc_ValueError, "epilogue: it has %d steps, and may have %d", (int)*count,
                    GX_MAX_STEPS);
    for (int i = 0; i < *count; i++) {
        PyObject *item = PySequence_GetItem(epilogue, i);
        PyObject *parts = !item               ? NULL
                          : is_sequence(item) ? PySequence_Tuple(item)
                                              : PyTuple_Pack(1, item);
        const bool is_taken = parts && take_step(self, parts, &steps[i]);
        Py_XDECREF(item);
        Py_XDECREF(parts);
        if (!is_taken)
            return false;
    }
    return true;
}
