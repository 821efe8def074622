/* RTLD_NEXT does not see what was opened with RTLD_LOCAL, and wheels may rename a library. So this
 * looks through all that is loaded. */
#include "cublas/library.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct search {
    int to_skip;
    char path[PATH_MAX];
} search;

/* It only copies the path, since dlopen from within the walk could deadlock. */
static int visit(struct dl_phdr_info *object, size_t size, void *closure) {
    (void)size;
    search *self = closure;
    if (!strstr(basename(object->dlpi_name), "libcublas") || self->to_skip-- > 0)
        return 0;
    (void)snprintf(self->path, sizeof self->path, "%s", object->dlpi_name);
    return 1;
}

#define AND_FIND(name, ...) &&(*(void **)&cublas->name = dlvsym(object, #name, version))

static bool find(const char *version, nv_cublas *cublas) {
    for (int index = 0;; index++) {
        search candidate = {.to_skip = index};
        if (!dl_iterate_phdr(visit, &candidate))
            return false;
        void *object = dlopen(candidate.path, RTLD_LAZY | RTLD_NOLOAD);
        if (object NV_GEMMS(AND_FIND) NV_QUERIES(AND_FIND))
            return true;
        if (object)
            (void)dlclose(object);
    }
}

const nv_cublas *nv_functions(nv_library *library) {
    const nv_cublas *known = library->functions;
    if (known)
        return known;
    nv_cublas *found = malloc(sizeof *found);
    if (found && find(library->version, found) &&
        atomic_compare_exchange_strong(&library->functions, &known, found))
        return found;
    free(found);
    return known;
}
