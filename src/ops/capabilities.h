#ifndef GXI_OPS_CAPABILITIES_H
#define GXI_OPS_CAPABILITIES_H

#include "core/backend.h"

/* Fills in the features of a context that is open. */
void gxi_list_features(gx_context *context);

#endif
