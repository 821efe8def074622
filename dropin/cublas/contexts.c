#include "cublas/contexts.h"

#include "cublas/driver.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

/* None is ever destroyed: a graph may hold its kernels for as long as the CUDA context lasts. */
typedef struct known_context {
    struct known_context *next;
    unsigned long long id; /* unlike the address, it changes when a device is reset */
    gx_context *context;
} known_context;

static _Atomic(known_context *) known;

#define MEMBER(name, ...) unsigned (*(name))(__VA_ARGS__);
static struct {
    NV_DRIVER_FUNCTIONS(MEMBER)
    bool is_loaded;
} driver;

#define AND_FIND(name, ...) &&(*(void **)&driver.name = dlsym(library, #name))

static void load_driver(void) {
    void *library = dlopen("libcuda.so.1", RTLD_LAZY);
    driver.is_loaded = library NV_DRIVER_FUNCTIONS(AND_FIND);
}

static const known_context *find(unsigned long long id) {
    const known_context *entry = known;
    while (entry && entry->id != id)
        entry = entry->next;
    return entry;
}

static gx_context *create(int ordinal) {
    /* The program's first call may come while it captures a stream. */
    unsigned capture_mode = NV_CU_STREAM_CAPTURE_MODE_RELAXED;
    (void)driver.cuThreadExchangeStreamCaptureMode(&capture_mode);
    gx_context *context;
    if (gx_context_create(&(gx_context_desc){.device = GX_CUDA, .ordinal = ordinal}, &context))
        (void)fprintf(stderr, "gemmex: GPU %d is left to cuBLAS: %s\n", ordinal, gx_last_error());
    (void)driver.cuThreadExchangeStreamCaptureMode(&capture_mode);
    return context;
}

static const known_context *add(unsigned long long id) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    int ordinal;
    known_context *added;
    if (!find(id) && driver.cuCtxGetDevice(&ordinal) == 0 && (added = malloc(sizeof *added))) {
        *added = (known_context){known, id, create(ordinal)};
        known = added;
    }
    pthread_mutex_unlock(&lock);
    return find(id);
}

gx_context *nv_current_context(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    (void)pthread_once(&once, load_driver);
    unsigned long long id;
    if (!driver.is_loaded || driver.cuCtxGetId(NULL, &id) != 0)
        return NULL;
    const known_context *entry = find(id);
    if (!entry)
        entry = add(id);
    return entry ? entry->context : NULL;
}
