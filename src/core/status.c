#include "core/status.h"

#include <stdarg.h>
#include <stdio.h>

static _Thread_local char last_error[1024];

const char *gx_last_error(void) {
    return last_error;
}

void gxi_set_error(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(last_error, sizeof last_error, format, arguments);
    va_end(arguments);
}

gx_status gxi_check_reserved(const char *name, const int64_t *words, size_t bytes) {
    for (size_t i = 0; i < bytes / sizeof *words; i++)
        if (words[i] != 0)
            return GXI_INVALID("%s: reserved[%zu] is not 0; zero the struct before filling it, or "
                               "load the gemmex that this program was built for (this is %s)",
                               name, i, GEMMEX_VERSION);
    return GX_OK;
}

const char *gx_version(void) {
    return GEMMEX_VERSION;
}
