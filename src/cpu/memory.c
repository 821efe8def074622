#include "cpu/memory.h"

#include "core/status.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>

#define HUGE_PAGE_BYTES ((size_t)2 << 20)

gx_status gxi_cpu_allocate(gx_context *context, size_t bytes, void **memory) {
    (void)context;
    /* Huge pages spare the TLB, and spread a packed block evenly over the L2's sets. */
    const bool huge = bytes >= HUGE_PAGE_BYTES / 8 && bytes <= SIZE_MAX - HUGE_PAGE_BYTES;
    const size_t padded = huge ? (bytes + HUGE_PAGE_BYTES - 1) & ~(HUGE_PAGE_BYTES - 1) : bytes;
    if (posix_memalign(memory, huge ? HUGE_PAGE_BYTES : GXI_WORKSPACE_ALIGNMENT, padded) != 0)
        return GXI_FAIL(GX_ERROR_OUT_OF_MEMORY, "cannot allocate %zu bytes of host memory", bytes);
#ifdef MADV_HUGEPAGE
    if (huge)
        (void)madvise(*memory, padded, MADV_HUGEPAGE);
#endif
    return GX_OK;
}

void gxi_cpu_release(gx_context *context, void *memory) {
    (void)context;
    free(memory);
}

static _Thread_local struct {
    void *memory;
    size_t bytes;
} scratch;

static pthread_key_t exit_key;
static bool has_exit_key;

static void drop_scratch(void *unused) {
    (void)unused;
    free(scratch.memory);
    scratch.memory = NULL;
    scratch.bytes = 0;
}

static void create_exit_key(void) {
    has_exit_key = pthread_key_create(&exit_key, drop_scratch) == 0;
}

static gx_status grow_scratch(gx_context *context, size_t bytes) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    (void)pthread_once(&once, create_exit_key);
    if (!has_exit_key || pthread_setspecific(exit_key, &scratch) != 0)
        return GXI_FAIL(GX_ERROR_OUT_OF_MEMORY, "no thread-local key is left for scratch memory");
    drop_scratch(NULL);
    GXI_TRY(gxi_cpu_allocate(context, bytes, &scratch.memory));
    scratch.bytes = bytes;
    return GX_OK;
}

gx_status gxi_cpu_borrow_scratch(gx_context *context, size_t bytes, gx_stream stream,
                                 void **memory) {
    (void)stream;
    if (bytes > scratch.bytes)
        GXI_TRY(grow_scratch(context, bytes));
    *memory = scratch.memory;
    return GX_OK;
}
