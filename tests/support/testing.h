/* cmocka, after the headers that it needs, and assertions on gemmex's statuses. */
#ifndef SUPPORT_TESTING_H
#define SUPPORT_TESTING_H

#include <gemmex/gemmex.h>
#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

/* The parameter list of a test that has no state. */
#define NO_STATE void **state __attribute__((unused)) /* NOLINT(bugprone-macro-parentheses) */

/* Macros, so that a failure reports the caller's line. */
#define assert_ok(call) check_ok(call, #call, __FILE__, __LINE__)
#define assert_contains(text, part) check_contains(text, part, __FILE__, __LINE__)

static inline void check_ok(gx_status status, const char *call, const char *file, int line) {
    if (status != GX_OK) {
        print_error("%s: %s\n", call, gx_last_error());
        _fail(file, line);
    }
}

static inline void check_contains(const char *text, const char *part, const char *file, int line) {
    if (!strstr(text, part)) {
        print_error("\"%s\" does not contain \"%s\"\n", text, part);
        _fail(file, line);
    }
}

/* For tests that would take minutes there, mostly in code that others reach too. */
static inline void skip_under_sanitizers(const char *pattern __attribute__((unused))) {
#ifdef __SANITIZE_ADDRESS__
    cmocka_set_skip_filter(pattern);
#endif
}

/* The call fails with `status`, and its sentence contains `words`. */
#define assert_fails(call, status, words)                                                          \
    do {                                                                                           \
        assert_int_equal(call, status);                                                            \
        assert_contains(gx_last_error(), words);                                                   \
    } while (0)

#define assert_invalid(call, words) assert_fails(call, GX_ERROR_INVALID_ARGUMENT, words)

#endif
