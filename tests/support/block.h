/* A block of device memory that exposes stray accesses, and its mirror on the host. On the CPU it
 * lies between two guard pages and touches one of them. On a GPU it is an allocation of exactly its
 * size, whose bounds compute-sanitizer watches. */
#ifndef SUPPORT_BLOCK_H
#define SUPPORT_BLOCK_H

#include <gemmex/gemmex.h>

/* For `end_alignment`: put the block right after the first guard page. */
#define BLOCK_AT_START 0

typedef struct block {
    gx_context *context; /* NULL for a block that was never created */
    size_t bytes;
    unsigned char *host, *device;
    void *mapping;
    size_t mapping_bytes;
} block;

/* The block starts at the last multiple of `end_alignment` that keeps it before the second guard
 * page. Failures exit. */
block block_create(gx_context *context, size_t bytes, size_t end_alignment);
void block_destroy(block *memory);

gx_status block_upload(const block *memory);
gx_status block_download(const block *memory);

#endif
