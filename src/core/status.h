#ifndef GXI_CORE_STATUS_H
#define GXI_CORE_STATUS_H

#include <gemmex/gemmex.h>

/* Sets the sentence that gx_last_error gives this thread. */
void gxi_set_error(const char *format, ...) __attribute__((format(printf, 1, 2), cold));

/* A macro, so that compilers and analysers see which status comes back. */
#define GXI_FAIL(status, ...) (gxi_set_error(__VA_ARGS__), (status))
#define GXI_INVALID(...) GXI_FAIL(GX_ERROR_INVALID_ARGUMENT, __VA_ARGS__)

#define GXI_TRY(call)                                                                              \
    do {                                                                                           \
        const gx_status tried = (call);                                                            \
        if (tried != GX_OK)                                                                        \
            return tried;                                                                          \
    } while (0)

#define GXI_REQUIRE(pointer)                                                                       \
    do {                                                                                           \
        if (!(pointer))                                                                            \
            return GXI_INVALID("%s: %s is NULL", __func__, #pointer);                              \
    } while (0)

/* Refuses a struct whose reserved words are not all zero. */
gx_status gxi_check_reserved(const char *name, const int64_t *words, size_t bytes);

#endif
