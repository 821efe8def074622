/* Whether strided views share memory. Comparing address ranges is not enough: disjoint blocks of
 * one array interleave. The search is bounded, so `false` means "not proven". */
#ifndef GXI_CORE_OVERLAP_H
#define GXI_CORE_OVERLAP_H

#include <gemmex/gemmex.h>
#include <stdbool.h>

/* Both take resolved tensors that are not empty. */
bool gxi_overlaps_itself(const gx_tensor *tensor);
bool gxi_tensors_overlap(const gx_tensor *first, const gx_tensor *second);

#endif
