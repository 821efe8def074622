#include "cpu/memory.h"

#include "core/host_memory.h"
#include "core/status.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>

#define HUGE_PAGE_BYTES ((size_t)2 << 20)

gx_status gxi_cpu_allocate(gx_context *context, size_t bytes, void **memory) {
    /* Huge pages spare the TLB, and spread a packed block evenly over the L2's sets. The pages of
     * the host's allocator are its own affair. */
    const bool huge = bytes >= HUGE_PAGE_BYTES / 8 && !context->allocator.allocate;
    GXI_TRY(gxi_allocate_aligned(&context->allocator, bytes,
                                 huge ? HUGE_PAGE_BYTES : GXI_WORKSPACE_ALIGNMENT, "a buffer",
                                 memory));
#ifdef MADV_HUGEPAGE
    if (huge)
        (void)madvise(*memory, (bytes + HUGE_PAGE_BYTES - 1) & ~(HUGE_PAGE_BYTES - 1),
                      MADV_HUGEPAGE);
#endif
    return GX_OK;
}

void gxi_cpu_release(gx_context *context, void *memory) {
    gxi_release(&context->allocator, memory);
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
    if (context->has_hooks) /* a spare is known by its address, so it cannot be empty */
        return gxi_borrow_spare(context, &context->scratch, bytes ? bytes : 1, gxi_cpu_allocate,
                                memory);
    if (bytes > scratch.bytes)
        GXI_TRY(grow_scratch(context, bytes));
    *memory = scratch.memory;
    return GX_OK;
}

void gxi_cpu_return_scratch(gx_context *context, void *memory, gx_stream stream) {
    (void)stream;
    if (context->has_hooks)
        gxi_return_spare(&context->scratch, memory);
}
