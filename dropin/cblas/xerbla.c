/* Under a preload these also get the errors of every other routine of the BLAS and of LAPACK. So
 * they defer to the handlers that they hide, and speak only if there are none. */
#include "cblas/interface.h"

#include <dlfcn.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* C callers often leave out the length, and end the name with a 0. */
#define LONGEST_NAME 32

static void complain(const char *routine, size_t length, int position, const char *detail) {
    length = strnlen(routine, length < LONGEST_NAME ? length : LONGEST_NAME);
    while (length > 0 && routine[length - 1] == ' ')
        length--;
    (void)fprintf(stderr, "%.*s: parameter %d is not valid\n%s", (int)length, routine, position,
                  detail);
}

void xerbla_(const char *routine, const int *position, size_t routine_length) {
    __typeof__(xerbla_) *next;
    if ((*(void **)&next = dlsym(RTLD_NEXT, "xerbla_")))
        next(routine, position, routine_length);
    else
        complain(routine, routine_length, *position, "");
}

void cblas_xerbla(int position, const char *routine, const char *format, ...) {
    char detail[512];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(detail, sizeof detail, format, arguments);
    va_end(arguments);
    __typeof__(cblas_xerbla) *next;
    if ((*(void **)&next = dlsym(RTLD_NEXT, "cblas_xerbla")))
        next(position, routine, "%s", detail);
    else
        complain(routine, LONGEST_NAME, position, detail);
}
