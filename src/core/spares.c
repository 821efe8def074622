#include "core/spares.h"

#include "core/backend.h"
#include "core/host_memory.h"
#include "core/status.h"

#include <stdatomic.h>

/* Entries are only ever added, at the front. */
typedef struct gxi_spare {
    struct gxi_spare *next;
    atomic_bool is_lent;
    _Atomic(void *) memory; /* other calls read it as they look for their own entry */
    size_t bytes;
} gxi_spare;

static gx_status claim(const gx_context *context, gxi_spares *spares, gxi_spare **claimed) {
    for (*claimed = spares->first; *claimed; *claimed = (*claimed)->next)
        if (!(*claimed)->is_lent && !atomic_exchange(&(*claimed)->is_lent, true))
            return GX_OK;
    GXI_TRY(gxi_allocate(&context->allocator, sizeof **claimed, "a call", (void **)claimed));
    **claimed = (gxi_spare){.next = spares->first, .is_lent = true};
    while (!atomic_compare_exchange_weak(&spares->first, &(*claimed)->next, *claimed))
        continue;
    return GX_OK;
}

static void give_back(gxi_spare *spare) {
    atomic_store_explicit(&spare->is_lent, false, memory_order_release);
}

gx_status gxi_borrow_spare(gx_context *context, gxi_spares *spares, size_t bytes,
                           gxi_block_maker make, void **memory) {
    gxi_spare *spare;
    GXI_TRY(claim(context, spares, &spare));
    if (spare->bytes < bytes) {
        gxi_release(&context->allocator, atomic_exchange(&spare->memory, NULL));
        spare->bytes = 0;
        const gx_status status = make(context, bytes, memory);
        if (status != GX_OK) {
            give_back(spare);
            return status;
        }
        spare->memory = *memory;
        spare->bytes = bytes;
    }
    *memory = spare->memory;
    return GX_OK;
}

void gxi_return_spare(gxi_spares *spares, const void *memory) {
    gxi_spare *spare = spares->first;
    while (spare->memory != memory)
        spare = spare->next;
    give_back(spare);
}

void gxi_release_spares(const gx_context *context, gxi_spares *spares) {
    for (gxi_spare *spare = spares->first, *next; spare; spare = next) {
        next = spare->next;
        gxi_release(&context->allocator, spare->memory);
        gxi_release(&context->allocator, spare);
    }
}
