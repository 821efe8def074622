#include "packed.h"

#include "call.h"
#include "values.h"

#include <structmember.h>

PyTypeObject *packed_type;

static void destroy(PyObject *object) {
    packed_object *self = (packed_object *)object;
    gx_packed_destroy(self->packed);
    Py_XDECREF(self->shape);
    Py_XDECREF(self->dtype);
    Py_XDECREF(self->device);
    PyObject_Free(self);
    Py_DECREF(packed_type);
}

static PyObject *describe(PyObject *object) {
    const packed_object *self = (packed_object *)object;
    return PyUnicode_FromFormat("<gemmex.Packed %S %S on %S>", self->dtype, self->shape,
                                self->device);
}

bool start_packed_type(void) {
    static PyMemberDef members[] = {
        {"shape", T_OBJECT, offsetof(packed_object, shape), READONLY, NULL},
        {"dtype", T_OBJECT, offsetof(packed_object, dtype), READONLY, NULL},
        {"device", T_OBJECT, offsetof(packed_object, device), READONLY, NULL},
        {0}};
    static PyType_Slot slots[] = {{Py_tp_doc, "A copy of B from gemmex.pack."},
                                  {Py_tp_dealloc, destroy},
                                  {Py_tp_repr, describe},
                                  {Py_tp_members, members},
                                  {0}};
    static PyType_Spec spec = {"gemmex.Packed", sizeof(packed_object), 0,
                               Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION, slots};
    packed_type = (PyTypeObject *)PyType_FromSpec(&spec);
    return packed_type != NULL;
}

static bool pack(call *self, const gx_tensor *b) {
    packed_object *made = (packed_object *)PyType_GenericAlloc(packed_type, 0);
    if (!add_result(self, (PyObject *)made))
        return false;
    made->context = self->context;
    made->place = self->operands[0].place;
    made->dtype = Py_NewRef(name_of_dtype(b->dtype));
    if (!(made->shape = tuple_of(b->shape, b->rank)) ||
        !(made->device = PyUnicode_FromString(name_of_device(made->place).text)))
        return false;
    gx_status status;
    WITHOUT_GIL(status, gx_pack_b(self->context, b, self->stream, &made->packed));
    self->waits = true; /* so that any stream may use it */
    return finish_call(self, status);
}

PyObject *bind_pack(arguments given) {
    call self;
    const gx_tensor *b = open_call(&self, "b", given[0]);
    return close_call(&self, b && pack(&self, b));
}
