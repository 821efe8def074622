/* An output file that appears whole or not at all: it is written under another name beside its
 * destination, then renamed. A device or a pipe is written directly. Failures exit. */
#ifndef CLI_FORMATS_ATOMIC_FILE_H
#define CLI_FORMATS_ATOMIC_FILE_H

#include <stdbool.h>
#include <stddef.h>

typedef struct file_piece {
    const void *data;
    size_t bytes;
} file_piece;

void write_file_atomically(const char *path, const file_piece *pieces, int count);

/* Whether `path` exists and is something other than a regular file. */
bool is_special_file(const char *path);

#endif
