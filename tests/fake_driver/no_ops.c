/* Whatever fake_driver.c leaves out succeeds and does nothing. */
#include "cuda/driver.h"

#define NO_OP(name, version, ...)                                                                  \
    __attribute__((weak)) int name##version(void) {                                                \
        return 0;                                                                                  \
    }
GXI_CU_FUNCTIONS(NO_OP)
