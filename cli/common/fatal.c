/* Alone in its file, so that a fuzzer can put one that does not exit in its place. */
#include "common/util.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

failure_manner on_failure;

void fatal(int exit_status, const char *format, ...) {
    fflush(stdout);
    fprintf(stderr, "%s: ", program_invocation_short_name);
    if (on_failure.path)
        fprintf(stderr, "%s: line %ld: ", on_failure.path, on_failure.line);
    va_list arguments;
    va_start(arguments, format);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    fputc('\n', stderr);
    /* Whatever the callers hold goes with the process, and is no leak to report. */
    _Exit(on_failure.status ? on_failure.status : exit_status);
}
