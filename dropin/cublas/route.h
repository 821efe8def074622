#ifndef DROPIN_CUBLAS_ROUTE_H
#define DROPIN_CUBLAS_ROUTE_H

#include "cublas/call.h"
#include "cublas/library.h"

/* Gives the call to gemmex or to cuBLAS. A status other than success is cuBLAS's own. */
nv_status nv_route(nv_library *library, const nv_call *call);

#endif
