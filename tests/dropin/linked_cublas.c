#include "cublas/api.h"

#define DECLARE(name, ...) nv_status name(__VA_ARGS__);
NV_GEMMS(DECLARE)

#define BIND(name, ...) .name = (name),
__attribute__((visibility("default"))) const nv_cublas linked_cublas = {NV_GEMMS(BIND)};
