/* cmocka, after the headers that it needs, and assertions on gemmex's statuses. */
#ifndef SUPPORT_TESTING_H
#define SUPPORT_TESTING_H

#include <gemmex/gemmex.h>
#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

/* The parameter list of a test that has no state. */
#define NO_STATE __attribute__((unused)) void **state

#define assert_ok(call)                                                                            \
    do {                                                                                           \
        if ((call) != GX_OK)                                                                       \
            fail_msg("%s: %s", #call, gx_last_error());                                            \
    } while (0)

#define assert_contains(text, part)                                                                \
    do {                                                                                           \
        if (!strstr(text, part))                                                                   \
            fail_msg("\"%s\" does not contain \"%s\"", text, part);                                \
    } while (0)

/* The call fails with `status`, and its sentence contains `words`. */
#define assert_fails(call, status, words)                                                          \
    do {                                                                                           \
        assert_int_equal(call, status);                                                            \
        assert_contains(gx_last_error(), words);                                                   \
    } while (0)

#define assert_invalid(call, words) assert_fails(call, GX_ERROR_INVALID_ARGUMENT, words)

#endif
