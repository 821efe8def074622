#include "common/util.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void fatal(int exit_status, const char *format, ...) {
    fflush(stdout);
    fprintf(stderr, "%s: ", program_invocation_short_name);
    va_list arguments;
    va_start(arguments, format);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    fputc('\n', stderr);
    /* Whatever the callers hold goes with the process, and is no leak to report. */
    _Exit(exit_status);
}

void exit_with_usage(const char *usage, bool asked_for) {
    fputs(usage, asked_for ? stdout : stderr);
    exit(asked_for ? EXIT_SUCCESS : EXIT_BAD_INPUT);
}

void reject_extra_arguments(int argc, char **argv, int first) {
    if (first < argc)
        fatal(EXIT_BAD_INPUT, "unexpected argument '%s'; see --help", argv[first]);
}

void require_ok(gx_status status) {
    if (status != GX_OK)
        fatal(status == GX_ERROR_INVALID_ARGUMENT ? EXIT_BAD_INPUT : EXIT_FAILURE, "%s",
              gx_last_error());
}

void *allocate_or_exit(size_t bytes) {
    void *memory = malloc(bytes ? bytes : 1);
    if (!memory)
        fatal(EXIT_FAILURE, "cannot allocate %zu bytes of host memory", bytes);
    return memory;
}

int64_t parse_integer(const char *option, const char *text, int64_t low, int64_t high) {
    char *end = NULL;
    errno = 0;
    const int64_t value = strtoll(text, &end, 10);
    if (end == text || *end != '\0' || errno != 0 || value < low || value > high)
        fatal(EXIT_BAD_INPUT, "%s: '%s' is not an integer from %" PRId64 " to %" PRId64, option,
              text, low, high);
    return value;
}

int parse_integers(const char *option, const char *text, int64_t low, int64_t high, int64_t *values,
                   int room) {
    char *const copy = memcpy(allocate_or_exit(strlen(text) + 1), text, strlen(text) + 1);
    int count = 0;
    for (char *rest = copy; rest; count++) {
        if (count == room)
            fatal(EXIT_BAD_INPUT, "%s: '%s' has more than %d numbers", option, text, room);
        values[count] = parse_integer(option, strsep(&rest, ","), low, high);
    }
    free(copy);
    return count;
}

double parse_real(const char *option, const char *text) {
    char *end = NULL;
    errno = 0;
    const double value = strtod(text, &end);
    if (end == text || *end != '\0' || (errno != 0 && isinf(value)))
        fatal(EXIT_BAD_INPUT, "%s: '%s' is not a real number", option, text);
    return value;
}
