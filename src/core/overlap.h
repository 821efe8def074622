/* Whether strided views share memory. Comparing address ranges is not enough: disjoint blocks of
 * one array interleave. The search is bounded, so `false` means "not proven". */
#ifndef GXI_CORE_OVERLAP_H
#define GXI_CORE_OVERLAP_H

#include <gemmex/gemmex.h>
#include <stdbool.h>

/* Takes resolved tensors that are not empty. */
bool gxi_tensors_overlap(const gx_tensor *first, const gx_tensor *second);

/* Refuses an output that overlaps itself. */
gx_status gxi_check_writable(const char *name, const gx_tensor *view);

typedef struct gxi_named_view {
    const char *name;
    gx_tensor view;
    bool is_output;
} gxi_named_view;

/* Refuses a bad address, and an output that overlaps another operand. */
gx_status gxi_check_memory(const gxi_named_view *operands, int count);

#endif
