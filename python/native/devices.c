#include "devices.h"

#include <omp.h>
#include <stdio.h>

typedef struct open_context {
    struct open_context *next;
    gx_context *context;
    device place;
    int threads;
} open_context;

static open_context *open_contexts; /* guarded by the GIL */

device_name name_of_device(device place) {
    device_name name = {"cpu"};
    if (place.kind == GX_CUDA)
        (void)snprintf(name.text, sizeof name.text, "cuda:%d", place.ordinal);
    return name;
}

static gx_context *find_context(device place, int threads) {
    for (const open_context *open = open_contexts; open; open = open->next)
        if (same_device(open->place, place) && open->threads == threads)
            return open->context;
    return NULL;
}

gx_context *context_on(device place) {
    /* A context's threads are fixed, and torch.set_num_threads changes OpenMP's at any time. */
    const int threads = place.kind == GX_CPU ? omp_get_max_threads() : 0;
    gx_context *context = find_context(place, threads);
    if (context)
        return context;
    if (place.kind == GX_CUDA) {
        PyObject *loaded = PyObject_CallNoArgs(python.load_nvrtc);
        if (!loaded)
            return NULL;
        Py_DECREF(loaded);
        if ((context = find_context(place, threads))) /* another thread ran meanwhile */
            return context;
    }
    open_context *open = PyMem_Malloc(sizeof *open);
    if (!open)
        return PyErr_NoMemory(), NULL;
    const gx_context_desc desc = {
        .device = place.kind, .ordinal = place.ordinal, .threads = threads};
    if (!succeeded(gx_context_create(&desc, &context))) {
        PyMem_Free(open);
        return NULL;
    }
    *open = (open_context){open_contexts, context, place, threads};
    open_contexts = open;
    return context;
}
