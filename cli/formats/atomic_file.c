#include "formats/atomic_file.h"

#include "common/util.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

bool is_special_file(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && !S_ISREG(status.st_mode);
}

static bool write_pieces(int file, const file_piece *pieces, int count) {
    for (const file_piece *piece = pieces; piece < pieces + count; piece++) {
        for (size_t done = 0; done < piece->bytes;) {
            const ssize_t written =
                write(file, (const char *)piece->data + done, piece->bytes - done);
            if (written < 0)
                return false;
            done += (size_t)written;
        }
    }
    return true;
}

static bool write_directly(const char *path, const file_piece *pieces, int count) {
    const int file = open(path, O_WRONLY);
    return file >= 0 && write_pieces(file, pieces, count) && close(file) == 0;
}

/* Those of the file being replaced, or else those that `open` would give a new one. */
static mode_t permissions_for(const char *path) {
    struct stat status;
    if (stat(path, &status) == 0)
        return status.st_mode & ACCESSPERMS;
    const mode_t mask = umask(0);
    umask(mask);
    return DEFFILEMODE & ~mask;
}

static bool write_and_rename(const char *path, const file_piece *pieces, int count) {
    /* A symbolic link stays, and the file that it names is replaced. */
    char resolved[PATH_MAX], temporary[PATH_MAX + sizeof ".gemmex-XXXXXX"];
    const char *destination = realpath(path, resolved) ? resolved : path;
    const char *slash = strrchr(destination, '/');
    snprintf(temporary, sizeof temporary, "%.*s.gemmex-XXXXXX",
             slash ? (int)(slash + 1 - destination) : 0, destination);
    const int file = mkstemp(temporary);
    if (file < 0)
        return false;
    if (write_pieces(file, pieces, count) && fchmod(file, permissions_for(destination)) == 0 &&
        fsync(file) == 0 && close(file) == 0 && rename(temporary, destination) == 0)
        return true;
    const int cause = errno;
    unlink(temporary);
    errno = cause;
    return false;
}

void write_file_atomically(const char *path, const file_piece *pieces, int count) {
    signal(SIGXFSZ, SIG_IGN); /* a size limit then fails the write, and the remains are removed */
    if (!(is_special_file(path) ? write_directly : write_and_rename)(path, pieces, count))
        fatal(EXIT_FAILURE, "%s: cannot write it: %s", path, strerror(errno));
}
