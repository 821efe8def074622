/* Blocks that a context keeps between calls, and lends to one call at a time. There are about as
 * many as there have been calls at once. No lock is taken, so a forked child can go on. */
#ifndef GXI_CORE_SPARES_H
#define GXI_CORE_SPARES_H

#include <gemmex/gemmex.h>

typedef struct gxi_spares {
    _Atomic(struct gxi_spare *) first;
} gxi_spares;

/* Gives a new block, from the context's allocator. */
typedef gx_status (*gxi_block_maker)(gx_context *context, size_t bytes, void **memory);

/* A block of at least `bytes`: as its last borrower left it, or else from `make`. */
gx_status gxi_borrow_spare(gx_context *context, gxi_spares *spares, size_t bytes,
                           gxi_block_maker make, void **memory);
void gxi_return_spare(gxi_spares *spares, const void *memory);

void gxi_release_spares(const gx_context *context, gxi_spares *spares);

#endif
