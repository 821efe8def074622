/* GEMMEX_TUNING. */
#ifndef GXI_TUNING_TABLE_H
#define GXI_TUNING_TABLE_H

#include <gemmex/tuning.h>

/* The name that the context's table has for a valid call, or NULL. It may be one that this version
 * lacks, or that refuses the call. */
const char *gxi_tuned_algorithm(const gx_context *context, const gx_call *call);

#endif
