/* A context's host memory: from the caller's allocator if there is one, else from the C library. */
#ifndef GXI_CORE_HOST_MEMORY_H
#define GXI_CORE_HOST_MEMORY_H

#include <gemmex/gemmex.h>

/* `what` names the memory in a failure's sentence. `bytes` is never 0. */
gx_status gxi_allocate_aligned(const gx_allocator *allocator, size_t bytes, size_t alignment,
                               const char *what, void **memory);

static inline gx_status gxi_allocate(const gx_allocator *allocator, size_t bytes, const char *what,
                                     void **memory) {
    return gxi_allocate_aligned(allocator, bytes, _Alignof(max_align_t), what, memory);
}

/* `memory` may be NULL, and may hold `allocator`. */
void gxi_release(const gx_allocator *allocator, void *memory);

#endif
