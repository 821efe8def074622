/* The back end's memory and scratch. */
#ifndef GXI_CPU_MEMORY_H
#define GXI_CPU_MEMORY_H

#include "core/backend.h"

gx_status gxi_cpu_allocate(gx_context *context, size_t bytes, void **memory);
void gxi_cpu_release(gx_context *context, void *memory);

/* Each calling thread has one buffer, which grows as needed and is freed when the thread exits. A
 * context with hooks lends its own. */
gx_status gxi_cpu_borrow_scratch(gx_context *context, size_t bytes, gx_stream stream,
                                 void **memory);
void gxi_cpu_return_scratch(gx_context *context, void *memory, gx_stream stream);

#endif
