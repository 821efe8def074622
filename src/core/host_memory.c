#include "core/host_memory.h"

#include "core/status.h"

#include <stdlib.h>

static void *ask(const gx_allocator *allocator, size_t bytes, size_t alignment) {
    if (bytes > SIZE_MAX - alignment)
        return NULL;
    const size_t rounded = (bytes + alignment - 1) & ~(alignment - 1);
    return allocator->allocate ? allocator->allocate(allocator->user, rounded, alignment)
                               : aligned_alloc(alignment, rounded);
}

gx_status gxi_allocate_aligned(const gx_allocator *allocator, size_t bytes, size_t alignment,
                               const char *what, void **memory) {
    *memory = NULL;
    void *given = ask(allocator, bytes, alignment);
    if (!given)
        return GXI_FAIL(GX_ERROR_OUT_OF_MEMORY, "cannot allocate %zu bytes of host memory for %s",
                        bytes, what);
    if ((uintptr_t)given % alignment != 0) {
        gxi_set_error("allocator: it gave address %p when asked for an alignment of %zu", given,
                      alignment);
        gxi_release(allocator, given);
        return GX_ERROR_INVALID_ARGUMENT;
    }
    *memory = given;
    return GX_OK;
}

void gxi_release(const gx_allocator *allocator, void *memory) {
    if (!allocator->release)
        free(memory);
    else if (memory)
        allocator->release(allocator->user, memory);
}
