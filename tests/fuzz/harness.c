#include "harness.h"

#include "common/number.h"
#include "common/shape.h"
#include "common/util.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

const char *file_holding(const char *start, const uint8_t *data, size_t size) {
    static char path[32];
    static int file = -1;
    if (file < 0) {
        file = memfd_create("input", 0);
        snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    }
    if (ftruncate(file, 0) != 0 || pwrite(file, start, strlen(start), 0) < 0 ||
        pwrite(file, data, size, (off_t)strlen(start)) < 0)
        abort();
    return path;
}

/* The linker sends the readers' calls here, so that what an exit would free can be freed. */
static void *held[16];
static FILE *open_file;
static jmp_buf refusal;
static bool is_reading;

static void *hold(void *before, void *after) {
    for (int i = 0; is_reading && i < COUNT(held); i++) {
        if (held[i] == before) {
            held[i] = after;
            break;
        }
    }
    return after;
}

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
#define WRAP(type, name, parameters)                                                               \
    type __real_##name parameters;                                                                 \
    type __wrap_##name parameters;                                                                 \
    type __wrap_##name parameters

WRAP(void *, malloc, (size_t bytes)) {
    return hold(NULL, __real_malloc(bytes));
}

WRAP(void *, realloc, (void *memory, size_t bytes)) {
    return hold(memory, __real_realloc(memory, bytes));
}

WRAP(void, free, (void *memory)) {
    hold(memory, NULL);
    __real_free(memory);
}

WRAP(ssize_t, getdelim, (char **text, size_t *room, int end, FILE *file)) {
    const ssize_t length = __real_getdelim(text, room, end, file);
    hold(NULL, *text);
    return length;
}

WRAP(FILE *, fopen, (const char *path, const char *mode)) {
    return open_file = __real_fopen(path, mode);
}

WRAP(int, fclose, (FILE * file)) {
    open_file = NULL;
    return __real_fclose(file);
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

void fatal(int exit_status, const char *format, ...) {
    char sentence[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(sentence, sizeof sentence, format, arguments);
    va_end(arguments);
    if (exit_status != EXIT_BAD_INPUT)
        abort();
    longjmp(refusal, 1);
}

static void touch(const gx_tensor *tensor) {
    gx_tensor view;
    if (gx_tensor_resolve(tensor, &view) != GX_OK)
        return;
    for (int64_t i = 0; i < element_count(&view); i++)
        (void)number_load(element_at(&view, i), view.dtype);
}

void read_as_operands(const char *path, const operand_options *options) {
    is_reading = true;
    if (setjmp(refusal) == 0) {
        const factors read = read_factors(path, path, options);
        touch(&read.a.tensor);
        const host_array result = read_result(path, &read, options, GX_F64, &(print_error){0});
        touch(&result.tensor);
    }
    if (open_file)
        fclose(open_file);
    for (int i = 0; i < COUNT(held); i++)
        free(held[i]);
    is_reading = false;
}
