#include "support/block.h"

#include "common/util.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static void map_between_guards(block *memory, size_t end_alignment) {
    const size_t page = (size_t)sysconf(_SC_PAGESIZE);
    const size_t usable = (size_t)round_up((int64_t)memory->bytes, (int64_t)page);
    memory->mapping_bytes = usable + 2 * page;
    memory->mapping =
        mmap(NULL, memory->mapping_bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memory->device = (unsigned char *)memory->mapping + page;
    if (memory->mapping == MAP_FAILED ||
        (usable > 0 && mprotect(memory->device, usable, PROT_READ | PROT_WRITE) != 0))
        fatal(EXIT_FAILURE, "cannot map %zu bytes: %s", memory->mapping_bytes, strerror(errno));
    if (end_alignment != BLOCK_AT_START)
        memory->device += (usable - memory->bytes) / end_alignment * end_alignment;
}

block block_create(gx_context *context, size_t bytes, size_t end_alignment) {
    block memory = {.context = context, .bytes = bytes, .host = allocate_or_exit(bytes)};
    if (gx_context_info(context)->device == GX_CPU) {
        map_between_guards(&memory, end_alignment);
    } else {
        void *device = NULL;
        require_ok(gx_malloc(context, bytes ? bytes : 1, &device));
        memory.device = device;
    }
    return memory;
}

void block_destroy(block *memory) {
    if (memory->mapping)
        munmap(memory->mapping, memory->mapping_bytes);
    else if (memory->context)
        gx_free(memory->context, memory->device);
    free(memory->host);
    *memory = (block){0};
}

gx_status block_upload(const block *memory) {
    return gx_copy_to_device(memory->context, memory->device, memory->host, memory->bytes);
}

gx_status block_download(const block *memory) {
    return gx_copy_to_host(memory->context, memory->host, memory->device, memory->bytes);
}
